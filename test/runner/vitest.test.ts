import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, readdirSync, symlinkSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { project, ROOT } from "../support/project.ts";

const VITEST = join(ROOT, "node_modules/vitest/vitest.mjs");
const ENV = Object.fromEntries(Object.entries(process.env).filter(([name]) => !name.startsWith("VITEST")));

const HEAD = `
import { agent, call, liveModel, scenario, script, scriptedModel, start, tool } from "offbook";
import { testScenario } from "offbook/vitest";
const greets = (name, rest) => scenario({
  name, agent: agent({ name: "a", instructions: "Greet." }), caller: script(["Hi"]), model: scriptedModel({ a: ["Hello."] }), ...rest,
});
`;

/** A project that has Offbook and Vitest installed. */
function installed(tests, files = {}) {
  const sources = Object.entries(tests).map(([name, body]) => [name, HEAD + body]);
  // Vitest would transform a linked package as source, which an installed one is not.
  const config = "export default { cacheDir: '.cache', test: { server: { deps: { external: [/\\/dist\\//] } } } };";
  const made = project({
    "package.json": '{ "type": "module" }',
    "vitest.config.js": config,
    ...Object.fromEntries(sources),
    ...files,
  });
  mkdirSync(join(made.folder, "node_modules"));
  symlinkSync(ROOT, join(made.folder, "node_modules/offbook"));
  symlinkSync(join(ROOT, "node_modules/vitest"), join(made.folder, "node_modules/vitest"));
  const node = (args, env) =>
    new Promise((resolve) => {
      const options = { cwd: made.folder, env: { ...ENV, NO_COLOR: "1", ...env } };
      execFile(process.execPath, args, options, (error, stdout, stderr) =>
        resolve({ code: error?.code ?? 0, output: stdout + stderr }),
      );
    });
  return { ...made, node, vitest: (args = [], env = {}) => node([VITEST, "run", ...args], env) };
}

test.each(["forks", "threads"])("the %s of one Vitest run share one batch", async (pool) => {
  const variants = "{ variants: { plain: {}, brief: { instructions: { a: 'Be brief.' } } } }";
  const tests = [1, 2, 3, 4].map((n) => [
    `${n}.test.ts`,
    `testScenario(greets("s${n}", ${variants}), { trials: 40 });`,
  ]);
  const { vitest, query } = installed(Object.fromEntries(tests));
  expect(await vitest([`--pool=${pool}`, "--maxWorkers=4"])).toMatchObject({ code: 0 });
  expect(await vitest([`--pool=${pool}`, "-t", "s2 .brief"])).toMatchObject({ code: 0 });
  expect(query("SELECT batch, count(*) AS runs, count(DISTINCT file) AS files FROM runs GROUP BY 1")).toEqual([
    { batch: 1, runs: 320, files: 4 },
    { batch: 2, runs: 40, files: 1 },
  ]);
});

test("a failure reads as on the command line, and show and replay take it up", async () => {
  const { vitest, offbook, write } = installed(
    {
      "a.test.ts": `
        import { vi } from "vitest";
        import { words } from "./words.ts";
        vi.mock("./words.ts", async (original) => ({ words: "Mocked " + (await original()).words }));
        testScenario(greets("says (good)bye", { model: scriptedModel(() => words), expect: { says: "Goodbye" } }), { seed: 7 });`,
    },
    { "words.ts": 'export const words = "hello";', "offbook.config.json": '{ "db": "results.db" }' },
  );
  const { code, output } = await vitest();
  expect(code).toBe(1);
  expect(output).toMatch(/FAIL {2}says \(good\)bye {3}a\.test\.ts[\s\S]*a +Mocked hello[\s\S]*offbook replay 1/);
  expect(output).toMatch(/❯ a\.test\.ts:\d+/);
  expect((await offbook(["show"])).stdout).toContain("Mocked hello");
  const replay = async () => JSON.parse((await offbook(["replay", "1", "--json"])).stdout);
  expect(await replay()).toMatchObject({ identical: true, verdict: "fail" });
  write("words.ts", 'export const words = "goodbye";');
  expect(await replay()).toMatchObject({ identical: false, verdict: "pass" });
  write("a.test.ts", "");
  expect(await offbook(["replay", "1"])).toMatchObject({ code: 2, stderr: expect.stringContaining("did not run") });
});

