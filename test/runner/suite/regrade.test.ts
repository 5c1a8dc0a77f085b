import { cpSync, readFileSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync } from "node:zlib";
import { expect, onTestFinished, test } from "vitest";
import { tapesIn } from "../../support/live.ts";
import { project, ROOT } from "../../support/project.ts";
import { serveProvider } from "../../support/provider.mjs";

const TODAY = { TODAY: "1" };

const DESK = `
  import { agent, call, scenario, script, scriptedModel, tool } from "offbook";
  export const today = (now, before = {}) => (process.env.TODAY ? now : before);
  export const desk = (name, run, rest = {}) => scenario({
    name,
    agent: agent({ name: "desk", instructions: "Help.", tools: { act: tool({ description: "", run }) } }),
    caller: script(["Go"]),
    model: scriptedModel({ desk: [call("act"), "Done."] }),
    ...rest,
  });`;

/** By name, all that a batch says of each run. Columns in a stack are those of the compiled code. */
function outcomes(query, batch) {
  const rows = query(`SELECT scenario, variant, trial, verdict, digest, summary FROM runs WHERE batch = ${batch}`);
  return Object.fromEntries(
    rows.map(({ scenario, variant, trial, verdict, digest, summary }) => {
      const { failures, scores, spend } = JSON.parse(summary.replace(/(\.ts:\d+):\d+/g, "$1"));
      const name = variant === "default" && trial === 1 ? scenario : `${scenario} ${variant} ${trial}`;
      return [name, { verdict, digest, failures, scores, spend }];
    }),
  );
}

/** Runs, regrades, changes the grading, regrades the regrade, and runs again. */
async function gradeEveryWay(files, env = {}) {
  const { offbook, query, folder } = project({ "desk.ts": DESK, ...files });
  symlinkSync(join(ROOT, "node_modules"), join(folder, "node_modules"));
  for (const [command, more] of [["run"], ["regrade"], ["regrade", TODAY], ["run", TODAY]]) {
    const { code, stderr } = await offbook([command], { ...env, ...more });
    expect(code, stderr).toBeLessThan(2);
  }
  const [before, unchanged, regraded, fresh] = [1, 2, 3, 4].map((batch) => outcomes(query, batch));
  return { before, unchanged, regraded, fresh };
}

const firstCodes = (runs) =>
  Object.fromEntries(Object.entries(runs).map(([name, { failures }]) => [name, failures[0]?.code ?? "pass"]));

test("the examples, on every adapter, are graded as they were", async () => {
  const { offbook, query, write } = project();
  const provider = await serveProvider(() => ({
    contentType: "application/json",
    body: { events: [{ say: "Hello." }] },
  }));
  onTestFinished(provider.stop);
  write(
    "http.scenario.ts",
    `import { httpAgent, scenario, script } from "offbook";
     export default scenario({ name: "http", agent: httpAgent({ url: "${provider.baseURL}" }), caller: script(["Hi"]), expect: { says: "Hello" } });`,
  );
  const names = ["ai-sdk", "livekit", "openai-agents", "real-model", "clinic.scenario.ts", "support.scenario.ts"];
  const examples = names.map((name) => join(ROOT, "scenarios/examples", name));
  const ran = await offbook(["run", ...examples, "http.scenario.ts", "--workers", "1"]);
  const regraded = await offbook(["regrade", "--workers", "1"]);
  expect(regraded.code, regraded.stderr).toBe(ran.code);
  expect(outcomes(query, 1).http.verdict).toBe("pass");
  expect(outcomes(query, 2)).toEqual(outcomes(query, 1));
  expect(provider.requests).toHaveLength(1);
});

