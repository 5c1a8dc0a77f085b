/**
 * What explore finds in LiveKit Agents, shown with LiveKit alone, on the wall clock. Each test has a control that
 * differs in one thing. If one fails after an upgrade, LiveKit has changed, and docs/explore.md must say so.
 */
import { once } from "node:events";
import { ReadableStream } from "node:stream/web";
import { setTimeout as sleep } from "node:timers/promises";
import { initializeLogger, llm, stt, voice } from "@livekit/agents";
import { expect, onTestFinished, test, vi } from "vitest";

initializeLogger({ pretty: false, level: "silent" });

const toolOf = (execute) => llm.tool({ description: "A tool.", execute });
const calling = (input, ...names) => ({ input, toolCalls: names.map((name) => ({ name, args: {} })) });

/** A session whose caller is heard through speech recognition, as on a real call. */
async function start(makeAgent, responses) {
  const streams = [];
  class Listening extends voice.Agent {
    async sttNode() {
      return new ReadableStream({ start: (controller) => void streams.push(controller) });
    }
  }
  const session = new voice.AgentSession({
    llm: new voice.testing.FakeLLM(responses),
    stt: new stt.testing.FakeSTT(),
    vad: null,
    turnHandling: { turnDetection: "stt", endpointing: { minDelay: 0, maxDelay: 0 } },
  });
  const [transcribed, heard] = [[], []];
  session.on("user_input_transcribed", ({ transcript }) => transcribed.push(transcript));
  session.on("conversation_item_added", ({ item }) => item.role === "user" && heard.push(item.textContent));
  await session.start({ agent: makeAgent(Listening), record: false });
  onTestFinished(() => session.close());
  const say = async (text) => {
    await vi.waitUntil(() => streams.length > 0);
    const alternatives = [{ text, language: "en", startTime: 0, endTime: 0, confidence: 1 }];
    const { START_OF_SPEECH, FINAL_TRANSCRIPT, END_OF_SPEECH } = stt.SpeechEventType;
    for (const type of [START_OF_SPEECH, FINAL_TRANSCRIPT, END_OF_SPEECH])
      streams.at(-1).enqueue({ type, alternatives });
    await vi.waitUntil(() => transcribed.includes(text), 10_000);
  };
  return { session, say, heard };
}

test.each([
  { last: "transfer", leads: "billing" },
  { last: "log_call", leads: "front" },
])("of a handoff and a plain tool in one batch, when $last finishes last, $leads leads", async ({ last, leads }) => {
  const finished = [];
  const finishing = (name, result) =>
    toolOf(async () => {
      if (name === last) await vi.waitUntil(() => finished.length > 0).then(() => sleep(50));
      finished.push(name);
      return result;
    });
  const { session, say } = await start(
    (Agent) => {
      const handoff = llm.handoff({ agent: new Agent({ id: "billing", instructions: "" }) });
      const tools = { transfer: finishing("transfer", handoff), log_call: finishing("log_call", "logged") };
      return new Agent({ id: "front", instructions: "", tools });
    },
    [calling("A bill", "log_call", "transfer")],
  );
  await say("A bill");
  await vi.waitUntil(() => finished.length === 2, 10_000);
  await sleep(1000);
  expect(session.currentAgent.id).toBe(leads);
});

test.each([
  { calls: ["transfer"], leads: "billing" },
  { calls: ["transfer", "transfer"], leads: "front" },
])("after the handoffs $calls in one batch, $leads leads, and is not asked to reply", async ({ calls, leads }) => {
  const { session, say } = await start(
    (Agent) => {
      const transfer = toolOf(async () => llm.handoff({ agent: new Agent({ id: "billing", instructions: "" }) }));
      return new Agent({ id: "front", instructions: "", tools: { transfer } });
    },
    [calling("A bill", ...calls)],
  );
  const chat = vi.spyOn(session.llm, "chat");
  const executed = once(session, "function_tools_executed");
  await say("A bill");
  await executed;
  await sleep(1000);
  expect(session.currentAgent.id).toBe(leads);
  expect(chat).toHaveBeenCalledOnce();
});

/** Each makes a first agent whose tool leads to `onExit` and then to `arrive`. */
const DEPARTURES = {
  handoff(Agent, onExit, arrive) {
    const billing = Object.assign(new Agent({ instructions: "" }), { onEnter: async () => arrive() });
    const tools = { go: toolOf(async () => llm.handoff({ agent: billing })) };
    return Object.assign(new Agent({ instructions: "", tools }), { onExit });
  },
  task(Agent, onExit, arrive) {
    const task = new voice.AgentTask({ instructions: "" });
    Object.assign(task, { sttNode: Agent.prototype.sttNode, onEnter: async () => task.complete(true), onExit });
    return new Agent({ instructions: "", tools: { go: toolOf(() => task.run().then(arrive)) } });
  },
};

test.each([
  { way: "handoff", when: "after", kept: ["A bill", "It is for March", "Hello?"] },
  { way: "handoff", when: "during", kept: ["A bill", "Hello?"] },
  { way: "task", when: "after", kept: ["A bill", "It is for March", "Hello?"] },
  { way: "task", when: "during", kept: ["A bill", "Hello?"] },
])("words that end $when the onExit of a $way leave $kept", async ({ way, when, kept }) => {
  let [leaving, mayLeave, arrived] = [false, when === "after", false];
  const onExit = async () => {
    leaving = true;
    await vi.waitUntil(() => mayLeave, 10_000);
  };
  const arrive = () => {
    arrived = true;
  };
  const { say, heard } = await start((Agent) => DEPARTURES[way](Agent, onExit, arrive), [calling("A bill", "go")]);
  await say("A bill");
  await vi.waitUntil(() => (when === "after" ? arrived : leaving), 10_000);
  await say("It is for March");
  await sleep(500);
  mayLeave = true;
  await vi.waitUntil(() => arrived, 10_000);
  await say("Hello?");
  await vi.waitUntil(() => heard.includes("Hello?"), 10_000);
  expect(heard).toEqual(kept);
});
