import { agent, call, run, scenario, script, scriptedModel, task } from "offbook";
import { expect, test } from "vitest";
import { z } from "zod";
import { invariantViolationsOf } from "../../../engine/scoring/invariants.ts";
import { converse, does } from "../../support/conversation.ts";

const form = task({
  name: "form",
  instructions: "",
  result: z.string(),
  tools: { done: does((ctx) => ctx.complete("Sam")) },
});
const { events: sound } = await converse({
  agent: agent({ name: "desk", instructions: "", tools: { fill: does((ctx) => ctx.delegate(form)) } }),
  agents: [agent({ name: "scout", instructions: "" })],
  caller: ["Hello", "Sam"],
  model: {
    desk: [call("fill"), call("task", { agent: "scout", brief: "Look" }), "Thanks."],
    form: ["Name?", call("done")],
    scout: ["Found."],
  },
});

/** The sound trace, with the last event that has these fields replaced by what `change` gives. */
function breaking(fields, change) {
  const seq = sound.findLastIndex((event) => Object.entries(fields).every(([key, value]) => event[key] === value));
  return sound.toSpliced(seq, 1, ...[change(sound[seq])].flat());
}
const without = (fields) => breaking(fields, () => []);
const twice = (fields) => breaking(fields, (event) => [event, event]);
const altering = (fields, changes) => breaking(fields, (event) => ({ ...event, ...changes }));
const showing = (role) =>
  breaking({ type: "model_request" }, (event) => ({
    ...event,
    add: event.add.filter((message) => message.role === role),
  }));
const lastDelivery = sound.findLast(({ type }) => type === "delivery");
const deliveredAfterTheAnswer = without(lastDelivery).toSpliced(-2, 0, lastDelivery);

test("a sound trace trips nothing", () => {
  expect(invariantViolationsOf(sound)).toEqual([]);
});

test.each([
  ["The call to task never got a result.", without({ type: "tool_result" })],
  ["A tool result has no call, or is its call's second.", twice({ type: "tool_result" })],
  ["The call to task was started twice.", twice({ type: "tool_call" })],
  ["The model of desk was shown a tool call without its result.", showing("assistant")],
  ["The model of desk was shown a result of task without its call.", showing("tool")],
  ["Caller turn 1 never reached an agent.", without({ type: "delivery", turn: 1 })],
  ["Caller turn 2 was delivered twice, or before it was spoken.", twice({ type: "delivery" })],
  ["Caller turn 2 was never answered.", without({ type: "speech" })],
  ["Caller turn 2 was never answered.", deliveredAfterTheAnswer],
  ["A return from form to desk cannot follow from desk.", twice({ kind: "return", from: "form" })],
  ["A return from scout to desk cannot follow from an empty stack.", twice({ kind: "return", from: "scout" })],
  ["A return from desk to desk cannot follow from desk > form.", altering({ from: "form" }, { from: "desk" })],
  ["A delegate from desk to form cannot follow from desk.", altering({ kind: "delegate" }, { stack: "form" })],
  ["The run ended with scout unsettled.", without({ kind: "return", from: "scout" })],
  ["The run ended with desk unsettled.", without({ kind: "end" })],
  ["desk spoke while form was active.", altering({ type: "speech", agent: "form" }, { agent: "desk" })],
  ["scout spoke while desk was active.", altering({ type: "speech" }, { agent: "scout" })],
  ["Something happened after the end of the run: turn_detected.", [...sound, { type: "turn_detected", atMs: 900 }]],
])("a broken trace trips: %s", (message, events) => {
  expect(invariantViolationsOf(events).map((violation) => violation.message)).toEqual([message]);
});

test.each(["hang-up", "stop", "agent"])("a turn needs no answer if the ending is %s", (reason) => {
  const events = without({ type: "speech" }).map((event) => (event.type === "ending" ? { ...event, reason } : event));
  expect(invariantViolationsOf(events)).toEqual([]);
});

test("a broken invariant fails a run that expects nothing", async () => {
  const mute = agent({ name: "mute", instructions: "" });
  const result = await run(
    scenario({ name: "mute", agent: mute, caller: script(["Hello"]), model: scriptedModel(() => "") }),
  );
  expect(result).toMatchObject({ verdict: "fail", reason: expect.stringContaining("turn 1 was never answered") });
});