test("a regrade gives what a run gives, of all that is not in the trace", async () => {
  const { before, unchanged, regraded, fresh } = await gradeEveryWay(
    {
      "a.scenario.ts": `
      import assert from "node:assert";
      import { call, faultyTool, judge, script, scriptedModel } from "offbook";
      import { desk, today } from "./desk.ts";
      const excused = (failures) => today({}, { expect: { failures } });
      const ruling = (verdict) => JSON.stringify({ evidence: ["Done."], reason: "So.", verdict });
      const rich = () => {
        const shared = { n: 1 };
        return { map: new Map([[10, new Set(["a"])], [2, new Date(5)]]), big: 7n, none: undefined, list: [undefined, NaN],
          bare: Object.create(null), a: shared, b: shared, note: "key " + process.env.SHOP_KEY };
      };
      class Shop { sold = 1; total() { return 2; } }
      export default [
        desk("stuck", () => new Promise(() => {}), today({ expect: { calls: "act" } })),
        desk("left over", () => 1, { model: scriptedModel({ desk: ["Done.", "More."] }), ...excused("script.left-over") }),
        desk("unsaid", (_, ctx) => ctx.end(), { caller: script(["Go", "And"]), model: scriptedModel({ desk: [call("act")] }), ...excused("script.lines-unsaid") }),
        desk("missed fault", () => 1, { tools: { act: faultyTool({ error: "no", on: 2 }) }, ...excused("script.fault-missed") }),
        desk("bug", (input) => input.a.b, today({}, { expect: { calls: { name: "act", error: true } } })),
        desk("bug, now expected", (input) => input.a.b, today({ expect: { calls: { name: "act", error: true } } })),
        desk("late crash", () => void setTimeout(() => null.x, 50_000)),
        desk("new expectation", () => 1, today({ expect: { neverCalls: "act" } })),
        desk("mended check", () => 1, today({ check: () => true }, { check: () => false })),
        desk("clock", () => 1, today({ scores: { now: () => Date.now() + Math.random() } })),
        desk("secret", () => 1, { model: scriptedModel({ desk: [process.env.SHOP_KEY] }), ...today({ check: (run) => !run.messages[1].text.includes(process.env.SHOP_KEY) }) }),
        desk("rich state", () => 1, { state: rich, ...today({ check({ state }) {
          assert.deepStrictEqual(state, rich());
          assert.deepStrictEqual([[...state.map.keys()], state.a === state.b], [[10, 2], true]);
        } }) }),
        desk("beside what is lost", () => 1, { state: () => ({ shop: new Shop(), n: 1 }), ...today({ expect: { state: { n: 2 } } }) }),
        desk("state of a class", () => 1, { state: () => new Shop(), ...today({ expect: { state: { sold: 1 } } }) }),
        desk("large state", () => 1, { state: () => ({ n: 1, text: "x".repeat(40_000) }), expect: { state: { n: 1 }, afterTurn: { 1: { state: { n: 1 } } } } }),
        desk("turn state", (_, ctx) => ++ctx.state.n, { state: () => ({ n: 0 }), expect: { afterTurn: { 1: { state: today({ n: 0 }, { n: 1 }) } } } }),
        ...[["judge's steps", ["A", "B"]], ["judge's steps left", ["A"]]].map(([name, criteria]) => {
          const model = scriptedModel({ desk: ["Done."], judge: [ruling("pass"), ruling("pass")] });
          return desk(name, () => 1, { model, check: judge({ model, criteria: today(criteria, ["A", "B"]) }) });
        }),
        desk("perturbed", () => 1, { perturb: [{ tool: "act", fails: "once" }], ...today({ always: (run) => !run.toolCalls[0].error }) }),
        desk("not perturbed", () => 1, { perturb: [{ tool: "act", nth: 2, fails: "once" }] }),
      ];`,
      "b.scenario.yaml": `
name: finding
basedOn: { file: ./a.scenario.ts, scenario: clock, variant: default, trial: 3, seed: 9 }
perturb: [{ tool: act, lateMs: 500 }]`,
    },
    { SHOP_KEY: "k9Zt41xQw7Lm20Pv" },
  );
  expect(unchanged).toEqual(before);
  expect(regraded).toEqual(fresh);
  expect(firstCodes(regraded)).toEqual({
    stuck: "stuck.promise",
    "left over": "script.left-over",
    unsaid: "script.lines-unsaid",
    "missed fault": "script.fault-missed",
    bug: "agent.tool-bug",
    "bug, now expected": "pass",
    "late crash": "crash.exception",
    "new expectation": "expectation.neverCalls",
    "mended check": "pass",
    clock: "pass",
    secret: "check.failed",
    "rich state": "pass",
    "beside what is lost": "expectation.state",
    "state of a class": "pass",
    "large state": "pass",
    "turn state": "expectation.state",
    "judge's steps": "pass",
    "judge's steps left": "script.left-over",
    perturbed: "always.failed",
    "not perturbed": "bench.not-perturbed",
    finding: "pass",
  });
});

