import { readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { agent, call, run, scenario, script, scriptedModel, tool } from "offbook";
import { expect, test } from "vitest";
import { startPostgres } from "../support/postgres.ts";
import { start } from "../support/processes.ts";
import { project, ROOT } from "../support/project.ts";
import { startRedis } from "../support/redis.ts";

/** A scenario file with `setup` at its top, whose tool is `work` and is called in each of two turns. */
const fileOf = (name, setup, work, keys = "") => `
import { agent, call, scenario, script, scriptedModel, tool } from "offbook";
import { setTimeout as sleep } from "node:timers/promises";
${setup}
export default scenario({
  name: ${JSON.stringify(name)},
  agent: agent({ name: "desk", instructions: "", tools: { work: tool({ description: "", run: ${work} }) } }),
  caller: script(["One", "Two"]),
  model: scriptedModel({ desk: [call("work"), "Done.", call("work"), "Done."] }, { latencyMs: 300 }),
  ${keys}
});`;

function projectOf(cases, others = {}) {
  const files = Object.entries(cases).map(([name, [setup, work, outputs, keys = ""]], index) => {
    const check = `check: (run) => assert.deepEqual(run.toolCalls.map((each) => each.output), ${JSON.stringify(outputs)}),`;
    return [`${index}.scenario.ts`, fileOf(name, `import assert from "node:assert"; ${setup}`, work, check + keys)];
  });
  const made = project({ "package.json": '{ "type": "module" }', ...Object.fromEntries(files), ...others });
  symlinkSync(join(ROOT, "node_modules"), join(made.folder, "node_modules"));
  return made;
}

const ROWS = JSON.stringify(Array.from({ length: 9000 }, (_, id) => ({ id, stock: { left: 5 } })));

const STATEFUL = {
  "a counter": ["let count = 0;", "() => ++count", [1, 2]],
  "a cache": ["const seen = new Map();", '() => [seen.has("a"), seen.set("a", 1)][0]', [false, true]],
  "a nested object": ["const db = { orders: [{ sent: 0 }] };", "() => ++db.orders[0].sent", [1, 2]],
  "a closure": ["const counter = (n = 0) => () => ++n;", "counter()", [1, 2]],
  "a closure in a loop": ["const all = []; for (let n of [0]) all.push(() => ++n);", "all[0]", [1, 2]],
  "a private field": ["class Counter { #n = 0; next = () => ++this.#n; }", "new Counter().next", [1, 2]],
  "a static field": ["class Ids { static #last = 0; static next() { return ++Ids.#last; } }", "Ids.next", [1, 2]],
  "a bound method": ["const ids = { n: 0, next() { return ++this.n; } };", "ids.next.bind(ids)", [1, 2]],
  "a bound argument": ["const next = (ids) => ++ids.n;", "next.bind(null, { n: 0 })", [1, 2]],
  "a symbol key": ["const n = Symbol(); const ids = { [n]: 0 };", "() => ++ids[n]", [1, 2]],
  "a prototype": ["const cart = Object.create({ items: [] });", "() => cart.items.push(1)", [1, 2]],
  "a subclass of a singleton": [
    "let one; class Base { constructor() { return (one ??= this); } } class Ids extends Base { n = 0; next = () => ++this.n; } new Ids();",
    "new Ids().next",
    [1, 2],
  ],
  "a subclass of a package's class": [
    'import PQueue from "p-queue"; class Queue extends PQueue { #jobs = []; } const queue = new Queue({ autoStart: false });',
    "() => { void queue.add(() => {}); return queue.size; }",
    [1, 2],
  ],
  "a package that is imported inline": [
    'const lock = (await import("p-limit")).default(2);',
    "() => { void lock(() => new Promise(() => {})); return lock.activeCount + lock.pendingCount; }",
    [1, 2],
  ],
  createRequire: [
    'import { createRequire } from "node:module"; import next from "./next.cjs"; const load = createRequire(import.meta.url);',
    '() => [next(), load("./next.cjs")()][1]',
    [2, 4],
  ],
  "a variable of the environment": ["", '() => (process.env.SEEN = (process.env.SEEN ?? "") + "x")', ["x", "xx"]],
  "a global": ["(globalThis as any).ids = { n: 0 };", "() => ++ids.n", [1, 2]],
  "a lock that is kept on globalThis": [
    'import pLimit from "p-limit"; const shared = globalThis as any; const lock = (shared.lock ??= pLimit(2));',
    "() => { void lock(() => new Promise(() => {})); return lock.activeCount + lock.pendingCount; }",
    [1, 2],
  ],
  "a large file that is read on first use": [
    'import { readFileSync } from "node:fs"; const read = () => JSON.parse(readFileSync("rows.json", "utf8")); let rows;',
    "() => [--(rows ??= read())[2999].stock.left, read()[2999].stock.left]",
    [
      [4, 5],
      [3, 5],
    ],
  ],
  "a module that an earlier run has imported": [
    "",
    'async () => { const order = []; const done = import("node:os").then(() => order.push("import")); for (let i = 0; i < 50; i++) await 0; order.push("rest"); await done; return order[0]; }',
    ["rest", "rest"],
  ],
  "a generator": ["const ids = (function* () { yield* [1, 2]; })();", "() => ids.next().value", [1, 2]],
  "a buffer": ["const bytes = new Uint8Array(1);", "() => ++bytes[0]", [1, 2]],
  "a regular expression": ["const digit = /\\d/g;", '() => digit.exec("123")[0]', ["1", "2"]],
  "an ES module": ['import { next } from "./next.mjs";', "next", [1, 2]],
  "a CommonJS module": ['import next from "./next.cjs";', "next", [1, 2]],
  "a lazy import": ["", 'async () => (await import("./lazy.ts")).next()', [1, 2]],
  "a list that its importer fills": [
    'import { all } from "./list.ts"; let n = 0; all.push(1);',
    "() => ++n * all.length",
    [1, 2],
  ],
  "large data": ['import rows from "./rows.json";', "() => --rows[2999].stock.left", [4, 3]],
  "the time at load": ["const startMs = Date.now();", "() => Date.now() - startMs", [300, 900]],
  "a timer": ["let ticks = 0; setInterval(() => ticks++, 250);", "() => ticks", [1, 3]],
  "a rate limiter": [
    'import PQueue from "p-queue"; const queue = new PQueue({ intervalCap: 1, interval: 5000 });',
    "() => queue.add(() => performance.now())",
    [300, 5300],
  ],
  "a lock that a run never releases": [
    'import { limit } from "./barrel.ts"; const lock = limit(2);',
    "() => { void lock(() => new Promise(() => {})); return lock.activeCount + lock.pendingCount; }",
    [1, 2],
  ],
  "a server": [
    `import { createServer } from "node:http"; import { once } from "node:events"; let hits = 0;
    const server = createServer((_, response) => setTimeout(() => response.end(\`\${++hits}\`), 1)).listen(0, "127.0.0.1");
    await once(server, "listening"); const host = \`127.0.0.1:\${server.address().port}\`;`,
    'async () => (await fetch("http://" + host)).json()',
    [1, 2],
    "allowHosts: [host],",
  ],
};

const MODULES = {
  "next.mjs": "let count = 0; export const next = () => ++count;",
  "next.cjs": "let count = 0; module.exports = () => ++count;",
  "lazy.ts": "let count = 0; export const next = () => ++count;",
  "list.ts": "export const all: number[] = [];",
  "barrel.ts": 'export { default as limit } from "p-limit";',
  "rows.json": ROWS,
};

test("every run meets its modules as they were when they loaded", async () => {
  const { offbook, query } = projectOf(STATEFUL, MODULES);
  const { stderr } = await offbook(["run", "--trials", "4", "--workers", "1"]);
  expect(stderr).toBe("");
  expect(query("SELECT scenario, trial, reason FROM runs WHERE verdict != 'pass'")).toEqual([]);
  const digests = query("SELECT count(*) AS runs, count(DISTINCT digest) AS digests FROM runs GROUP BY scenario");
  expect(digests).toEqual(Object.keys(STATEFUL).map(() => ({ runs: 4, digests: 1 })));
});

test("a module that two files import, one of them YAML, is fresh for each, and in explore", async () => {
  const desk = `import { agent, tool } from "offbook"; import rows from "./rows.json"; let count = 0;
    const work = tool({ description: "", run: () => { if (++count + rows[2999].id++ > 3002) throw new TypeError("stale"); return count; } });
    export const desk = agent({ name: "desk", instructions: "", tools: { work } });`;
  const yamlOf = (name) =>
    `name: ${name}\nagent: ./desk.ts#desk\ncaller: [Hi]\nmodel: { desk: [{ call: work }, Done] }\nexpect: { calls: { name: work, output: 1 } }`;
  const { offbook } = project({
    "desk.ts": desk,
    "rows.json": ROWS,
    "a.scenario.yaml": yamlOf("a"),
    "b.scenario.yaml": yamlOf("b"),
  });
  expect(await offbook(["run", "--trials", "3"])).toMatchObject({ code: 0 });
  expect(await offbook(["explore", "a.scenario.yaml", "--runs", "40", "--no-model-choices"])).toMatchObject({
    code: 0,
  });
});

test("only the modules that hold state, and their importers, are loaded again", async () => {
  const noteLoad = (name) => `import { appendFileSync } from "node:fs"; appendFileSync("loads.txt", "${name}\\n");`;
  const catalog = `${noteLoad("catalog")} import { readFileSync } from "node:fs"; import { z } from "zod"; import { parse } from "yaml";
    class Catalog { #rows = JSON.parse(readFileSync("rows.json", "utf8")); left(id) { return this.#rows[id].stock.left; } }
    export const settings = parse("first: 7"); export const id = z.object({ id: z.number() }); export const catalog = new Catalog();`;
  const imports = 'import { catalog, id, settings } from "./catalog.ts";';
  const left = "catalog.left(id.parse({ id: settings.first }).id)";
  const { offbook, folder } = projectOf(
    {
      stateless: [`${noteLoad("stateless")} ${imports}`, `() => ${left}`, [5, 5]],
      stateful: [`${noteLoad("stateful")} ${imports} let sold = 0;`, `() => ${left} - ++sold`, [4, 3]],
    },
    { "catalog.ts": catalog, "rows.json": ROWS },
  );
  expect(await offbook(["run", "--trials", "3", "--workers", "1"])).toMatchObject({ code: 0 });
  expect(readFileSync(join(folder, "loads.txt"), "utf8")).toBe("catalog\nstateless\nstateful\nstateful\nstateful\n");
});

test("a module that cannot be evaluated twice gets a process for each run, or else is named with the remedy", async () => {
  const registry =
    'let isTaken; exports.register = () => { if (isTaken) throw new Error("taken"); isTaken = true; return () => {}; };';
  const setup = 'import { register } from "registry"; register(); let count = 0;';
  const keys = 'expect: { calls: [{ name: "work", output: 1 }, { name: "work", output: 2 }] }';
  const { offbook, query } = project({
    "node_modules/registry/index.js": registry,
    "a.scenario.ts": fileOf("registers", setup, "() => ++count", keys),
  });
  await offbook(["run", "--trials", "2", "--workers", "1"]);
  expect(query("SELECT verdict FROM runs")).toEqual([{ verdict: "pass" }, { verdict: "pass" }]);
  expect((await offbook(["run", "--in-process"])).stdout).toMatch(/a\.scenario\.ts:4: taken.*Symbol\.for/s);
});

test("runs share a large file that a stateful module parses", async () => {
  const setup = `import { readFile } from "node:fs/promises"; let rows; const seen = (globalThis[Symbol.for("seen")] ??= []);`;
  const work = `async () => { rows ??= JSON.parse(await readFile("rows.json", "utf8")); seen.push(rows); return new Set(seen.slice(2)).size <= 1; }`;
  const { offbook } = projectOf({ lazy: [setup, work, [true, true]] }, { "rows.json": ROWS });
  expect(await offbook(["run", "--trials", "4", "--workers", "1"])).toMatchObject({ code: 0 });
});

test("runs that are started together take turns, and one may start another", async () => {
  let inside = 0;
  const scenarioOf = (work) =>
    scenario({
      name: "shares a variable",
      agent: agent({ name: "desk", instructions: "", tools: { work: tool({ description: "", run: work }) } }),
      caller: script(["Go"]),
      model: scriptedModel({ desk: [call("work"), "Done."] }),
      expect: { calls: { name: "work", output: 1 } },
    });
  const counts = scenarioOf(async () => {
    inside++;
    await sleep(100);
    return inside--;
  });
  const nests = scenarioOf((_, ctx) => ctx.io(async () => (await run(counts)).toolCalls[0].output));
  const results = await Promise.all([run(counts), run(counts), run(nests), run(counts)]);
  expect(results.map(({ verdict }) => verdict)).toEqual(["pass", "pass", "pass", "pass"]);
});

test("a Postgres pool and a Redis client give one digest alone, in a batch, on two workers and on a busy machine", async (context) => {
  const [postgres, redis] = await Promise.all([startPostgres(context), startRedis(context)]);
  const allow = ({ url }) => `allowHosts: ["${new URL(url).host}"],`;
  const { offbook, query, folder } = projectOf({
    // The last client is never released, and its transaction keeps the lock.
    postgres: [
      `import pg from "pg"; const pool = new pg.Pool({ connectionString: "${postgres.url}", max: 1, connectionTimeoutMillis: 500 }); let calls = 0;`,
      `async () => {
        const client = await pool.connect();
        await client.query("begin; select pg_advisory_xact_lock(1)");
        await sleep(200);
        if (++calls === 1) await client.query("commit").then(() => client.release());
        return pool.totalCount;
      }`,
      [1, 1],
      allow(postgres),
    ],
    redis: [
      `import Redis from "ioredis"; const redis = new Redis("${redis.url}", { commandTimeout: 2000 });`,
      '() => redis.echo("hello")',
      ["hello", "hello"],
      allow(redis),
    ],
  });
  const passes = async (...flags) => expect(await offbook(["run", ...flags])).toMatchObject({ code: 0, stderr: "" });
  await passes("--trials", "1");
  await passes("--trials", "8", "--workers", "1");
  await passes("--trials", "8", "--workers", "2");
  for (let count = 0; count < 3; count++) start(process.execPath, ["-e", "for (;;);"], folder);
  await passes("--trials", "4", "--workers", "1");
  expect(query("SELECT count(*) AS runs, count(DISTINCT digest) AS digests FROM runs GROUP BY scenario")).toEqual([
    { runs: 21, digests: 1 },
    { runs: 21, digests: 1 },
  ]);
});

test("a default import of a compiled CommonJS package is what it is under Node", async () => {
  const compiled = 'Object.defineProperty(exports, "__esModule", { value: true }); exports.default = () => "called";';
  const files = {
    "node_modules/compiled/index.js": compiled,
    "node_modules/plain/index.js": 'module.exports = Object.assign(() => "called", { ["na" + "med"]: 1 });',
    "cjs/package.json": "{}",
    "cjs/a.scenario.ts": fileOf(
      "cjs",
      'import f from "compiled"; import g, { named } from "plain";',
      "() => [f(), g(), named.toFixed()]",
    ),
    "esm/package.json": '{ "type": "module" }',
    "esm/a.scenario.ts": fileOf(
      "esm",
      'import f from "compiled"; import g from "plain";',
      "() => [f.default(), g(), '1']",
    ),
  };
  const { offbook, query } = project(files);
  expect(await offbook(["run"])).toMatchObject({ code: 0 });
  expect(query("SELECT output FROM tool_calls").map(({ output }) => output)).toEqual(
    Array(4).fill('["called","called","1"]'),
  );
});
