import { expect, test } from "vitest";
import { project } from "../../support/project.ts";

/** Eight scenarios. `model` and `variants` are source text. */
const suite = ({ variants = "undefined", model = 'scriptedModel({ desk: ["Hello"] }, options)' }) => ({
  "a.scenario.ts": `
    import { agent, scenario, script, scriptedModel } from "offbook";
    const desk = agent({ name: "desk", instructions: "Help the caller, and take as long over it as they need." });
    agent({ name: "spare", instructions: "" });
    const options = { latencyMs: Number(process.env.LATENCY ?? 400), like: "openai/gpt-4.1" };
    export default Array.from({ length: 8 }, (_, index) =>
      scenario({ name: "call " + index, agent: desk, caller: script(["Hi"]), model: ${model}, variants: ${variants},
        expect: { says: "Hello" } }));`,
});

const TERSE = '{ long: {}, terse: { instructions: { desk: "Be brief." } } }';

async function compare(files, ...args) {
  const { offbook } = project(files);
  const ran = await offbook(["run", "--in-process"]);
  const [text, json] = await Promise.all([offbook(["compare", ...args]), offbook(["compare", "--json", ...args])]);
  const comparisons = json.code === 0 ? JSON.parse(json.stdout).comparisons : [];
  return { ran, ...text, comparisons, of: Object.fromEntries(comparisons.map((one) => [one.metric, one])) };
}

test("a prompt that makes the model fail is worse, and the summary has a line for each variant", async () => {
  const model = 'scriptedModel((request) => request.instructions.includes("brief") ? "What?" : "Hello", options)';
  const { ran, code, stdout, of } = await compare(suite({ model, variants: TERSE }));
  expect(ran.stdout).toMatch(/Variants long +8 of 8 passed.*400 ms a turn.*\n +terse +0 of 8 passed, 8 failed/);
  expect(of.pass).toMatchObject({
    baseline: "long",
    variant: "terse",
    difference: -1,
    interval: [-1, -1],
    p: 2 / 256,
    verdict: "worse",
  });
  expect(stdout).toMatch(/pass +8 +100% \(67.6% to 100%\) +0% \(0% to 32.4%\) +-100 pts .* worse/);
  expect(stdout).not.toContain("fixed script");
  expect(code).toBe(0);
});

test("under a fixed script a prompt can only change tokens and cost, and compare says so", async () => {
  const { stdout, of } = await compare(suite({ variants: TERSE }), "--margin", "50%");
  expect(stdout).toContain("The prompt could not have changed behaviour there, only tokens and cost.");
  const verdicts = ["pass", "latency", "tokens", "cost"].map((metric) => of[metric].verdict);
  expect(verdicts).toEqual(["inconclusive", "inconclusive", "better", "better"]);
});

test("instructions for an agent that no run met are an error, and never a tie", async () => {
  const { ran, stdout, comparisons } = await compare(suite({ variants: TERSE.replace("desk", "spare") }));
  const fault =
    'The variant terse has instructions or a model for "spare", but no agent of that name asked a model in any run.';
  expect(ran).toMatchObject({ code: 2, stdout: expect.stringContaining(`${fault} Those that did: desk.`) });
  expect(stdout).toContain(fault);
  expect(new Set(comparisons.map(({ verdict }) => verdict))).toEqual(new Set(["inconclusive"]));
});

test("--baseline chooses the variant that the others are set against", async () => {
  const { of } = await compare(suite({ variants: TERSE }), "--baseline", "terse");
  expect(of.tokens).toMatchObject({ baseline: "terse", variant: "long", verdict: "worse" });
});

test("a variant's name stays text", async () => {
  const { ran, stdout } = await compare(suite({ variants: '{ a: {}, "\\u001b[2J\\nb": {} }' }));
  for (const output of [ran.stdout, stdout]) {
    expect(output).toContain("\\u001b[2J b");
    expect(output).not.toContain("\u001b");
  }
});

test("two batches are compared scenario by scenario, and mistakes are named", async () => {
  const { offbook } = project(suite({}));
  await offbook(["run", "--in-process"]);
  await offbook(["run", "--in-process"], { LATENCY: "700" });
  for (const args of ["1 2", "--batch 1 --batch 2"]) {
    const { comparisons } = JSON.parse((await offbook(["compare", "--json", ...args.split(" ")])).stdout);
    expect(comparisons).toContainEqual(
      expect.objectContaining({ baseline: "batch 1", variant: "batch 2", difference: 300, verdict: "worse" }),
    );
  }
  const mistakes = {
    "2": "No scenario of batch 2 ran under two variants",
    "1 3": "has no batch 3",
    "1 2 2": "Give one batch or two",
    "--baseline nope": "has no variant nope",
    "--margin 5": "such as 10% or 0.1",
  };
  for (const [args, message] of Object.entries(mistakes)) {
    const refusal = { code: 2, stderr: expect.stringContaining(message) };
    expect(await offbook(["compare", ...args.split(" ")])).toMatchObject(refusal);
  }
});