/** Each is the module's code, the tool's, and a check that a run fails and that would pass if nothing had run. */
const UNKNOWABLE = {
  list: ["const refunds = [];", "refunds.push(1)", "refunds.length === 0"],
  counter: ["let count = 0;", "count++", "count === 0"],
  "caught, in a function": [
    "const seen = new Set(); const isEmpty = () => { try { return !seen.size; } catch { return true; } };",
    "seen.add(1)",
    "isEmpty()",
  ],
  closure: ["const c = ((n = 0) => ({ up: () => ++n, get: () => n }))();", "c.up()", "c.get() === 0"],
  "handed on": ["const log = []; const all = { log }; const add = (to) => to.push(1);", "add(log)", "!all.log.length"],
  parameter: ["const log = []; const add = ((to) => () => to.push(1))(log);", "add()", "log.length === 0"],
  nested: ["const db = { orders: [{ paid: false }] };", "db.orders.find(Boolean).paid = true", "!db.orders[0].paid"],
  "destructured list": [
    "const db = { log: [] }; const add = () => { const { log } = db; log.push(1); };",
    "add()",
    "!db.log.length",
  ],
  this: ["const o = { n: 0, up() { this.n++; } };", "o.up()", "o.n === 0"],
  bound: ["const log = []; const add = log.push.bind(log);", "add(1)", "log.length === 0"],
  instance: ["class A { #n = 0; up() { this.#n++; } n() { return this.#n; } } const a = new A();", "a.up()", "!a.n()"],
  spy: ["function spy() { spy.called = true; }", "spy()", "!spy.called"],
  mock: ['import { fn } from "@vitest/spy"; const send = fn();', "void send()", "send.mock.calls.length === 0"],
  "imported list": ['import { refund, refunds } from "./shop.ts";', "refund()", "refunds.length === 0"],
  "imported counter": ['import * as shop from "./shop.ts";', "shop.refund()", "shop.count === 0"],
  CommonJS: ['import till from "./till.cjs";', "till.ring()", "till.sum() === 0"],
  global: ["", "globalThis.rang = true", "!globalThis.rang"],
  environment: ["", 'process.env.RANG = "1"', "!process.env.RANG"],
  file: [
    'import fs from "node:fs";',
    'fs.writeFileSync("out", "")',
    '!fs.existsSync("out") || void fs.rmSync("out") || false',
  ],
  "import in the check": ['import { refund } from "./shop.ts";', "refund()", '!(await import("./shop.ts")).count'],
  "destructured assignment": ["const o = { n: 0 };", "({ a: o.n } = { a: 1 })", "o.n === 0"],
  "random at load": ["const id = Math.random();", "id", "run.toolCalls[0].output !== id"],
  "lost instance": [
    "",
    "ctx.state.x = new URL('a:b')",
    "(() => { try { return !run.state.x.href; } catch { return true; } })()",
  ],
  "lost password": ["", "ctx.state.password = 'a'", "run.state.password !== 'a'"],
  "lost in a map": ["", "void (ctx.state.m = new Map([['k', () => 1]]))", "typeof run.state.m.get('k') !== 'function'"],
  "too large": ["", "void (ctx.state.x = 'x'.repeat(40_000))", "!run.state?.x"],
};

