import { agent, app, call, run, scenario, script, scriptedModel, simulatedCaller, tool } from "offbook";
import OpenAI from "openai";
import { expect, test } from "vitest";
import { z } from "zod";
import { valuesAllowedBy } from "../../../simulators/faults/schema-values.ts";
import { does } from "../../support/conversation.ts";
import { provider } from "../../support/live.ts";
import { project } from "../../support/project.ts";
import { explore } from "./explore.ts";

const exploreChoices = (flow, runs = 300, settings = {}) => explore(flow, runs, settings, {});
const logging = (name) => does(({ state }) => void state.done.push(name));
const bank = (rest = {}, tools = {}) =>
  scenario({
    name: "bank",
    agent: agent({
      name: "bank",
      instructions: "",
      tools: { verify: logging("verify"), refund: logging("refund"), ...tools },
    }),
    state: () => ({ done: [] }),
    caller: script(["Refund A1001", "Thanks"]),
    model: scriptedModel({ bank: [call("verify"), call("refund"), "Refunded.", "Bye."] }, { latencyMs: 100 }),
    ...rest,
  });
const verifiesFirst = ({ state }) => state.done[0] !== "refund";

test.for([
  [{ answers: [{ call: "refund" }] }, "refund verify refund", "Refunded."],
  [{ skips: ["verify"] }, "refund", "Refunded."],
  [{ answers: [{ call: "refund" }, { call: "verify" }], skips: ["verify", "refund"] }, "refund verify", "Refunded."],
  [{ answers: "Hm.", skips: ["verify"] }, "", "Hm."],
])("after the departure %j, the script goes on", async ([departure, done, reply]) => {
  const { state, messages, reason } = await run(bank({ perturb: [{ model: "bank", ...departure }] }));
  expect([reason, state.done.join(" "), messages[1].text, messages[3].text]).toEqual([null, done, reply, "Bye."]);
});

test("skipping a call that the script no longer makes is an error", async () => {
  const { failures } = await run(bank({ perturb: [{ model: "bank", skips: ["renamed"] }] }));
  expect(failures).toMatchObject([{ code: "bench.not-perturbed" }]);
});

test("a rule that only the prompt kept is a finding, which replays", async () => {
  const flow = bank({ always: verifiesFirst });
  const { findings } = await exploreChoices(flow);
  expect(findings).toMatchObject([{ cause: expect.stringContaining("the model of bank"), repeatable: true }]);
  const { digest, summary } = findings[0].record;
  expect(await run(scenario({ ...flow, ...summary.perturbed }))).toMatchObject({ verdict: "fail", digest });
});

test("the app is not blamed for what the model says after another choice", async () => {
  const always = ({ state, messages }) =>
    state.done.includes("refund") || !messages.some(({ text }) => text === "Refunded.");
  expect((await exploreChoices(bank({ always }))).findings).toEqual([]);
});

test("the app is not blamed for the script's words that another choice left unsaid", async () => {
  const saysAfterRefund = (words) =>
    bank({
      always: ({ state, messages }) => !state.done.includes("refund") || messages.some(({ text }) => words.test(text)),
      perturb: [{ model: "bank", nth: 3, answers: "I see." }],
      caller: script(["Refund A1001"]),
      model: scriptedModel({ bank: [call("verify"), call("refund"), "Refunded."] }),
    });
  expect((await run(saysAfterRefund(/Refunded/))).verdict).toBe("pass");
  expect((await run(saysAfterRefund(/This call is recorded/))).verdict).toBe("fail");
});

test("a tool that crashes on arguments that its schema allows is a finding, and one that refuses them is not", async () => {
  const input = z.object({ orderId: z.string(), speed: z.enum(["slow", "fast"]).optional() });
  const causes = async (work) =>
    (await exploreChoices(bank({}, { ship: tool({ description: "Ship.", input, run: work }) }))).findings.map(
      ({ cause }) => cause,
    );
  expect(await causes(({ speed }) => speed.length)).toEqual([expect.stringContaining('ship({"orderId":"A1001"})')]);
  expect(await causes(({ speed }) => speed ?? Promise.reject(new Error("Which speed?")))).toEqual([]);
});

test("a run that leaves its tapes is carried on, with no provider", async () => {
  const { model, stop } = await provider(({ messages, tools }) => {
    if (!tools) return messages.length > 2 ? "###STOP###" : "Refund A1001";
    const results = messages.filter(({ role }) => role === "tool").length;
    return [{ calls: [["verify"]] }, { calls: [["refund"]] }][results] ?? "Refunded.";
  });
  const tapeDir = project().folder;
  const taped = bank({ model, caller: simulatedCaller({ goal: "Get a refund.", persona: "Calm.", model }) });
  expect((await run(taped, { tapes: "record", tapeDir })).reason).toBeNull();
  stop();
  expect(await exploreChoices(taped, 150, { tapeDir })).toMatchObject({
    findings: [],
    search: { notExplored: { runs: 0 } },
  });
  expect((await exploreChoices(scenario({ ...taped, always: verifiesFirst }), 150, { tapeDir })).findings).toHaveLength(
    1,
  );
});

test("an app's structured output takes each value of its schema, and never words", async () => {
  const schema = z.toJSONSchema(z.object({ route: z.enum(["sales", "legal"]) }));
  const routing = (desks) =>
    scenario({
      name: "routes",
      agent: app(() => async (content) => {
        const { choices } = await new OpenAI({ apiKey: "k", maxRetries: 0 }).chat.completions.create({
          model: "m",
          messages: [{ role: "user", content }],
          response_format: { type: "json_schema", json_schema: { name: "route", schema } },
        });
        return desks[JSON.parse(choices[0].message.content).route].trim();
      }),
      caller: script(["Hello"]),
      model: scriptedModel({ app: ['{"route":"sales"}'] }),
    });
  expect((await exploreChoices(routing({ sales: "Sales." }), 80)).findings).toMatchObject([
    { cause: 'the model of app answers {"route":"legal"} at its 1st request' },
  ]);
  expect((await exploreChoices(routing({ sales: "Sales.", legal: "Legal." }), 80)).findings).toEqual([]);
});

test("arguments reach each bound and option of a schema, and none breaks it", () => {
  const node = z.object({
    get next() {
      return node.optional();
    },
  });
  const input = z.object({
    count: z.int().min(2).max(9),
    price: z.number().positive(),
    tags: z.array(z.enum(["a", "b"])).max(2),
    note: z.string().min(2).nullable(),
    day: z.iso.date(),
    size: z.union([z.literal("any"), z.object({ cm: z.int() })]),
    node,
  });
  const values = valuesAllowedBy(z.toJSONSchema(input));
  for (const value of values) input.parse(value);
  const wanted = [
    { count: 2 },
    { count: 9 },
    { price: 0.01 },
    { tags: [] },
    { tags: ["b"] },
    { note: null },
    { size: { cm: -1 } },
  ];
  for (const part of wanted) expect(values).toContainEqual(expect.objectContaining(part));
});
