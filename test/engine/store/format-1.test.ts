/** The files in fixtures/format-1 were written by Offbook 0.1.0 at commit 2e9dc9f, and are never made again. */
import { cpSync, existsSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync } from "node:zlib";
import Database from "better-sqlite3";
import { run } from "offbook";
import { expect, test } from "vitest";
import { eventually, startOffbook } from "../../support/processes.ts";
import { project, ROOT } from "../../support/project.ts";

const FIXTURES = join(ROOT, "test/fixtures/format-1");
const DATABASE = ".offbook/runs.db";
const TABLES = ["batches", "plans", "runs", "events", "transitions", "messages", "tool_calls", "model_calls", "turns"];

function released() {
  const made = project({ [DATABASE]: gunzipSync(readFileSync(join(FIXTURES, "runs.db.gz"))) });
  cpSync(FIXTURES, made.folder, { recursive: true });
  const json = async (...args) => JSON.parse((await made.offbook([...args, "--json"])).stdout);
  return { ...made, json, version: () => made.query("PRAGMA user_version")[0].user_version };
}

test("the database opens whole: every row of every table and view is still there", async () => {
  const { query, offbook, version, folder } = released();
  new Database(join(folder, DATABASE)).exec("CREATE VIEW mine AS SELECT count(*) AS said FROM messages").close();
  const parsed = ({ summary, ...row }) => (summary ? { ...row, summary: JSON.parse(summary) } : row);
  const dump = () => [...TABLES, "mine"].map((table) => query(`SELECT * FROM ${table}`).map(parsed));
  const before = dump();
  expect([version(), before[2].length]).toEqual([1, 16]);
  expect((await offbook(["show", "6"])).stdout).toMatch(
    /FAIL {2}reserves an item[\s\S]*It is held[\s\S]*never said it/,
  );
  expect(version()).toBe(2);
  expect(dump()).toMatchObject(before);
});

test("one that cannot be written to is read, and left as it is", async () => {
  const { offbook, write, folder } = released();
  // SQLite takes a write version over 2 as read-only, and so does it for root, unlike a file's mode.
  const bytes = readFileSync(join(folder, DATABASE)).fill(3, 18, 19);
  write(DATABASE, bytes);
  expect((await offbook(["show", "6"])).stdout).toContain("reserves an item");
  expect((await offbook(["prune", "--keep", "0"])).code).toBe(2);
  expect(readFileSync(join(folder, DATABASE)).equals(bytes)).toBe(true);
});

test("it reports, and compares with itself and with a batch of today", async () => {
  const { offbook, json, folder } = released();
  expect(await json("report", "--batch", "1")).toMatchObject({
    summary: { runs: 7, pass: 6, benchSpend: { calls: 4 } },
  });
  expect((await offbook(["report", "--batch", "1", "--out", "old.html"])).code).toBe(0);
  expect(readFileSync(join(folder, "old.html"), "utf8")).toContain("Never promise a");
  const tokens = (await json("compare", "1")).comparisons.find(
    ({ metric, variant }) => metric === "tokens" && variant === "short",
  );
  expect([tokens.baselineMean, tokens.variantMean]).toEqual([1861, 1297]);
  await offbook(["run", "--in-process"]);
  const { comparisons } = await json("compare", "1", "4");
  expect(new Set(comparisons.map(({ metric }) => metric))).toEqual(
    new Set(["pass", "latency", "cost", "tokens", "calls"]),
  );
  expect(comparisons.filter(({ difference }) => difference !== 0)).toEqual([]);
});

test("replay finds no difference where the code has none, and finds one where it has", async () => {
  const { json, write, folder } = released();
  // With voice and a sub-agent; on a tape, with a simulated caller and a judge; a finding of explore.
  for (const id of ["1", "7", "16"]) expect(await json("replay", id)).toMatchObject({ identical: true });
  write("shop.scenario.ts", readFileSync(join(folder, "shop.scenario.ts"), "utf8").replace("Café", "Cafe"));
  expect(await json("replay", "1")).toMatchObject({
    identical: false,
    difference: { stored: { type: "tool_result" } },
  });
});

