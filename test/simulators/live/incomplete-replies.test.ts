/** Replies that the provider cut off, filtered or refused. */
import { createGoogleGenerativeAI } from "@ai-sdk/google";
import { voice } from "@livekit/agents";
import { agent, app, judge, liveModel, run, scriptedModel, simulatedCaller } from "offbook";
import { livekit } from "offbook/livekit";
import { expect, test } from "vitest";
import { chat as chatApp, client, codes } from "../../support/chat-app.ts";
import { chat, provider, runLive } from "../../support/live.ts";
import { project } from "../../support/project.ts";

const ENDINGS = [
  ["length", {}, "agent.reply-cut-off", /cut off at the token limit/],
  ["content_filter", {}, "agent.reply-filtered", /filtered by the provider/],
  ["stop", { refusal: "I cannot." }, "agent.reply-refused", /a refusal/],
  ["abort", {}, "agent.reply-cut-off", /the finish reason "abort"/],
  ["eos", {}, undefined, /^null$/],
] as const;

const SETUPS = {
  "a built-in agent": ({ model }) => ({ model, agent: agent({ name: "a", instructions: "Help." }) }),
  LiveKit: ({ model }) => ({ model, agent: livekit(() => new voice.Agent({ instructions: "Help." })) }),
  "an app": ({ model }) => ({ model, agent: app(chatApp("a")) }),
  "an app at its own provider": ({ baseURL }) => ({
    agent: app(() => async (content) => {
      const request = { model: "gpt-4.1", messages: [{ role: "user", content }] };
      const { choices } = await client({ baseURL }).chat.completions.stream(request).finalChatCompletion();
      return choices[0].message.content;
    }),
  }),
};

test.for(Object.keys(SETUPS))("only a whole reply passes for %s, live and on replay", async (setup) => {
  for (const [finish, delta, code, reason] of ENDINGS) {
    const server = await provider(() => ({ text: "Your order has been ref", finish, delta }));
    const [scenario, tapeDir] = [chat(undefined, SETUPS[setup](server)), project().folder];
    for (const tapes of ["record", "replay"]) {
      const result = await run(scenario, { tapes, tapeDir });
      expect(codes(result)).toEqual(code ? [code] : []);
      expect(`${result.reason}`).toMatch(reason);
    }
    expect(server.requests).toHaveLength(1);
  }
});

test("a scenario can expect one, and then fails without it", async () => {
  const { model } = await provider((_, index) => ({ text: "Your", finish: index === 0 ? "length" : "stop" }));
  const expecting = () => runLive(model, { expect: { failures: "agent.reply-cut-off" } });
  expect([codes(await expecting()), codes(await expecting())]).toEqual([[], ["expectation.failures"]]);
});

test("a malformed call is the model's failure, and is not retried", async () => {
  const chunk = { candidates: [{ content: {}, finishReason: "MALFORMED_FUNCTION_CALL" }] };
  const { baseURL, requests } = await provider(() => ({ body: `data: ${JSON.stringify(chunk)}\n\n` }));
  const result = await runLive(liveModel(createGoogleGenerativeAI({ baseURL, apiKey: "none" })("gemini-2.5-flash")));
  expect(result).toMatchObject({ verdict: "fail", reason: expect.stringContaining("MALFORMED_FUNCTION_CALL") });
  expect(requests).toHaveLength(1);
});

test.for([
  ["caller", "Where is my", (model) => ({ caller: simulatedCaller({ goal: "Ask.", model }) })],
  [
    "judge",
    JSON.stringify({ evidence: ["Hi there"], reason: "It greets.", verdict: "pass" }),
    (model) => ({ check: judge({ criteria: "The agent greets.", model }) }),
  ],
])("a %s whose replies are cut off makes an error, not a verdict", async ([role, text, keysOf]) => {
  const { model } = await provider(() => ({ text, finish: "length" }));
  const { verdict, reason } = await runLive(
    scriptedModel(() => "Hi there."),
    keysOf(model),
  );
  expect([verdict, reason]).toEqual(["error", expect.stringMatching(`${role} failed 3 times.*at the token limit`)]);
});