test("a retry stays in its batch, so that the report still has the failure", async () => {
  const { vitest, query } = installed({
    "a.test.ts":
      'testScenario([greets("wrong", { expect: { says: "Bye" } }), greets("also", { check: () => false })]);',
  });
  expect(await vitest(["--retry=2"])).toMatchObject({ code: 1 });
  expect(query("SELECT batch, scenario FROM runs ORDER BY id")).toEqual([
    { batch: 1, scenario: "wrong" },
    { batch: 1, scenario: "also" },
  ]);
});

test("a floor decides on the trials but never excuses `always`, and two scenarios cannot share a name", async () => {
  const coin = "check: (run, { trial }) => trial % 2 === 0";
  const { vitest } = installed({
    "a.test.ts": `
      testScenario([greets("low", { minPassRate: 0.5, ${coin} }), greets("high", { minPassRate: 0.6, ${coin} })], { trials: 10 });
      testScenario(greets("strict", { minPassRate: 0.1, ${coin}, always: (run, { trial }) => trial !== 9 }), { trials: 10 });
      testScenario(greets("exits", { check() { try { process.exit(0); } catch {} } }));
      testScenario([greets("twin"), greets("twin"), greets("cousin")]);`,
    "b.test.ts": 'testScenario(greets("cousin"));',
  });
  const { output } = await vitest();
  expect(output).toContain("5 failed | 3 passed");
  expect(output).toContain("and the floor is 10%, but 1 broke `always`");
  expect(output).toContain("process.exit(0) was called.");
  expect(output).toContain("5 of 10 trials passed, and the floor is 60%.");
  expect(output).toContain('Two scenarios are named "twin"');
  expect(output).toContain('Two scenarios are named "cousin"');
});

test.each(["forks", "threads"])("in %s, time stands still for a lazy import in a tool", async (pool) => {
  const body = `
    const load = async () => {
      const late = new Promise((resolve) => setTimeout(resolve, 1000, "too late"));
      return Promise.race([import("./lazy.ts").then(({ value }) => value), late]);
    };
    const lazy = greets("lazy", {
      agent: agent({ name: "a", instructions: "", tools: { load: tool({ description: "", run: load }) } }),
      model: scriptedModel({ a: [call("load"), "Done."] }),
      expect: { calls: { name: "load", output: 42 } },
    });
    testScenario(lazy, { db: false, trials: 3 });`;
  const files = { "lazy.ts": 'export { value } from "./deep.ts";', "deep.ts": "export const value: number = 42;" };
  const { vitest, folder } = installed({ "a.test.ts": body }, files);
  expect(await vitest([`--pool=${pool}`])).toMatchObject({ code: 0 });
  expect(existsSync(join(folder, ".offbook"))).toBe(false);
});

test("tapes are kept beside the test file", async () => {
  const chunk = { choices: [{ index: 0, delta: { content: "Hello." }, finish_reason: "stop" }] };
  const server = createServer((_, response) => response.end(`data: ${JSON.stringify(chunk)}\n\ndata: [DONE]\n\n`));
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close());
  const model = `liveModel({ baseURL: "http://127.0.0.1:${server.address().port}/v1", model: "m" })`;
  const { vitest, folder } = installed({ "deep/a.test.ts": `testScenario(greets("live", { model: ${model} }));` });
  expect(await vitest()).toMatchObject({ code: 1, output: expect.stringContaining("OFFBOOK_TAPES=record") });
  expect(await vitest([], { OFFBOOK_TAPES: "record" })).toMatchObject({ code: 0 });
  server.close();
  expect(readdirSync(join(folder, "deep/__tapes__"))).toHaveLength(1);
  expect(await vitest()).toMatchObject({ code: 0 });
});

test("in watch mode, a change to the agent runs the test again, in a new batch", async () => {
  const body =
    'import { words } from "./words.ts"; testScenario(greets("s", { model: scriptedModel(() => words), expect: { says: "one" } }));';
  const { folder, write, query } = installed({ "a.test.ts": body }, { "words.ts": 'export const words = "one";' });
  const child = spawn(process.execPath, [VITEST, "--watch"], { cwd: folder, env: ENV });
  onTestFinished(() => child.kill() && once(child, "exit"));
  let output = "";
  child.stdout.on("data", (data) => {
    output += data;
  });
  await vi.waitFor(() => expect(output).toContain("Waiting for file changes"), 60_000);
  write("words.ts", 'export const words = "two";');
  const expected = [
    { batch: 1, verdict: "pass" },
    { batch: 2, verdict: "fail" },
  ];
  await vi.waitFor(() => expect(query("SELECT batch, verdict FROM runs")).toEqual(expected), 60_000);
});