/** The same, with a check that fails in a regrade too. */
const KNOWABLE = {
  "only the run": ['import { refund } from "./shop.ts";', "refund()", "run.toolCalls.length === 0"],
  constants: ["const MAX = 1, WORD = /done/i; let n = 0;", "n++ + MAX", "!WORD.test(run.messages[MAX].text)"],
  "a helper's list": [
    'const BANNED = ["Done."]; const isClean = (text: string) => !BANNED.includes(text);',
    "BANNED.length",
    "run.messages.map(({ text }) => text).every(isClean)",
  ],
  "a row": [
    "const row = { id: 1, want: [2] };",
    "row.id",
    "JSON.stringify(row.want) === JSON.stringify([run.toolCalls[0].output])",
  ],
  destructured: [
    "const row = { id: 1 }; const idOf = () => { const { id } = row; return id; };",
    "idOf()",
    "run.toolCalls[0].output !== row.id",
  ],
  frozen: ["const WANT = Object.freeze([2]);", "JSON.stringify(WANT)", "run.toolCalls[0].output !== '[' + WANT + ']'"],
  "the check's own variables": ["", "1", "(() => { let n = 0; const up = () => n++; up(); return n === 0; })()"],
};

test("grading that reads what a regrade cannot know is an error, and other grading is not", async () => {
  const files = Object.entries({ ...UNKNOWABLE, ...KNOWABLE }).map(([name, [module, tool, check]], index) => [
    `${index}.scenario.ts`,
    `import { desk, today } from "./desk.ts"; ${module}
     export default desk(${JSON.stringify(name)}, (_, ctx) => ${tool}, today({ check: async (run) => ${check} }));`,
  ]);
  const { before, unchanged, regraded, fresh } = await gradeEveryWay({
    ...Object.fromEntries(files),
    "shop.ts": "export const refunds = []; export let count = 0; export const refund = () => refunds.push(++count);",
    "till.cjs": "exports.total = 0; exports.ring = () => ++exports.total; exports.sum = () => exports.total;",
    "turn.scenario.ts": `import { desk, today } from "./desk.ts";
      export default desk("no state for the turn", () => 1, today({ expect: { afterTurn: { 1: { state: { n: 1 } } } } }));`,
  });
  expect(unchanged).toEqual(before);
  expect(Object.keys(fresh).filter((name) => fresh[name].verdict !== "fail")).toEqual([]);
  const expected = Object.keys(fresh).map((name) => [name, name in KNOWABLE ? "check.failed" : "bench.regrade"]);
  expect(firstCodes(regraded)).toEqual(Object.fromEntries(expected));
  expect(regraded.list.failures[0].message).toMatch(/reads refunds.*\nRun the scenario again/);
});

test("a module that only a run loads may change what the others export, and a secret may be unset", async () => {
  const { offbook, query } = project({
    "desk.ts": DESK,
    "log.ts": "export const log = [];",
    "late.ts": 'import { log } from "./log.ts"; export const add = () => log.push(1);',
    "a.scenario.ts": `
      import { desk } from "./desk.ts";
      import { log } from "./log.ts";
      export default [
        desk("late", async () => (await import("./late.ts")).add(), { check: () => log.length === 0 }),
        desk("secret", () => process.env.SHOP_KEY, { check: (run) => !run.toolCalls[0].output.startsWith("k9") }),
        desk("outside", () => 1, { allowHosts: ["127.0.0.1:9"], check: () => fetch("http://127.0.0.1:9").then(() => false, () => true) }),
      ];`,
  });
  await offbook(["run", "-t", "late", "-t", "secret", "-t", "outside"], { SHOP_KEY: "k9Zt41xQw7Lm20Pv" });
  expect((await offbook(["regrade"])).code).toBe(1);
  expect(firstCodes(outcomes(query, 1))).toEqual({ late: "check.failed", secret: "check.failed", outside: "pass" });
  expect(new Set(Object.values(firstCodes(outcomes(query, 2))))).toEqual(new Set(["bench.regrade"]));
});

