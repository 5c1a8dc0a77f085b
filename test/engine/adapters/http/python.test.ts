import { join } from "node:path";
import { call, httpAgent, run, scenario, script, scriptedModel } from "offbook";
import { expect, test } from "vitest";
import { dialogue } from "../../../support/conversation.ts";
import { needs } from "../../../support/needs.ts";
import { ROOT } from "../../../support/project.ts";

const TURNS = ["Where is P7?", "Is there duty to pay?", "It never came", "Thanks"];
const STACK = ["tracker", "tracker > customs", "tracker", "claims"];
const STEPS = {
  tracker: [
    call("find_parcel", { id: "P7" }),
    "It was delivered.",
    call("ask_customs", { input: "What is Norway's duty?" }),
    "The duty is 12%.",
    call("transfer_to_claims"),
  ],
  customs: [call("look_up_duty", { country: "NO" }), "Twelve percent."],
  claims: [call("open_claim", { id: "P7" }), "I opened a claim.", "Goodbye."],
};

function serverOptions(context, env = {}) {
  const python = needs(context, "Python with openai-agents: set AGENTS_PYTHON", process.env.AGENTS_PYTHON);
  return {
    command: [python, "-B", "-m", "uvicorn", "openai_agents_app:app", "--port", "$PORT"],
    cwd: join(ROOT, "test/fixtures/apps/python"),
    url: "/turn",
    env,
  };
}

const talk = (options, turns, rest, runOptions) =>
  run(scenario({ name: "python", agent: httpAgent(options), caller: script(turns), ...rest }), runOptions);

test("the Python OpenAI Agents SDK has the stacks and calls of the TypeScript apps, and repeats exactly", async (context) => {
  const model = scriptedModel(STEPS, { latencyMs: 100 });
  const once = () => talk(serverOptions(context), TURNS, { model, expect: { stack: STACK } });
  const result = await once();
  expect(result.failures).toEqual([]);
  expect(result.transitions.map(({ cause }) => cause)).toEqual([
    "call began",
    "tool ask_customs",
    "answer",
    "tool transfer_to_claims",
    "hang-up",
  ]);
  expect(result.toolCalls).toMatchObject([
    { agent: "tracker", name: "find_parcel", input: { id: "P7" }, output: { status: "delivered" } },
    { agent: "tracker", name: "ask_customs", output: "Twelve percent.", durationMs: 200 },
    { agent: "customs", name: "look_up_duty", input: { country: "NO" }, output: { percent: 12 } },
    { agent: "tracker", name: "transfer_to_claims" },
    { agent: "claims", name: "open_claim", input: { id: "P7" }, output: { claim: "C-P7" } },
  ]);
  expect(dialogue(result).filter((line) => !line.startsWith("caller"))).toEqual([
    "tracker: It was delivered.",
    "tracker: The duty is 12%.",
    "claims: I opened a claim.",
    "claims: Goodbye.",
  ]);
  expect((await once()).digest).toBe(result.digest);
});

test("its parallel sub-agents overlap and stay apart, and a tool's bug is told from its refusal", async (context) => {
  const ask = (input) => call("ask_customs", { input });
  const find = (id) => call("find_parcel", { id });
  const steps = {
    tracker: [[ask("Norway?"), ask("Chile?"), find("P9"), find("X1")], "Done."],
    customs: ["Six.", "Twelve."],
  };
  const result = await talk(serverOptions(context), ["Duty?"], { model: scriptedModel(steps, { latencyMs: 100 }) });
  expect(result.turns[0].latencyMs).toBe(300);
  expect(result.toolCalls.map(({ output, error }) => output ?? { error })).toEqual([
    "Twelve.",
    "Six.",
    { error: expect.stringMatching(/^TypeError: cannot unpack/) },
    { error: "ValueError: X1 is not a parcel id." },
  ]);
  expect(result.failures.map(({ code }) => code)).toEqual(["agent.tool-bug"]);
  expect(result.transitions.filter(({ kind }) => kind === "spawn")).toHaveLength(2);
});
