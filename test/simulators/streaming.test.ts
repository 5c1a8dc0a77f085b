import { faultyModel, modelCallsOf, run, script, scriptedModel, turnByTurn } from "offbook";
import { expect, test } from "vitest";
import { chat, provider, responsesOf } from "../support/live.ts";
import { project } from "../support/project.ts";

const TEXT = "It has shipped. It will come on Monday.";
const paced = (steps = [TEXT]) => scriptedModel({ a: steps }, { latencyMs: 300, tokensPerSecond: 10 });

/** Runs an agent that speaks each sentence as soon as it has it, and notes when each part arrives. */
async function streamed(model, { options, ...rest } = {}) {
  const parts = [];
  const agent = turnByTurn("a", ({ host, history, say }) => ({
    async answer({ texts, floor }) {
      let unsaid = "";
      const onText = (text) => {
        parts.push([host.clock.nowMs, text]);
        unsaid += text;
        if (!unsaid.endsWith(".")) return;
        void say(unsaid.trim());
        unsaid = "";
      };
      const thread = history.threadOf([{ type: "user", text: texts[0] }], 0);
      await host.ask({ agent: "a", session: 0, instructions: "", toolSpecs: [], thread, cancellation: floor, onText });
    },
  }));
  return { parts, result: await run(chat(model, { agent, ...rest }), options) };
}

test("a scripted answer arrives by the token, so that speech can start at the first sentence", async () => {
  const { parts, result } = await streamed(paced());
  expect(parts.slice(0, 4)).toEqual([
    [300, "It"],
    [400, " has"],
    [500, " shipped."],
    [700, " It"],
  ]);
  expect(parts.map(([, text]) => text).join("")).toBe(TEXT);
  expect([result.reason, result.turns[0].latencyMs]).toEqual([null, 500]);
  expect(responsesOf(result)).toMatchObject([{ atMs: 1400, firstTokenMs: 300, finishReason: "stop" }]);
});

test("an agent that waits for the whole answer has the same response in its trace", async () => {
  const whole = await run(chat(paced()));
  expect(whole.turns[0].latencyMs).toBe(1400);
  expect(responsesOf(whole)).toEqual(responsesOf((await streamed(paced())).result));
});

test("a model that does not stream gives its text as one part", async () => {
  expect((await streamed(scriptedModel({ a: [TEXT] }, { latencyMs: 300 }))).parts).toEqual([[300, TEXT]]);
});

test("no part arrives after the request is cancelled, and its step is not used up", async () => {
  const { parts, result } = await streamed(paced(), { caller: script(["Hi", { say: "Well?", atMs: 450 }]) });
  expect(parts.slice(0, 3)).toEqual([
    [300, "It"],
    [400, " has"],
    [750, "It"],
  ]);
  expect(result.reason).toBeNull();
});

test("a stall delays every part, in the trace too", async () => {
  const { parts, result } = await streamed(faultyModel(paced(), { stallMs: 1000 }));
  expect(parts[0]).toEqual([1300, "It"]);
  expect(responsesOf(result)[0].parts.map(([afterMs]) => afterMs)).toEqual(parts.map(([atMs]) => atMs));
});

test("a tape keeps a live answer's parts and its finish reason", async () => {
  const server = await provider(() => ({ text: "It has shipped.", tailMs: 150, tail: " It will.", finish: "length" }), {
    temperature: 0.5,
  });
  const tapeDir = project().folder;
  const recorded = await streamed(server.model, { options: { tapes: "record", tapeDir } });
  server.stop();
  const replayed = await streamed(server.model, { options: { tapeDir } });
  expect(replayed.parts.map(([, text]) => text)).toEqual(["It has shipped.", " It will."]);
  expect(replayed.parts[1][0]).toBeGreaterThan(replayed.parts[0][0]);
  expect([replayed.parts, replayed.result.digest]).toEqual([recorded.parts, recorded.result.digest]);
  const [{ settings, response }] = modelCallsOf(replayed.result.events);
  expect([settings, response.finishReason]).toEqual([{ model: "stand-in", temperature: 0.5 }, "length"]);
});
