import { inference, llm, voice } from "@livekit/agents";
import { call, faultyModel, run, scenario, script, scriptedModel, session } from "offbook";
import { livekit } from "offbook/livekit";
import { expect, test } from "vitest";
import { appProvider } from "../../../support/app-provider.ts";
import { dialogue } from "../../../support/conversation.ts";
import { agentOf, does, talkTo } from "./agents.ts";

const GPT = "openai/gpt-4.1";
const eventsOf = ({ events }, type) => events.filter((event) => event.type === type);
const modelsAsked = (result) => eventsOf(result, "model_response").map(({ usage, error }) => error ?? usage.model);

async function askPrivately(text) {
  const chatCtx = llm.ChatContext.empty();
  chatCtx.addMessage({ role: "system", content: "Summarise." });
  chatCtx.addMessage({ role: "user", content: text });
  let answer = "";
  for await (const { delta } of new inference.LLM({ model: "openai/gpt-4.1-nano" }).chat({ chatCtx }))
    answer += delta?.content ?? "";
  return answer;
}

test("the app's own requests are answered and priced, and a variant changes only the agent's replies", async () => {
  const result = await talkTo(
    {
      onEnter: ({ session }) => void session.generateReply({ instructions: "Greet." }),
      tools: { sum: does(() => askPrivately("A long story.")), book: does(async () => "booked") },
    },
    {
      session: { llm: GPT },
      caller: ["go"],
      model: { a: ["Hello.", call("sum"), "Short.", call("book"), "Done."] },
      instructions: { a: (own) => `${own} Be brief.` },
      models: { a: "openai/gpt-4.1-mini" },
      tools: { book: () => "stood in" },
    },
  );
  expect(result.reason).toBeNull();
  expect(result.toolCalls.map(({ output }) => output)).toEqual(["Short.", "stood in"]);
  expect(modelsAsked(result).map((name) => name.split("-").at(-1))).toEqual(["mini", "mini", "nano", "mini", "mini"]);
  expect(eventsOf(result, "model_response").every(({ usage }) => usage.costUsd > 0)).toBe(true);
  expect(eventsOf(result, "model_request").flatMap(({ instructions }) => instructions ?? [])).toEqual([
    "Be a. Be brief.\nGreet.",
    "Be a. Be brief.",
    "Summarise.",
    "Be a. Be brief.",
  ]);
});

test.each([
  ["LiveKit's retry", () => GPT, [GPT]],
  [
    "a FallbackAdapter, whose check for recovery uses no step",
    () => new llm.FallbackAdapter({ llms: [GPT, "openai/gpt-4o"].map((model) => new inference.LLM({ model })) }),
    [GPT, "openai/gpt-4o"],
  ],
])("a 429 meets %s", async (_, createLlm, answered) => {
  const model = faultyModel(scriptedModel({ a: ["Hello."] }), { on: 1, error: "429 Too Many Requests" });
  const agent = livekit(() => agentOf("a", { llm: createLlm() }));
  const result = await run(scenario({ name: "test", agent, caller: script(["hi"]), model }));
  expect([result.reason, ...dialogue(result)]).toEqual([null, "caller: hi", "a: Hello."]);
  expect(modelsAsked(result).sort()).toEqual(["429 Too Many Requests", ...answered]);
});

test("with no model, the app's provider is recorded and replayed, and an agent with no LLM is an error", async () => {
  const { baseURL, tapeDir, requests, stop } = await appProvider((_, index) =>
    index === 0 ? { calls: [["find"]] } : "It is in Hull.",
  );
  const createLlm = () => new inference.LLM({ model: GPT, baseURL, apiKey: "a-key", apiSecret: "a-secret" });
  const play = (tapes, own = createLlm) => {
    const agent = livekit(() => agentOf("a", { llm: own(), tools: { find: does(async () => "Hull") } }));
    const expectations = { calls: { name: "find", output: "Hull" }, says: "Hull" };
    return run(scenario({ name: "test", agent, caller: script(["Where?"]), expect: expectations }), { tapeDir, tapes });
  };
  const recorded = await play("record");
  stop();
  expect([recorded.reason, requests.length]).toEqual([null, 2]);
  expect(recorded.toolCalls[0].id).toBe(eventsOf(recorded, "model_response")[0].calls[0].id);
  expect((await play("replay")).digest).toBe(recorded.digest);
  expect((await play("replay", () => undefined)).reason).toMatch(/^a has no LLM whose requests Offbook can pass on/);
});

test.each([
  ["its own request, answered", GPT, 20, true],
  ["its own request, in flight", GPT, 3000, false],
  ["no LLM, answered", undefined, 20, true],
])("a preemptive reply that is thrown away is priced, and uses no step: %s", async (_, own, latencyMs, isAnswered) => {
  const onUserTurnCompleted = (_, chatCtx) => void chatCtx.addMessage({ role: "system", content: "Looked up." });
  const agent = livekit(() => agentOf("a", { onUserTurnCompleted, tools: { find: does(async () => "Hull") } }), {
    llm: own,
  });
  const model = scriptedModel({ a: [call("find"), "In Hull."] }, { latencyMs, like: GPT });
  const result = await run(scenario({ name: "test", agent, voice: true, caller: script(["Where is it?"]), model }));
  expect([result.reason, result.toolCalls.length]).toEqual([null, 1]);
  const [thrownAway] = eventsOf(result, "model_response");
  expect(eventsOf(result, "model_discarded").map(({ id }) => id)).toEqual([thrownAway.id]);
  expect([thrownAway.usage.costUsd > 0, !thrownAway.cancelled]).toEqual([true, isAnswered]);
});

test("a preemptive reply to a turn that is ignored needs no step, and does not keep the caller waiting", async () => {
  const onUserTurnCompleted = (_, _chatCtx, message) => {
    if (message.textContent !== "first") throw new voice.StopResponse();
  };
  const result = await talkTo(
    { onUserTurnCompleted },
    { caller: ["first", "second", { hangUp: true }], model: { a: ["One."] }, voice: true },
  );
  expect([result.reason, eventsOf(result, "model_discarded").length]).toEqual([null, 1]);
});

test("the app's own requests are answered in a session too", async () => {
  const talk = session({
    agent: livekit(() => agentOf("a"), { llm: GPT }),
    model: scriptedModel({ a: ["Hello."] }),
  });
  expect(await talk.send("hi")).toMatchObject([{ text: "Hello." }]);
  expect(modelsAsked(await talk.hangUp())).toEqual([GPT]);
});
