import { readdirSync } from "node:fs";
import { expect, test } from "vitest";
import { eventually, startOffbook } from "../../support/processes.ts";
import { project } from "../../support/project.ts";
import { digests, SLOWLY, stored, suite } from "./suite.ts";

const RUN = ["run", "--trials", "200"];

test("one worker, two, none, three merged shards and a batch killed and resumed all give the same digests", async () => {
  const { offbook, query, folder } = project(suite(SLOWLY));
  const into = async (db, ...args) => expect((await offbook([...RUN, "--db", db, ...args])).code).toBe(0);
  await Promise.all([
    into("one.db", "--workers", "1"),
    into("two.db", "--workers", "2"),
    into("here.db", "--in-process"),
  ]);
  const expected = digests(query, "one.db");
  expect(new Set(expected.map(({ digest }) => digest)).size).toBe(600);
  expect(digests(query, "two.db")).toEqual(expected);
  expect(digests(query, "here.db")).toEqual(expected);

  await Promise.all([1, 2, 3].map((index) => into(`${index}.db`, "--shard", `${index}/3`)));
  expect(query("SELECT DISTINCT scenario FROM runs", "2.db")).toHaveLength(3);
  await offbook(["merge", "--db", "merged.db", "1.db", "2.db", "3.db"]);
  expect(digests(query, "merged.db")).toEqual(expected);
  expect(query("SELECT id FROM batches", "merged.db")).toHaveLength(1);

  const victim = startOffbook(folder, [...RUN, "--db", "killed.db", "--workers", "1"]);
  await eventually(() => stored(query, "killed.db") > 0);
  victim.child.kill("SIGKILL");
  await victim.ended;
  expect(stored(query, "killed.db")).toBeLessThan(600);
  const resumed = await offbook([...RUN, "--db", "killed.db", "--resume", "--workers", "2"]);
  expect(resumed.stdout).toContain("600 of 600 passed");
  expect(digests(query, "killed.db")).toEqual(expected);
  expect(query("SELECT count(*) AS traces FROM traces", "killed.db")).toEqual([{ traces: 600 }]);
});

test("a missing shard fails the merge, can come later, and merging twice adds nothing", async () => {
  const { offbook, query } = project(suite());
  await Promise.all(
    [1, 2, 3].map((index) => offbook(["run", "--trials", "4", "--shard", `${index}/3`, "--db", `${index}.db`])),
  );
  expect(await offbook(["merge", "1.db", "3.db"])).toMatchObject({
    code: 1,
    stdout: expect.stringMatching(/added 8 runs, and has 8 of 12\.\n {2}Shard 2\/3 is missing/),
  });
  expect((await offbook(["report", "--format", "junit"])).stdout).toContain(
    '<failure message="The batch lacks 4 planned runs."',
  );
  const { batches } = JSON.parse((await offbook(["merge", "1.db", "2.db", "3.db", "--json"])).stdout);
  expect(batches).toEqual([{ batch: 1, added: 4, runs: 12, planned: 12, missingShards: [] }]);
  expect((await offbook(["merge", "3.db", "2.db", "1.db"])).stdout).toContain("added 0 runs");
  expect(stored(query)).toBe(12);
});

test("shards of different code are neither merged into one batch nor resumed", async () => {
  const { offbook, query, write } = project(suite());
  await offbook(["run", "--shard", "1/2", "--db", "1.db"]);
  write("desk.mjs", 'export const instructions = "Hinder.";');
  await offbook(["run", "--shard", "2/2", "--db", "2.db"]);
  expect((await offbook(["merge", "1.db", "2.db"])).stdout).toMatch(/2\/2 is missing[\s\S]*1\/2 is missing/);
  expect(query("SELECT id FROM batches")).toHaveLength(2);
  const resumed = await offbook(["run", "--shard", "1/2", "--db", "1.db", "--resume"]);
  expect(resumed).toMatchObject({ code: 2, stderr: expect.stringContaining("no batch to resume") });
});

test("Ctrl-C stores what has finished and prints the summary", async () => {
  const { query, folder } = project(suite(SLOWLY));
  const { child, ended } = startOffbook(folder, ["run", "--trials", "100000"]);
  await eventually(() => stored(query) > 0);
  child.kill("SIGINT");
  const { code, output } = await ended;
  expect(code).toBe(130);
  expect(output).toContain(`Interrupted after ${stored(query)} of 300000 runs`);
  expect(output).toMatch(/passed, 0 failed, 0 errors/);
});

test("a batch that its workers store holds the same runs as one that the command stores, all in one file", async () => {
  const work = "if (Math.random() < 0.002) null.x; if (Math.random() < 0.001 && process.env.CRASH) process.exit()";
  const { offbook, query, folder } = project(suite(work));
  const run = (db, args, env?) => offbook(["run", "--trials", "700", "--json", "--db", db, ...args], env);
  const [own, workers, crashed] = await Promise.all([
    run("own.db", ["--in-process"]),
    run("workers.db", ["--workers", "2"]),
    run("crashed.db", ["--workers", "2"], { CRASH: "1" }),
  ]);
  expect(readdirSync(folder).filter((name) => name.includes(".db-"))).toEqual([]);
  const rows = (db) =>
    query(
      "SELECT scenario, trial, verdict, summary, states, events FROM runs JOIN traces USING (digest) ORDER BY 1, 2",
      db,
    );
  const expected = rows("own.db");
  expect(new Set(expected.map(({ verdict }) => verdict))).toEqual(new Set(["pass", "fail"]));
  expect(rows("workers.db")).toEqual(expected);
  expect(JSON.parse(workers.stdout)).toEqual(JSON.parse(own.stdout));

  const verdicts = rows("crashed.db").map(({ verdict }) => verdict);
  expect(verdicts).toHaveLength(2100);
  expect(verdicts).toContain("error");
  expect(crashed.stderr).toContain(
    `${verdicts.filter((verdict) => verdict === "pass").length.toLocaleString("en-US")} of 2,100 passed`,
  );
});
