import { llm } from "@livekit/agents";
import { Agent, tool } from "@openai/agents";
import { app, call, scenario, script, scriptedModel } from "offbook";
import { livekit } from "offbook/livekit";
import { openaiAgents } from "offbook/openai-agents";
import { expect, test } from "vitest";
import { z } from "zod";
import { agentOf, does, greets } from "../../engine/adapters/livekit/agents.ts";
import { ask } from "../../support/chat-app.ts";
import { sleep } from "../../support/conversation.ts";
import { explore } from "./explore.ts";

test("in OpenAI Agents, a race between parallel tools is found", async () => {
  const spend = (name, lookupMs) =>
    tool({
      name,
      description: "",
      parameters: z.object({}),
      async execute(_, { context }) {
        await sleep(lookupMs);
        if (context.balance < 80) return "declined";
        await sleep(20);
        context.balance -= 80;
        return "paid";
      },
    });
  const race = scenario({
    name: "race",
    agent: openaiAgents(new Agent({ name: "bank", tools: [spend("rent", 30), spend("gas", 400)] })),
    state: () => ({ balance: 100 }),
    caller: script(["Pay both"]),
    model: scriptedModel({ bank: [[call("rent"), call("gas")], "Done."] }, { latencyMs: 100 }),
    always: ({ state }) => state.balance >= 0,
  });
  expect((await explore(race, 120)).findings).toMatchObject([{ perturbations: [{ tool: "rent" }], repeatable: true }]);
});

test("in LiveKit, a handoff that a slower tool erases is found, and so is a turn dropped in a handoff", async () => {
  const front = () =>
    agentOf("front", {
      onExit: () => sleep(200),
      tools: {
        log_call: does(async () => "logged"),
        transfer: does(() => sleep(100, llm.handoff({ agent: agentOf("billing", { onEnter: greets }) }))),
      },
    });
  const transfer = scenario({
    name: "transfer",
    agent: livekit(front),
    caller: script(["A bill"]),
    model: scriptedModel(({ agent, messages }) =>
      agent === "front" && messages.length === 1 ? [call("log_call"), call("transfer")] : "Yes?",
    ),
    always({ events, toolCalls, transitions }) {
      const undisturbed = events.filter(({ type }) => type === "caller_turn").length === 1;
      const finished = events.some(({ reason }) => reason === "finished");
      const asked = toolCalls.some(({ name, error }) => name === "transfer" && error === undefined);
      return !(undisturbed && finished && asked) || transitions.some(({ to }) => to === "billing");
    },
  });
  const { findings } = await explore(transfer, 100);
  expect(findings).toMatchObject([
    { perturbations: [{ caller: "interrupts" }], failure: { message: "Caller turn 2 never reached an agent." } },
    { perturbations: [{ tool: "log_call", lateMs: expect.any(Number) }], failure: { kind: "always" } },
  ]);
});

test("in an app, a failed request that is never tried again is found, and plain words never break its JSON", async () => {
  const open =
    (guarded) =>
    ({ state }) =>
    async (text) => {
      state.open = true;
      const messages = [{ role: "user", content: text }];
      const asking = ask("desk", messages, {
        response_format: { type: "json_object" },
        messages: [{ role: "system", content: "JSON" }, ...messages],
      });
      const answer = await asking.catch(() => undefined);
      if (answer || guarded) state.open = false;
      return answer ? JSON.parse(answer.choices[0].message.content).say : "Sorry.";
    };
  const of = (guarded) =>
    scenario({
      name: "ticket",
      agent: app(open(guarded)),
      caller: script(["Help"]),
      model: scriptedModel({ app: ['{"say":"Done."}'] }, { latencyMs: 100 }),
      always: ({ state }) => !state.open,
    });
  expect((await explore(of(false), 40)).findings).toMatchObject([{ perturbations: [{ model: "app" }] }]);
  expect((await explore(of(true), 40)).findings).toEqual([]);
});
