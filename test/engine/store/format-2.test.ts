import { execFileSync, spawnSync } from "node:child_process";
import { statSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { call, run, script, scriptedModel } from "offbook";
import { expect, onTestFinished, test } from "vitest";
import { recordOf } from "../../../engine/store/record.ts";
import { Store } from "../../../engine/store/store.ts";
import { callingTool } from "../../support/conversation.ts";
import { needs } from "../../support/needs.ts";
import { project, ROOT } from "../../support/project.ts";

const LONG = 'She said "é\\" and left.\n'.repeat(20);

function opened() {
  const { folder, query } = project();
  const store = new Store(join(folder, ".offbook/runs.db"), { create: true });
  onTestFinished(() => store[Symbol.dispose]());
  async function keep(work, rest) {
    const result = await run(callingTool(work, rest));
    const batch = store.beginBatch({ paths: [], seed: 1 });
    return { result, batch, id: store.add(batch, [recordOf(result, null)])[0] };
  }
  return { store, query, keep };
}

test("any value comes back as it went in, through the store and through the views", async () => {
  const { store, query, keep } = opened();
  const piece = fc.constantFrom(
    '"',
    "\\",
    "/",
    '"\\/',
    '"state":{',
    '"parts":[',
    "]",
    "}",
    "\0",
    "\ud800",
    "é",
    "x".repeat(90),
    "A".repeat(22),
  );
  const text = fc.array(piece, { maxLength: 30, size: "max" }).map((pieces) => pieces.join(""));
  const key = fc.oneof(text, fc.constantFrom("state", "parts", "toolSpecs"));
  const value = fc.dictionary(key, fc.oneof(text, fc.array(text), fc.dictionary(key, text)), { noNullPrototype: true });
  const roundTrips = async (output) => {
    const { result, id } = await keep(() => output);
    expect(JSON.stringify(store.events(id))).toBe(result.eventsJson);
    expect(query(`SELECT event FROM events WHERE run_id = ${id}`).map(({ event }) => JSON.parse(event))).toEqual(
      JSON.parse(result.eventsJson),
    );
  };
  await fc.assert(fc.asyncProperty(value, roundTrips), { numRuns: 60, seed: 1 });
});

test("long text is stored once, and goes when its last run does", async () => {
  const { store, query, keep } = opened();
  const copies = () => query("SELECT count(*) AS n FROM texts WHERE value LIKE '%and left%'")[0].n;
  const [first, second] = [await keep(() => LONG), await keep(() => LONG, { caller: script(["again"]) })];
  expect([copies(), query("SELECT 1 FROM traces WHERE events LIKE '%and left%'")]).toEqual([1, []]);
  store.remove([first.batch]);
  expect(query("SELECT run_id, output FROM tool_calls")).toEqual([{ run_id: second.id, output: LONG }]);
  store.remove([second.batch]);
  expect([copies(), query("SELECT * FROM traces")]).toEqual([0, []]);
});

test("the sqlite3 program reads the views", async (context) => {
  needs(context, "the sqlite3 program", spawnSync("sqlite3", ["-version"]).status === 0);
  const { store, keep } = opened();
  await keep(() => LONG, { state: () => ({ notes: LONG }) });
  const sql = "SELECT output, state ->> 'notes' AS notes FROM tool_calls JOIN states USING (run_id)";
  expect(JSON.parse(execFileSync("sqlite3", ["-json", store.path, sql]))).toEqual([{ output: LONG, notes: LONG }]);
});

test("SQL has each run's scores and finish reasons", async () => {
  const { query, keep } = opened();
  await keep(() => "ok", {
    model: scriptedModel({ a: [call("work"), "done"] }, { latencyMs: 50 }),
    check: () => false,
  });
  expect(query("SELECT * FROM scores WHERE name IN ('invariants', 'check', 'latency')").map(Object.values)).toEqual([
    [1, "invariants", 1, 1, null],
    [1, "check", 0, 0, "check returned false."],
    [1, "latency", 100, null, null],
  ]);
  expect(query("SELECT finish_reason FROM model_calls ORDER BY seq").flatMap(Object.values)).toEqual([
    "tool-calls",
    "stop",
  ]);
});

test("the state is stored as the agents left it, and is no part of the digest", async () => {
  const { query, keep } = opened();
  const add = ({ state }) => void state.items.add("tea");
  const check = ({ state }) => state.items.clear();
  const [one, other] = [
    await keep(add, {
      state: () => ({ items: new Set() }),
      check,
      expect: { afterTurn: { 1: { state: { items: ["tea"] } } } },
    }),
    await keep(add, { state: () => ({ items: new Set(["milk"]) }) }),
  ];
  expect(other.result.digest).toBe(one.result.digest);
  expect(query("SELECT * FROM states").map(Object.values)).toEqual([
    [1, 1, '{"items":["tea"]}', 1],
    [1, null, '{"items":["tea"]}', 1],
    [2, null, '{"items":["milk","tea"]}', 1],
  ]);
});

class Client {
  key = "hunter22";
}
const circular = {};
circular.self = circular;

test.for([
  ["a client", { client: new Client() }, '{"client":"[Client]"}'],
  ["a secret", { apiKey: "hunter22", note: "Bearer abcdefgh1234" }, '{"apiKey":"[redacted]","note":"[redacted]"}'],
  [
    "secrets of other shapes",
    { credentials: { pass: "hunter22" }, AWS_SECRET_ACCESS_KEY: "hunter22", password: 123456, inputTokens: 5 },
    '{"credentials":"[redacted]","AWS_SECRET_ACCESS_KEY":"[redacted]","password":"[redacted]","inputTokens":5}',
  ],
  [
    "a password in a URL",
    { url: new URL("postgres://me:hunter22@db/shop"), dsn: "postgres://me:hunter22@db/shop" },
    '{"url":"[URL]","dsn":"postgres://me:[redacted]@db/shop"}',
  ],
  [
    "a key for a name, and values that JSON lacks",
    { "sk-abcdefgh1234": Number.NaN, tokens: ["t"], byUser: new Map([[{}, 1]]), plan: "Basic subscription" },
    '{"[redacted]":"[NaN]","tokens":"[redacted]","byUser":"[Map]","plan":"Basic subscription"}',
  ],
  ["a data set", { rows: Array(100_000).fill(1) }, null],
  ["a cycle", circular, null],
])("a state with %s is stored without it, and says so", async ([, state, stored]) => {
  const { query, keep } = opened();
  expect((await keep(() => "ok", { state: () => state })).result.verdict).toBe("pass");
  expect(query("SELECT state, whole FROM states")).toEqual([{ state: stored, whole: 0 }]);
});

test("an event with many long strings has few references, so that the views stay linear", async () => {
  const { query, keep } = opened();
  const rows = Array.from({ length: 300 }, (_, id) => ({ atMs: id, body: `${"Lorem ipsum. ".repeat(20)}${id}` }));
  const model = scriptedModel({ a: [Array(50).fill(call("work")), "done"] });
  const bodies = rows.map(({ body }) => body);
  await keep(() => rows);
  await keep(() => bodies.pop(), { model });
  expect(JSON.parse(query("SELECT output FROM tool_calls WHERE run_id = 1")[0].output)).toEqual(rows);
  const [{ most }] = query("SELECT max(length(event) - length(replace(event, '\\/', 'x'))) AS most FROM packed_events");
  expect(most).toBe(32);
});

test("a batch has its label, and its git commit if there is one", async () => {
  const { folder, offbook, query } = project();
  const args = ["run", "--in-process", join(ROOT, "test/support/moving-house.scenario.ts")];
  const git = (...words) =>
    execFileSync("git", ["-c", "user.name=CI", "-c", "user.email=ci@example.com", ...words], {
      cwd: folder,
      encoding: "utf8",
    });
  await offbook(args);
  git("init", "-q");
  git("commit", "-q", "--allow-empty", "-m", "First");
  await offbook([...args, "--label", "it's new"]);
  expect(query("SELECT label, git_commit FROM batches").map(Object.values)).toEqual([
    [null, null],
    ["it's new", git("rev-parse", "HEAD").trim()],
  ]);
});

test("the sweep of patterns, whose prompts are long, takes at most 20 MB", async () => {
  const { folder, offbook } = project();
  expect((await offbook(["run", "--in-process", join(ROOT, "scenarios/patterns/sweep.scenario.ts")])).code).toBe(0);
  expect(statSync(join(folder, ".offbook/runs.db")).size).toBeLessThan(20_000_000);
});