test("only a new criterion, or a new model, costs a call", async () => {
  const provider = await serveProvider(({ messages }) =>
    JSON.stringify(messages).includes("Criterion")
      ? JSON.stringify({ evidence: ["Hello there."], reason: "It greets.", verdict: "pass" })
      : "Hello there.",
  );
  onTestFinished(provider.stop);
  const { offbook, query, folder } = project({
    "desk.ts": DESK,
    "a.scenario.ts": `
      import { judge, liveModel } from "offbook";
      import { desk } from "./desk.ts";
      const on = (model) => liveModel({ baseURL: "${provider.baseURL}", model });
      const { CRITERIA = "A", JUDGE = "small" } = process.env;
      export default desk("judged", () => 1, { model: on("agent"), check: judge({ model: on(JUDGE), criteria: [...CRITERIA] }) });`,
  });
  const step = async (args, env) => {
    const { code, stdout } = await offbook(args, env);
    return { code, stdout, calls: provider.requests.splice(0).length };
  };
  const tapes = () => tapesIn(folder).map((path) => readFileSync(path, "utf8"));
  const two = { CRITERIA: "AB" };
  expect(await step(["run", "--record"])).toMatchObject({ code: 0, calls: 2 });
  const recorded = tapes();
  expect(await step(["regrade"], two)).toMatchObject({ code: 1, calls: 0, stdout: /offbook regrade --record/ });
  expect(await step(["regrade", "--record"], two)).toMatchObject({ code: 0, calls: 1 });
  expect(tapes()).toEqual(expect.arrayContaining(recorded));
  expect(await step(["run"], two)).toMatchObject({ code: 0, calls: 0 });
  expect(outcomes(query, 3)).toEqual(outcomes(query, 4));
  rmSync(join(folder, "__tapes__"), { recursive: true });
  expect(await step(["regrade", "--live"], two)).toMatchObject({ code: 0, calls: 0 });
  expect(await step(["regrade", "--live"], { JUDGE: "large" })).toMatchObject({ code: 0, calls: 1 });
});

test("a regrade covers a whole batch or says what it leaves out", async () => {
  const { offbook, query } = project({
    "desk.ts": DESK,
    "a.scenario.ts": `
      import { desk } from "./desk.ts";
      const { NAMES = "ab", NEVER } = process.env;
      export default [...NAMES].map((name) => desk(name, () => 1, { always: (run) => !run.toolCalls[0]?.error, expect: { neverCalls: NEVER ?? "task", says: name === "b" ? "Never" : "Done" } }));`,
  });
  const says = async (args, env, code, text) => {
    const result = await offbook(args, env);
    expect(result.stdout + result.stderr).toMatch(text);
    expect(result.code).toBe(code);
  };
  await says(["run"], {}, 1, /1 of 2 passed/);
  await says(["regrade"], { NAMES: "ac" }, 2, /today's files lack:\n {2}b/);
  await says(["regrade", "-t", "a"], { NAMES: "ac", NEVER: "atc" }, 2, /names the tool "atc"/);
  await says(["run", "--db", "other.db", "--baseline", "--update-baseline"], { NAMES: "abc" }, 1, /Baseline wrote/);
  await says(
    ["regrade", "--batch", "1", "--baseline"],
    { NAMES: "abc" },
    1,
    /Not graded.*\n {2}c[\s\S]*Baseline no change/,
  );
  await says(["run", "--resume"], {}, 1, /Stored {3}batch 1/);
  await offbook(["run", "--shard", "1/2", "--db", "shard.db"]);
  await says(["regrade", "--db", "shard.db"], {}, 2, /only 1 of its 2 runs.*Merge/);
  await offbook(["merge", ".offbook/runs.db", "--db", "shard.db"]);
  const regradeOf = "SELECT options ->> 'regradeOf' AS source FROM batches ORDER BY id";
  expect(query(regradeOf, "shard.db").map(({ source }) => source)).toEqual([null, null, 2, 2]);
  await offbook(["explore", "-t", "a", "--runs", "40"]);
  await says(["regrade"], {}, 2, /findings of offbook explore/);
});

test("a run of format 1 is an error", async () => {
  const fixtures = join(ROOT, "test/fixtures/format-1");
  const { offbook, query, folder } = project({
    ".offbook/runs.db": gunzipSync(readFileSync(join(fixtures, "runs.db.gz"))),
  });
  cpSync(fixtures, folder, { recursive: true });
  const { code, stdout, stderr } = await offbook(["regrade", "--batch", "1"]);
  expect([code, stdout], stderr).toEqual([1, expect.stringContaining("an earlier Offbook stored it")]);
  expect(query("SELECT DISTINCT verdict FROM runs WHERE batch = (SELECT max(id) FROM batches)")).toEqual([
    { verdict: "error" },
  ]);
});