test("the tapes replay, and the baseline gates", async () => {
  const { json, write, folder } = released();
  expect(await json("run", "--baseline")).toMatchObject({ pass: 6, fail: 1, error: 0, changes: [] });
  write(
    "shop.scenario.ts",
    readFileSync(join(folder, "shop.scenario.ts"), "utf8").replace("latencyMs: 300", "latencyMs: 900"),
  );
  expect((await json("run", "--baseline")).changes).toMatchObject([{ kind: "latency" }, { kind: "latency" }]);
});

test("a tape of openaiAgents() replays, with output types, system messages, a handoff and sub-agents", async () => {
  const { default: desk } = await import("../../fixtures/format-1/openai-agents/desk.ts");
  const { failures } = await run(desk, { tapeDir: join(FIXTURES, "openai-agents/tapes") });
  expect(failures).toEqual([]);
});

test("a tape of livekit() replays, though the agents' own LLM now makes the requests", async () => {
  const { default: desk } = await import("../../fixtures/format-1/livekit/desk.ts");
  const { failures } = await run(desk("http://127.0.0.1:9/v1"), { tapeDir: join(FIXTURES, "livekit/tapes") });
  expect(failures).toEqual([]);
});

test.each(["plain", "terse", "rambling", "impatient", "unsure", "silent"])(
  "the tape of the %s caller replays, whatever Offbook now tells callers and judges",
  async (variant) => {
    const { default: callers } = await import("../../fixtures/format-1/simulators/callers.ts");
    const { verdict } = await run(callers, { variant, tapeDir: join(FIXTURES, "simulators/tapes") });
    expect(verdict).toBe(variant === "silent" ? "fail" : "pass");
  },
);

test("it merges into a new database", async () => {
  const { offbook, query } = released();
  await offbook(["merge", "--db", "all.db", DATABASE]);
  const texts = "SELECT text FROM messages ORDER BY run_id, seq";
  expect(query(texts, "all.db")).toEqual(query(texts));
});

test("a migration that is killed half-way loses nothing", async () => {
  const { folder, offbook, query, version } = released();
  const path = join(folder, DATABASE);
  new Database(path)
    .exec(`WITH RECURSIVE copies(n) AS (SELECT 100 UNION ALL SELECT n + 1 FROM copies WHERE n < 5099)
      INSERT INTO runs SELECT n, batch, scenario, variant, n, seed, verdict, reason, n, virtual_ms, file, summary FROM runs, copies WHERE id = 1;
      INSERT INTO traces SELECT id, (SELECT events FROM traces WHERE run_id = 1) FROM runs WHERE id >= 100`)
    .close();
  const content = () =>
    query(
      "SELECT count(*), sum(length(event)) FROM events WHERE run_id % 50 = 0 UNION ALL SELECT count(*), 0 FROM runs",
    );
  const before = content();
  const { child, ended } = startOffbook(folder, ["show", "1"]);
  // Pages of the open transaction spill into the log long before it commits.
  await eventually(() => existsSync(`${path}-wal`) && statSync(`${path}-wal`).size > 1_000_000);
  child.kill("SIGKILL");
  await ended;
  expect([version(), content()]).toEqual([1, before]);
  expect((await offbook(["show", "5099"])).code).toBe(0);
  expect([version(), content()]).toEqual([2, before]);
});

test("a newer format is refused, and left as it was", async () => {
  const { folder, offbook, version } = released();
  new Database(join(folder, DATABASE)).exec("PRAGMA user_version = 3").close();
  expect(await offbook(["show"])).toMatchObject({ code: 2, stderr: expect.stringContaining("Upgrade Offbook") });
  expect(version()).toBe(3);
});
