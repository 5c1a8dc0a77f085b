import { Agent } from "@openai/agents";
import { agent, harness, httpAgent, run, scenario, script, scriptedModel, session, turnByTurn } from "offbook";
import { livekit } from "offbook/livekit";
import { openaiAgents } from "offbook/openai-agents";
import { testScenario } from "offbook/vitest";
import { expect, test } from "vitest";

const desk = agent({ name: "desk", instructions: "" });
const model = scriptedModel({ desk: ["Hello."] });
const remote = httpAgent("http://127.0.0.1:9/");
const echo = (capabilities) =>
  turnByTurn("echo", ({ say }) => ({ answer: ({ texts }) => say(texts[0]) }), capabilities);
const define = (keys) => scenario({ name: "test", caller: script(["Hi"]), ...keys });

test.for([
  ["model", { agent: remote, model }],
  ["model", { agent: remote, variants: { one: {}, two: { model } } }],
  ["model", { agent: echo() }],
  ["tools", { agent: remote, tools: { "*": () => "fake" } }],
  ["tools", { agent: desk, model, tools: { refund: () => "fake" }, variants: { one: {}, two: { agent: remote } } }],
  ["neverShown", { agent: remote, expect: { neverShown: "secret" } }],
  ["agents", { agent: echo(), model, agents: [desk] }],
  ["harness", { agent: echo(), model, harness: harness({ name: "chain", stages: [desk] }) }],
  ["instructions", { agent: echo({ replacesInstructions: false }), model, instructions: { echo: "Shout." } }],
  [
    "neverCalls",
    { agent: echo({ observesToolCalls: false }), model, expect: { afterTurn: { 1: { neverCalls: "x" } } } },
  ],
])("the key %s is refused where the adapter could not honour it (%#)", ([key, keys]) => {
  expect(() => define(keys)).toThrow(`at ${key}: `);
});

test("a variant with another kind of agent does not inherit the keys that it has no use for", async () => {
  const both = define({
    agent: desk,
    agents: [desk],
    model,
    variants: { ours: {}, theirs: { agent: echo({ replacesModel: false }) } },
  });
  expect((await run(both, { variant: "theirs" })).reason).toBeNull();
});

test.for([
  ["observesToolCalls", { expect: { neverCalls: "refund" } }],
  ["observesToolCalls", { expect: { calls: [] } }],
  ["observesPrompts", { expect: { neverShown: "secret" } }],
  ["observesLatency", { expect: { afterTurn: { 1: { latency: { maxMs: 1 } } } } }],
  ["replacesTools", { tools: { refund: () => "fake" } }],
])("an adapter that reports nothing must declare %s (%#)", async ([capability, keys]) => {
  const talk = (declared) =>
    run(define({ agent: echo({ replacesModel: false, ...declared }), knownNames: ["refund"], ...keys }));
  expect(await talk({})).toMatchObject({ verdict: "error", reason: expect.stringContaining(capability) });
  expect((await talk({ [capability]: true })).reason).toBeNull();
});

test.for([
  () => agent({ name: "a", instructions: "", handoffs: [] }),
  () => harness({ name: "chain", stages: [desk], handoffs: [] }),
  () => session({ agent: desk, handoffs: [] }),
  () => testScenario([], { handoffs: [] }),
  () => echo({ handoffs: [] }),
  () => livekit(() => undefined, { handoffs: [] }),
  () => openaiAgents(new Agent({ name: "a" }), { handoffs: [] }),
  () => httpAgent({ url: "http://127.0.0.1:9/", handoffs: [] }),
])("maker %# refuses an unknown option", (make) => {
  expect(make).toThrow("handoffs");
});