test('importing "offbook" loads no framework, and no Vitest', async () => {
  const hooks = `export const resolve = (id, context, next) => {
    if (/^(@livekit|@openai|vitest)/.test(id)) throw new Error("Loaded " + id);
    return next(id, context);
  };`;
  const main =
    'import { register } from "node:module"; register("./hooks.js", import.meta.url); await import(process.argv[2]);';
  const { node } = installed({}, { "hooks.js": hooks, "main.js": main });
  expect(await node(["main.js", "offbook"])).toEqual({ code: 0, output: "" });
  expect((await node(["main.js", "offbook/openai-agents"])).output).toContain("Loaded @openai/agents");
});

test("a batch of an earlier Vitest process with the same id is not joined", async () => {
  const reuseId = `
    import Database from ${JSON.stringify(join(ROOT, "node_modules/better-sqlite3/lib/index.js"))};
    export default () => void new Database(".offbook/runs.db")
      .exec("UPDATE batches SET options = replace(options, CAST(options ->> '$.vitest.process' AS INTEGER), " + process.pid + ")").close();`;
  const { vitest, query, write } = installed({ "a.test.ts": 'testScenario(greets("one"));' }, { "setup.js": reuseId });
  await vitest();
  write("a.test.ts", `${HEAD} testScenario(greets("two"));`);
  write(
    "vitest.config.js",
    "export default { test: { globalSetup: 'setup.js', server: { deps: { external: [/dist/] } } } };",
  );
  expect(await vitest()).toMatchObject({ code: 0 });
  const batches = query("SELECT DISTINCT id, CAST(options ->> '$.vitest.process' AS INTEGER) AS pid FROM batches");
  expect(batches).toEqual([1, 2].map((id) => ({ id, pid: batches[0].pid })));
});

const OPEN_CALL = `const open = (name, rest) => start({ ...greets(name, rest), caller: undefined });
const unmet = { expect: { says: "Bye" } };`;

test("under Vitest, a call whose failure nobody reads fails its test, and an assertion is reported as itself", async () => {
  const { vitest } = installed({
    "a.test.ts": `import { expect, test } from "vitest";
      ${OPEN_CALL}
      test("unread", async () => { const call = await open("unread", unmet); await call.say("Hi"); await call.end(); });
      test("disposed", async () => { await using call = await open("disposed", unmet); await call.say("Hi"); });
      test("asserts", async () => { await using call = await open("asserts", unmet); expect(1).toBe(2); });
      test("read", async () => { expect((await (await open("read", unmet)).end()).verdict).toBe("fail"); });
      test("left open", async () => { await open("left open"); });`,
    "b.test.js": `import { afterAll, beforeAll, test } from "vitest";
      ${OPEN_CALL}
      let shared;
      beforeAll(async () => { shared = await open("in hooks", unmet); });
      afterAll(() => shared.end());
      test("says", async () => { await shared.say("Hi"); await open("never ended", unmet); });`,
  });
  const { code, output } = await vitest(["--maxWorkers=1"]);
  expect([code, output]).toEqual([1, expect.stringMatching(/3 failed \| 3 passed/)]);
  for (const name of ["unread", "disposed", "in hooks"])
    expect(output).toMatch(new RegExp(`FAIL  ${name}\\n\\n  The agents never said it`));
  expect(output).toMatch(/never ended\n\n {2}The call was never ended, so its expect was not checked/);
  expect(output).toMatch(/Test Files {2}2 failed/);
  expect(output).toMatch(/AssertionError: expected 1 to be 2/);
  expect(output).not.toMatch(/FAIL {2}asserts|Suppressed/);
});

test("under node:test, an open call lets the process end, and an unread failure fails it", async () => {
  const command = JSON.stringify([process.execPath, join(ROOT, "test/support/agent-server.mjs")]);
  const head = `${HEAD.replace(/.*offbook\/vitest.*/, 'import { test } from "node:test"; import { httpAgent } from "offbook";')}${OPEN_CALL}`;
  const { node } = installed(
    {},
    {
      "open.js": `${head}
      test("left open", async () => {
        const call = await open("server", { agent: httpAgent({ command: ${command} }), model: scriptedModel({ app: ["Hello."] }) });
        (await call.say("asks")).expect({ says: "Hello." });
      });`,
      "unread.js": `${head} test("unread", async () => { await (await open("unread", unmet)).end(); });`,
    },
  );
  const [open, unread] = await Promise.all([node(["open.js"]), node(["unread.js"])]);
  expect([open, unread]).toMatchObject([
    { code: 0 },
    { code: 1, output: expect.stringContaining("never read the result") },
  ]);
});
