import { existsSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { project } from "../../support/project.ts";

const FILE = "offbook.baseline.json";

/** The environment stands in for changes to the code. */
const SUITE = `
  import { agent, call, scenario, script, scriptedModel, tool } from "offbook";
  const { NAMES = "pays", TO = "billing", LATENCY = 400, WORDS = 1, LIKE, CALLER, VARIANTS } = process.env;
  const next = agent({ name: TO, instructions: "Help. ".repeat(Number(WORDS)) });
  const desk = agent({ name: "desk", instructions: "", tools: { go: tool({ description: "", run: (_, ctx) => ctx.handoff(next) }) } });
  export default NAMES.split(",").map((name) => scenario({
    name,
    agent: desk,
    caller: CALLER ? { call() { throw new Error("broken"); } } : script(["Hi"]),
    model: scriptedModel({ desk: [call("go")], [TO]: ["Hello"] }, { latencyMs: Number(LATENCY), like: LIKE || undefined }),
    variants: VARIANTS && { a: {}, b: {} },
  }));`;

async function gated(env = {}) {
  const made = project({ "a.scenario.ts": SUITE });
  expect((await made.offbook(["run", "--in-process", "--update-baseline"], env)).code).toBe(0);
  const check = (changed, ...args) =>
    made.offbook(["run", "--in-process", "--baseline", ...args], { ...env, ...changed });
  return { ...made, check, read: () => readFileSync(join(made.folder, FILE), "utf8") };
}

const failing = (text) => ({ code: 1, stdout: expect.stringContaining(text) });
const refusal = (text) => ({ code: 2, stderr: expect.stringContaining(text) });

test("the baseline is small, and the same bytes each time", async () => {
  const { read, check } = await gated({ NAMES: "b,a" });
  const first = read();
  expect(JSON.parse(first)).toMatchObject({
    offbookBaseline: 2,
    scenarios: [
      {
        scenario: "a",
        verdict: "pass",
        flows: [["desk", "billing"]],
        toolCalls: ["desk.go"],
        latencyMs: 800,
        calls: 2,
      },
      {},
    ],
  });
  expect(await check({})).toMatchObject({ code: 0, stdout: expect.stringContaining("no change") });
  await check({ NAMES: "a,b" }, "--update-baseline");
  expect(read()).toBe(first);
});

test("a changed flow fails and is shown, until it is accepted", async () => {
  const { check } = await gated();
  expect(await check({ TO: "sales" })).toMatchObject(
    failing(`CHANGED  pays
  The flow differs at transition 2.
    baseline  desk, billing
    now       desk, sales`),
  );
  expect(JSON.parse((await check({ TO: "sales" }, "--json")).stdout).changes).toMatchObject([{ kind: "flow" }]);
  expect((await check({ TO: "sales" }, "--update-baseline")).code).toBe(0);
  expect((await check({ TO: "sales" })).code).toBe(0);
});

test("latency may fall, or rise as far as its limit", async () => {
  const { check } = await gated();
  expect((await check({ LATENCY: "100" })).code).toBe(0);
  expect((await check({ LATENCY: "440" })).code).toBe(0);
  expect(await check({ LATENCY: "460" })).toMatchObject(failing("Latency rose by 15%, past the limit of 10%"));
  expect((await check({ LATENCY: "460" }, "--max-latency-rise", "20%")).code).toBe(0);
});

test("cost has its own limit, one that is no longer known fails, and with no price tokens count", async () => {
  const { check } = await gated({ LIKE: "openai/gpt-4.1" });
  expect(await check({ WORDS: "50" }, "--max-latency-rise", "900%")).toMatchObject(failing("Cost rose by"));
  expect((await check({ WORDS: "50" }, "--max-cost-rise", "900%")).code).toBe(0);
  expect(await check({ LIKE: "" })).toMatchObject(failing("Cost is no longer known"));
  expect(await (await gated({ LIKE: "our/own" })).check({ WORDS: "50" })).toMatchObject(failing("Token use rose"));
});

test("a scenario that is missing on either side fails", async () => {
  const { check } = await gated({ NAMES: "a,b" });
  expect(await check({ NAMES: "a" })).toMatchObject(failing("CHANGED  b\n  It is in the baseline, but did not run."));
  expect(await check({ NAMES: "a,b,c" })).toMatchObject(failing("CHANGED  c\n  It is not in the baseline."));
});

test("with --variant, the other variants are neither missed nor overwritten", async () => {
  const { check, read } = await gated({ VARIANTS: "1" });
  expect((await check({}, "--variant", "b")).code).toBe(0);
  await check({ LATENCY: "500" }, "--variant", "b", "--update-baseline");
  expect(JSON.parse(read()).scenarios.map(({ latencyMs }) => latencyMs)).toEqual([800, 1000]);
});

test("one turn that slows down fails, though the mean hardly moves", async () => {
  const { offbook } = project({
    "a.scenario.ts": `
      import { agent, call, scenario, script, scriptedModel, tool } from "offbook";
      const look = tool({ description: "", run: () => new Promise((done) => setTimeout(done, Number(process.env.WAIT))) });
      export default scenario({
        name: "long", agent: agent({ name: "desk", instructions: "", tools: { look } }), caller: script(Array(40).fill("Hi")),
        model: scriptedModel({ desk: [call("look"), ...Array(40).fill("Hello")] }, { latencyMs: 500 }),
      });`,
  });
  await offbook(["run", "--in-process", "--update-baseline"], { WAIT: "0" });
  expect(await offbook(["run", "--in-process", "--baseline"], { WAIT: "1500" })).toMatchObject(
    failing("slowest turn's latency rose by"),
  );
});

test("a run of some files neither misses nor overwrites the others, unless they are skipped or gone", async () => {
  const { check, offbook, write, read, folder } = await gated();
  write("more/b.scenario.ts", SUITE.replace('"pays"', '"moves"'));
  await check({}, "--update-baseline");
  const whole = read();
  const gate = (path) => offbook(["run", "--in-process", path, "--baseline"]);
  expect(await gate("a.scenario.ts")).toMatchObject({ code: 0, stdout: expect.stringContaining("Not run  1 ") });
  await offbook(["run", "--in-process", "more", "--update-baseline"]);
  expect(read()).toBe(whole);
  write("more/b.scenario.ts", 'import { skipFile } from "offbook"; skipFile("No data.");');
  expect(await gate(".")).toMatchObject(failing("but did not run"));
  rmSync(join(folder, "more"), { recursive: true });
  expect(await gate("a.scenario.ts")).toMatchObject(failing("but did not run"));
});

test("the config's baseline is the one that a bare flag means, and a shard can do without it", async () => {
  const { offbook, folder } = project({
    "a.scenario.ts": SUITE,
    "offbook.config.json": '{ "baseline": "ours.json", "maxCostRise": "5%" }',
  });
  await offbook(["run", "--in-process", "--baseline", "--update-baseline"]);
  expect([FILE, "ours.json"].map((name) => existsSync(join(folder, name)))).toEqual([false, true]);
  expect(await offbook(["run", "--in-process", "--shard", "1/2"])).toMatchObject(refusal("--no-baseline"));
  expect((await offbook(["run", "--in-process", "--shard", "1/2", "--no-baseline"])).code).toBe(0);
});

test("shards are gated once they are merged", async () => {
  const { offbook, check } = await gated({ NAMES: "a,b" });
  const slower = { NAMES: "a,b", LATENCY: "500" };
  await Promise.all(
    [1, 2].map((index) => offbook(["run", "--in-process", "--shard", `${index}/2`, "--db", `${index}.db`], slower)),
  );
  await offbook(["merge", "--db", "all.db", "1.db", "2.db"]);
  expect(await check({}, "--db", "all.db", "--resume")).toMatchObject(failing("2 changes"));
});

test("errors are never written into a baseline", async () => {
  const { check, read } = await gated();
  const before = read();
  expect(await check({ CALLER: "1" }, "--update-baseline")).toMatchObject(failing("was not written"));
  expect(read()).toBe(before);
});

test("a baseline that an editor saved with a byte order mark and CRLF reads the same", async () => {
  const { check, read, write } = await gated();
  write(FILE, `\ufeff${read().replaceAll("\n", "\r\n")}`);
  expect((await check({})).code).toBe(0);
});

test("a file that is not a usable baseline is refused before any run, and is not overwritten", async () => {
  const { offbook, write, folder } = project({ "a.scenario.ts": SUITE });
  expect(await offbook(["run", "--in-process", "--baseline"])).toMatchObject(
    refusal(`There is no baseline at ${FILE}`),
  );
  expect(await offbook(["run", "--in-process", "--update-baseline", "--shard", "1/2"])).toMatchObject(
    refusal("--shard"),
  );
  const files = {
    '{ "name": "my-package" }': "is not an Offbook baseline",
    "<<<<<<< HEAD": "Cannot read the baseline",
    '{ "offbookBaseline": 3 }': "Upgrade Offbook",
    '{ "offbookBaseline": 1, "scenarios": [{ "scenario": "a" }] }': "at scenarios.0.variant",
  };
  for (const [text, message] of Object.entries(files)) {
    write("other.json", text);
    expect(await offbook(["run", "--in-process", "--baseline", "other.json", "--update-baseline"])).toMatchObject(
      refusal(message),
    );
    expect(readFileSync(join(folder, "other.json"), "utf8")).toBe(text);
  }
  expect(existsSync(join(folder, ".offbook"))).toBe(false);
});

test("a section that `run` does not gate on outlives an update", async () => {
  const { check, read, write } = await gated();
  write(FILE, JSON.stringify({ ...JSON.parse(read()), later: ["kept"] }));
  expect((await check({ LATENCY: "500" }, "--update-baseline")).code).toBe(0);
  expect(JSON.parse(read())).toMatchObject({ later: ["kept"], scenarios: [{ latencyMs: 1000 }] });
});
