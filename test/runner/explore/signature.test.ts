import assert from "node:assert";
import { llm, voice } from "@livekit/agents";
import { agent, app, call, scenario, script, scriptedModel, task, tool } from "offbook";
import { livekit } from "offbook/livekit";
import { expect, test } from "vitest";
import { z } from "zod";
import { agentOf, does as doesInLiveKit, greets } from "../../engine/adapters/livekit/agents.ts";
import { ask } from "../../support/chat-app.ts";
import { callingTool, does, sleep } from "../../support/conversation.ts";
import { explore } from "./explore.ts";

async function signaturesOf(flow, runs, options = { seed: 1, modelChoices: false }) {
  const { findings } = await explore(scenario(flow), runs, {}, options);
  return findings.flatMap(({ failures }) => failures.map(({ signature }) => signature)).sort();
}

const endedBy = ({ events }, how) => events.some(({ reason }) => reason === how);
const slow = (always) => callingTool(() => sleep(50 + Math.random() * 50), { always });
const must = (holds, run) => assert.ok(holds, `broken after ${run.events.length} events`);
const neverEndsBy = (how) => (run) => !endedBy(run, how);
const priceOf = (item) => ({ lamp: { price: 5 } })[item].price;
const pricing = tool({ description: "", input: z.object({ item: z.string() }), run: ({ item }) => priceOf(item) });
const crashingTools = {
  name: "shop",
  agent: agent({ name: "shop", instructions: "", tools: { quote: pricing, sell: pricing } }),
  caller: script(["A lamp"]),
  model: scriptedModel({ shop: [call("quote", { item: "lamp" }), "Five."] }),
};
const twoTools = (run) => ({
  name: "two tools",
  agent: agent({ name: "a", instructions: "", tools: { first: does(run), second: does(run) } }),
  caller: script(["Hi"]),
  model: scriptedModel({ a: [call("first"), call("second"), "Done."] }),
});
const leavesRejection = ({ signal }) => {
  void sleep(50, undefined, { signal });
  return sleep(100);
};
const hangsIfLate = async () => {
  if (performance.now() > 4000) await new Promise(() => {});
};
const crashingApp = {
  name: "app",
  agent: app(() => async (text) => {
    if (text.startsWith("Sorry")) return undefined.words;
    const answer = await ask("desk", [{ role: "user", content: text }]).catch(() => undefined);
    return answer ? "Yes." : undefined.words;
  }),
  caller: script(["Help"]),
  model: scriptedModel(() => "Yes.", { latencyMs: 100 }),
};
const fallsSilent = {
  name: "silent",
  agent: agent({
    name: "a",
    instructions: "",
    tools: { look: does(() => (performance.now() > 4000 ? "late" : "ok")) },
  }),
  caller: script(["Hi"]),
  model: scriptedModel(({ messages }) => {
    const { role, text } = messages.at(-1);
    return role !== "tool" ? call("look") : text === "ok" ? "Found." : "";
  }),
};
const trap = (name) => task({ name, instructions: "", result: z.object({}), tools: { note: does(() => "Noted.") } });
const entering = (name) => does((context) => context.delegate(trap(name)));
const twoTraps = {
  name: "two traps",
  agent: agent({ name: "a", instructions: "", tools: { first: entering("step1"), second: entering("step2") } }),
  caller: script(["Hi"]),
  model: scriptedModel(() => "Yes?"),
};

test.each([
  [
    "two rules that share a helper",
    slow((run) => {
      must(!endedBy(run, "stop"), run);
      must(!endedBy(run, "hang-up"), run);
    }),
  ],
  [
    "two rules in a table",
    slow((run) => {
      for (const [how, message] of Object.entries({ stop: "It was stopped", "hang-up": "They hung up" }))
        assert.ok(!endedBy(run, how), message);
    }),
  ],
  ["two rules from one factory", slow([neverEndsBy("stop"), neverEndsBy("hang-up")])],
  ["two rules that only break together", slow([neverEndsBy("stop"), (run) => !endedBy(run, "stop")])],
  ["one line that crashes in two tools, on many arguments", crashingTools, true],
  ["rejections that two tools leave", twoTools(leavesRejection)],
  ["two tasks with no way out, whose names differ by a number", twoTraps, true],
  ["two tools that hang", twoTools(hangsIfLate)],
  ["silences after a tool's result and after its error", fallsSilent],
  ["two crashes of an app, with one message", crashingApp],
])("%s are two causes, and the same two under each seed", async (_, flow, modelChoices = false) => {
  const first = await signaturesOf(flow, 90, { seed: 1, modelChoices });
  expect(first).toHaveLength(2);
  for (const seed of [2, 3]) expect(await signaturesOf(flow, 90, { seed, modelChoices })).toEqual(first);
});

test("functions that return false differ between scenarios", async () => {
  const stopped = await signaturesOf(
    slow((run) => !endedBy(run, "stop")),
    60,
  );
  expect(
    await signaturesOf(
      slow((run) => !endedBy(run, "hang-up")),
      60,
    ),
  ).not.toEqual(stopped);
});

test("LiveKit's dropped turn is one cause for any agents, and an app's own is another", async () => {
  const transfer = (name, hooks = {}) => ({
    name,
    agent: livekit(() =>
      agentOf(name, {
        ...hooks,
        onExit: () => sleep(200),
        tools: { transfer: doesInLiveKit(() => llm.handoff({ agent: agentOf("billing", { onEnter: greets }) })) },
      }),
    ),
    caller: script(["Hello", "A bill"]),
    model: scriptedModel({ [name]: ["Hello.", call("transfer")], billing: ["Yes?"] }, { latencyMs: 100 }),
  });
  const known = await signaturesOf(transfer("front"), 130);
  expect(known).toHaveLength(1);
  async function* sttNode({ agent }, audio, settings) {
    for await (const event of await voice.Agent.default.sttNode(agent, audio, settings))
      if (!event.alternatives?.[0].text.startsWith("Sorry")) yield event;
  }
  const own = await signaturesOf(transfer("lobby", { sttNode }), 130, { seed: 2, modelChoices: false });
  expect(own).toContain(known[0]);
  expect(own).toHaveLength(2);
});

test("a hang-up before an app's first request adds no agent to the coverage", async () => {
  const open = () => async (text) => {
    await sleep(100);
    await ask("desk", [{ role: "user", content: text }]);
    return "Yes.";
  };
  const { coverage } = await explore(scenario({ ...crashingApp, agent: app(open, { agents: { desk: "desk" } }) }), 40);
  expect(coverage.agents.map(({ name }) => name)).toEqual(["desk"]);
});
