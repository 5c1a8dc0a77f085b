import { readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import Database from "better-sqlite3";
import { expect, test } from "vitest";
import { start } from "../../support/processes.ts";
import { CLI, project, ROOT } from "../../support/project.ts";
import { stored, suite } from "./suite.ts";

const inB = (work) => suite(`if (ctx.state.name === "b") { ${work} }`);

test.for([
  ["spins", "for (;;);", /kept the event loop busy.*desk waits for its tool roll/],
  ["spins on promises", "for (;;) await null;", /kept the event loop busy.*desk waits for its tool roll/],
  ["exits", "process.exit(0)", /exited the process with code 0.*desk waits for its tool roll/],
  ["spoils the trace", "ctx.history[0].self = ctx.history", /could not be completed: Converting circular/],
  ["waits for ever", "await ctx.io(() => new Promise(() => {}))", /Real I\/O never finished/],
  [
    "polls for ever",
    "for (;;) await ctx.io(() => new Promise((resolve) => setTimeout(resolve, 5)))",
    /did not finish in 1 s/,
  ],
])("a tool that %s costs that one run", async ([, work, reason]) => {
  const { offbook, query } = project(inB(work));
  expect((await offbook(["run", "--timeout", "1"])).code).toBe(1);
  expect(query("SELECT verdict, reason FROM runs ORDER BY scenario")).toEqual([
    { verdict: "pass", reason: null },
    { verdict: "error", reason: expect.stringMatching(reason) },
    { verdict: "pass", reason: null },
  ]);
});

test("so does one that runs out of memory", async () => {
  const { offbook, query } = project(inB("for (const kept = []; ; ) kept.push(new Array(1e6).fill(0.5));"));
  await offbook(["run"], { NODE_OPTIONS: "--max-old-space-size=200" });
  expect(query("SELECT scenario, reason FROM runs WHERE verdict <> 'pass'")).toEqual([
    { scenario: "b", reason: expect.stringMatching(/out of memory.*its tool roll/) },
  ]);
  expect(stored(query)).toBe(3);
});

test("by default a tool has a heap of 2 GB, and sees no arguments of the worker's", async () => {
  const heapGb = 'process.getBuiltinModule("node:v8").getHeapStatistics().heap_size_limit / 2 ** 30';
  const { offbook } = project(inB(`console.log("heap", Math.round(${heapGb}), process.argv.slice(2));`));
  expect((await offbook(["run"])).stdout).toContain("heap 2 []");
});

test("a scenario that always spins does not take the time limit for each of its trials", async () => {
  const { offbook, query } = project(inB("for (;;);"));
  expect((await offbook(["run", "--timeout", "1", "--trials", "100", "--workers", "1"])).stdout).toContain(
    "200 of 300 passed, 0 failed, 100 errors",
  );
  expect(query("SELECT count(*) AS runs FROM runs WHERE reason LIKE '%was not started%'")).toEqual([{ runs: 97 }]);
});

test("a run that fails when it is tried again replaces the pass that its killed worker stored", async () => {
  const { offbook, query } = project(
    suite(`
      const fs = await import("node:fs");
      const { default: Database } = await import(${JSON.stringify(join(ROOT, "node_modules/better-sqlite3/lib/index.js"))});
      if (fs.existsSync("killed")) throw new TypeError(fs.renameSync("killed", "failed"));
      if (!fs.existsSync("failed"))
        Database.prototype.close = () => fs.writeFileSync("killed", "") ?? process.kill(process.pid, "SIGKILL")`),
  );
  const { stdout } = await offbook(["run", "--trials", "700", "--workers", "1"]);
  expect(stdout).toContain("2,099 of 2,100 passed, 1 failed");
  expect(query("SELECT verdict, count(*) AS runs FROM runs GROUP BY 1")).toEqual([
    { verdict: "fail", runs: 1 },
    { verdict: "pass", runs: 2099 },
  ]);
});

test("a file that exits while it loads is no pass", async () => {
  const result = await project({ "a.scenario.ts": "process.exit(0);" }).offbook(["run"]);
  expect(result).toMatchObject({ code: 2, stderr: "Loading the scenarios exited the process with code 0.\n" });
});

test("several commands can write to one new database at once", async () => {
  const { offbook, query } = project(suite());
  const results = await Promise.all([1, 2, 3].map(() => offbook(["run", "--trials", "1000"])));
  expect(results.map(({ code, stderr }) => [code, stderr])).toEqual(Array(3).fill([0, ""]));
  expect(query("SELECT count(*) AS runs FROM runs GROUP BY batch")).toEqual(Array(3).fill({ runs: 3000 }));
});

test("when the disk takes no more, the message is clear and what was stored is intact", async () => {
  const { offbook, query, folder } = project(suite());
  await offbook(["run"]);
  const limited = `trap '' XFSZ; ulimit -f 2048; exec "$0" "$@"`;
  const { code, output } = await start(
    "bash",
    ["-c", limited, process.execPath, CLI, "run", "--trials", "20000"],
    folder,
  ).ended;
  expect(code).toBe(2);
  expect(output).toMatch(/Cannot write to \.offbook\/runs\.db: .*disk.*full/);
  expect(output).not.toMatch(/^\s+at /m);
  expect(query("PRAGMA integrity_check")).toEqual([{ integrity_check: "ok" }]);
  expect(query("SELECT count(*) AS runs FROM runs WHERE batch = 1")).toEqual([{ runs: 3 }]);
  expect(query("SELECT count(*) AS runs FROM runs JOIN traces USING (digest)")[0].runs).toBe(stored(query));
});

test.for([
  ["another program's", "CREATE TABLE notes (text)", /is not an Offbook database/],
  [
    "a newer Offbook's",
    "PRAGMA application_id = 0x4f46424b; PRAGMA user_version = 99",
    /has format 99.*Upgrade Offbook/,
  ],
])("%s database is refused and left as it was", async ([, sql, message]) => {
  const { offbook, folder } = project(suite());
  new Database(join(folder, "other.db")).exec(sql).close();
  const before = readFileSync(join(folder, "other.db"));
  expect(await offbook(["run", "--db", "other.db"])).toMatchObject({ code: 2, stderr: expect.stringMatching(message) });
  expect(readFileSync(join(folder, "other.db")).equals(before)).toBe(true);
});

test("prune keeps the latest batches, and gives the space back", async () => {
  const { offbook, query, folder } = project(suite());
  await offbook(["run", "--trials", "1000"]);
  await offbook(["run"]);
  const size = () => statSync(join(folder, ".offbook/runs.db")).size;
  const before = size();
  expect((await offbook(["prune", "--keep", "1"])).stdout).toContain("Deleted 1 of the 2 batches");
  expect(query("SELECT batch, count(*) AS runs FROM traces LEFT JOIN runs USING (digest) GROUP BY 1")).toEqual([
    { batch: 2, runs: 3 },
  ]);
  expect(size()).toBeLessThan(before / 4);
});
