import { agent, call, modelCallsOf, run, scenario, script, scriptedModel, task, tool } from "offbook";
import { expect, test } from "vitest";
import { z } from "zod";
import { dialogue, does } from "../../support/conversation.ts";
import { project } from "../../support/project.ts";

const form = task({
  name: "form",
  instructions: "Fill it in.",
  result: z.string(),
  onEnter: (ctx) => ctx.reply("Ask."),
});
const desk = agent({ name: "desk", instructions: "Help.", tools: { start: does((ctx) => ctx.delegate(form)) } });
const latencyMs = { minMs: 100, maxMs: 900 };

const varied = scenario({
  name: "varied",
  agent: desk,
  state: () => ({ drawn: Math.random() }),
  caller: script(["Hi"]),
  model: scriptedModel({ desk: [call("start")], form: ["Your name?"] }, { latencyMs }),
  instructions: { desk: "Help, please." },
  variants: {
    first: {},
    worded: { instructions: { form: "Be quick." } },
    remodelled: { model: scriptedModel({ desk: ["No form today."] }) },
    rebuilt: { agent: agent({ name: "form", instructions: "" }), model: scriptedModel({ form: ["Straight to me."] }) },
  },
});

const told = (result) => modelCallsOf(result.events).map(({ instructions }) => instructions);

test("a variant's instructions reach a task, add to the scenario's, and keep a reply's directive", async () => {
  expect(told(await run(varied))).toEqual(["Help, please.", "Fill it in.\n\nAsk."]);
  expect(told(await run(varied, { variant: "worded" }))).toEqual(["Help, please.", "Be quick.\n\nAsk."]);
});

test("a variant can replace the model, or the whole graph", async () => {
  expect(dialogue(await run(varied, { variant: "remodelled" }))).toEqual(["caller: Hi", "desk: No form today."]);
  expect(dialogue(await run(varied, { variant: "rebuilt" }))).toEqual(["caller: Hi", "form: Straight to me."]);
});

test("variants of one trial meet the same random draws, and trials do not", async () => {
  const draws = async (variant, trial) => {
    const { state, turns } = await run(varied, { variant, trial });
    return [state.drawn, turns[0].latencyMs];
  };
  expect(await draws("worded", 1)).toEqual(await draws("first", 1));
  expect(await draws("worded", 2)).not.toEqual(await draws("first", 1));
});

test("an unknown variant, or an unknown key in one, is refused", async () => {
  await expect(run(varied, { variant: "nope" })).rejects.toThrow("It has: first, worded, remodelled, rebuilt");
  expect(() => scenario({ ...varied, variants: { a: { prompt: "x" } } })).toThrow(/variants\.a.*prompt/);
});

test("instructions for a misspelt agent are refused", async () => {
  const misspelt = scenario({ ...varied, variants: { a: {}, b: { instructions: { dsek: "Be brief." } } } });
  await expect(run(misspelt, { variant: "b" })).rejects.toThrow(/names the agent "dsek".*Did you mean "desk"/);
});

test("a variant whose model is undefined is refused, and not run as the baseline", async () => {
  const lacking = scenario({ ...varied, variants: { a: { model: undefined } } });
  await expect(run(lacking)).rejects.toThrow("has undefined for its model");
});

test("variants that a suite shares may name an agent that only some of its scenarios meet", async () => {
  const entry = (name) => `
- name: ${name}
  agent: ./agents.ts#${name}
  caller: [Hi]
  model: { ${name}: [Hello] }
  variants: { old: , new: { instructions: { billing: Be brief. } } }`;
  const { offbook, query } = project({
    "agents.ts": `import { agent } from "offbook";
      export const [desk, billing] = ["desk", "billing"].map((name) => agent({ name, instructions: "" }));`,
    "a.scenario.yaml": entry("desk") + entry("billing"),
  });
  expect((await offbook(["run", "--in-process", "--variant", "new"])).code).toBe(0);
  expect(query("SELECT variant FROM runs")).toEqual([{ variant: "new" }, { variant: "new" }]);
});

test("two scripts that stand for two models are never called equivalent in behaviour", async () => {
  const { offbook } = project({
    "a.scenario.ts": `
      import { agent, scenario, script, scriptedModel } from "offbook";
      const like = (name) => ({ model: scriptedModel({ desk: ["Hello"] }, { like: name, latencyMs: 300 }) });
      export default Array.from({ length: 80 }, (_, index) => scenario({
        name: "greets " + index, agent: agent({ name: "desk", instructions: "" }), caller: script(["Hi"]), ...like(undefined),
        variants: { large: like("openai/gpt-4.1"), small: like("openai/gpt-4.1-mini") },
      }));`,
  });
  await offbook(["run", "--in-process"]);
  const { comparisons } = JSON.parse((await offbook(["compare", "--json"])).stdout);
  expect(Object.fromEntries(comparisons.map(({ metric, verdict }) => [metric, verdict]))).toMatchObject({
    pass: "inconclusive",
    latency: "inconclusive",
    cost: "better",
  });
});

test("a variant's stand-ins join the scenario's, so that no real tool is uncovered", async () => {
  const real = tool({ description: "", run: () => "real" });
  const result = await run(
    scenario({
      name: "two tools",
      agent: agent({ name: "clerk", instructions: "", tools: { look: real, refund: real } }),
      caller: script(["Hi"]),
      model: scriptedModel({ clerk: [[call("look"), call("refund")], "Done."] }),
      tools: { refund: () => "pretended" },
      variants: { slow: { tools: { look: () => "late" } } },
    }),
  );
  expect(result.toolCalls.map(({ output }) => output)).toEqual(["late", "pretended"]);
});
