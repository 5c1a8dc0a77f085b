/** One table of behaviour for every adapter. Each runs the same app: a desk that can refund, or transfer to billing. */
import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { llm, voice } from "@livekit/agents";
import * as sdk from "@openai/agents";
import {
  agent,
  app,
  call,
  faultyModel,
  faultyTool,
  httpAgent,
  modelCallsOf,
  playback,
  run,
  scenario,
  script,
  scriptedModel,
  session,
  start,
  tool,
  turnByTurn,
} from "offbook";
import { livekit } from "offbook/livekit";
import { openaiAgents } from "offbook/openai-agents";
import { describe, expect, onTestFinished, test } from "vitest";
import { z } from "zod";
import { client } from "../../support/chat-app.ts";
import { dialogue, moves, sleep } from "../../support/conversation.ts";
import { savedRun } from "../../support/saved-run.ts";

const Refund = z.object({ id: z.string().trim() });
const description = "Refund an order.";
const refundTool = { type: "function", function: { name: "refund", description, parameters: z.toJSONSchema(Refund) } };

/** Each takes the refund tool's work, and the model's steps in case it cannot use the scenario's model. */
const APPS = {
  "built-in agents"(refund) {
    const billing = agent({ name: "billing", instructions: "Bills." });
    const tools = {
      refund: tool({ description, input: Refund, run: refund }),
      transfer_to_billing: tool({ description: "", run: (_, ctx) => ctx.handoff(billing) }),
    };
    return agent({ name: "desk", instructions: "Help.", tools });
  },

  LiveKit(refund) {
    const billing = () =>
      voice.Agent.create({ id: "billing", instructions: "Bills.", onEnter: (ctx) => void ctx.session.generateReply() });
    const tools = {
      refund: llm.tool({ description, parameters: Refund, execute: async (input) => refund(input) }),
      transfer_to_billing: llm.tool({ description: "", execute: async () => llm.handoff({ agent: billing() }) }),
    };
    return livekit(() => voice.Agent.create({ id: "desk", instructions: "Help.", tools }));
  },

  "OpenAI Agents"(refund) {
    const tools = [sdk.tool({ name: "refund", description, parameters: Refund, execute: refund })];
    const handoffs = [new sdk.Agent({ name: "billing", instructions: "Bills." })];
    return openaiAgents(new sdk.Agent({ name: "desk", instructions: "Help.", tools, handoffs }));
  },

  turnByTurn: (refund) =>
    turnByTurn("desk", ({ host, stack, tools, history, say, life }) => {
      const items = [];
      const toolSpecs = [
        { name: "refund", description, parameters: () => z.toJSONSchema(Refund) },
        { name: "transfer_to_billing", description: "", parameters: () => ({}) },
      ];
      const runTool = (made) => {
        const { success, data } = Refund.safeParse(made.input);
        if (made.name !== "refund") return tools.record(made, stack, () => "Transferred.");
        return success
          ? tools.run(made, stack, null, () => refund(data), data)
          : tools.record(made, stack, () => Refund.parse(made.input));
      };
      return {
        async answer({ texts }) {
          items.push(...texts.map((text) => ({ type: "user", text })));
          while (!life.reason) {
            const thread = history.threadOf(items, 0);
            const answer = await host.ask({
              agent: stack.top,
              session: 0,
              instructions: "Help.",
              toolSpecs,
              thread,
              cancellation: life,
            });
            if (!answer.calls) return items.push({ type: "assistant", text: await say(answer.text ?? "") });
            const made = history.admit(answer);
            const results = await Promise.all(answer.calls.map((each) => runTool(each).catch(String)));
            items.push(...made, ...made.map(({ callId }, index) => ({ type: "result", callId, text: results[index] })));
            if (made[0].name !== "refund") stack.handoff("billing", "transfer");
          }
        },
      };
    }),

  "an app on the openai client": (refund) =>
    app(
      () => {
        const [messages, options] = [
          [],
          { tools: [refundTool, { type: "function", function: { name: "transfer_to_billing" } }] },
        ];
        let content = "Help.";
        const use = async ({ name, arguments: input }) => {
          if (name === "refund") return refund(Refund.parse(JSON.parse(input)));
          content = "Bills.";
          return "Transferred.";
        };
        return async (text) => {
          messages.push({ role: "user", content: text });
          for (;;) {
            const request = { model: "gpt-4.1", messages: [{ role: "system", content }, ...messages], ...options };
            const { message } = (await client().chat.completions.create(request)).choices[0];
            messages.push(message);
            if (!message.tool_calls) return message.content;
            for (const { id, function: made } of message.tool_calls)
              messages.push({ role: "tool", tool_call_id: id, content: await use(made).catch(String) });
          }
        };
      },
      { agents: { desk: "Help.", billing: "Bills." } },
    ),

  async "an agent behind a URL"(refund, { desk, billing }) {
    const steps = [...desk];
    const server = createServer(async (request, response) => {
      await json(request);
      const events = [];
      while (typeof steps[0] === "object") {
        for (const { call: name, input = {} } of [steps.shift()].flat()) {
          if (name !== "refund") events.push({ call: name }, { handoff: "billing" });
          else
            events.push({
              call: name,
              input,
              ...(await (async () => ({ output: await refund(Refund.parse(input)) }))().catch((error) => ({
                error: error.message,
              }))),
            });
        }
      }
      response.end(JSON.stringify({ events, say: steps.shift() ?? billing[0] }));
    });
    await once(server.listen(0, "127.0.0.1"), "listening");
    onTestFinished(() => server.close().closeAllConnections());
    return httpAgent({ url: `http://127.0.0.1:${server.address().port}`, name: "desk", latencyMs: 200 });
  },
};

const REFUNDS = { desk: [call("refund", { id: "A1" }), "Done."] };

describe.each(Object.entries(APPS))("%s", (name, create) => {
  const isRemote = name.includes("URL");
  async function setUp(steps, refund = () => "refunded") {
    return {
      agent: await create(refund, steps),
      model: isRemote ? undefined : scriptedModel(steps, { latencyMs: 100 }),
    };
  }
  const talk = async (steps, { refund, caller = ["Hi"], ...rest } = {}) =>
    run(scenario({ name: "test", ...(await setUp(steps, refund)), caller: script(caller), ...rest }));

  test("a turn with a tool is recorded and timed, and repeats exactly", async () => {
    const result = await talk(REFUNDS);
    expect([result.reason, dialogue(result), moves(result)]).toEqual([
      null,
      ["caller: Hi", "desk: Done."],
      ["start desk", "end"],
    ]);
    expect(result.toolCalls).toMatchObject([
      { agent: "desk", name: "refund", input: { id: "A1" }, output: "refunded" },
    ]);
    expect(result.turns[0].latencyMs).toBe(200);
    expect((await talk(REFUNDS)).digest).toBe(result.digest);
  });

  test.for([false, true])("start() has the digest of the same script, with voice %s", async (voice) => {
    const steps = { desk: [...REFUNDS.desk, "Got it.", call("transfer_to_billing")], billing: ["Billing."] };
    const caller = ["Hi", { silenceMs: 500 }, { press: "1" }, "My bill", { hangUp: true }];
    const byHand = await start({ name: "test", ...(await setUp(steps)), voice });
    (await byHand.say("Hi")).expect({ calls: "refund", saysExactly: "Done." });
    await sleep(20);
    await byHand.wait(500);
    await byHand.press("1");
    (await byHand.say("My bill")).expect({ stack: ["billing"], neverCalls: "refund" });
    await byHand.hangUp();
    const { reason, digest } = await byHand.end();
    expect([reason, digest]).toEqual([null, (await talk(steps, { caller, voice })).digest]);
  });

  test.for([false, true])("a playback rebuilds the stack and the history, with voice %s", async (voice) => {
    const steps = { desk: [...REFUNDS.desk, call("transfer_to_billing")], billing: ["Billing.", "Wrong."] };
    const file = savedRun(await talk(steps, { caller: ["Hi", "My bill", "How much?"], voice }));
    const expected = { stack: "billing", shown: "Billing.", calls: [], saysExactly: "Ten." };
    const rest = { from: playback({ file, turns: 2 }), caller: ["How much?"], voice, expect: expected };
    const playing = talk({ desk: [], billing: ["Ten."] }, rest);
    if (isRemote) return expect(playing).rejects.toThrow("at from: This agent has a model of its own");
    expect(await playing).toMatchObject({ reason: null, toolCalls: [{ output: "refunded" }, {}] });
  });

  test("a call's pattern with a key that the tool lacks is refused", async () => {
    const never = (input) => talk(REFUNDS, { expect: { neverCalls: { name: "refund", input } } });
    await expect(never({ ID: "A1" })).rejects.toThrow(/can never match.*input\.ID/);
    expect((await never({ id: "A2" })).reason).toBeNull();
  });

  test("a handoff moves the stack, and the receiver speaks", async () => {
    const result = await talk({ desk: [call("transfer_to_billing")], billing: ["Billing."] });
    expect([result.reason, dialogue(result)[1], moves(result)]).toEqual([
      null,
      "billing: Billing.",
      ["start desk", "handoff billing", "end"],
    ]);
  });

  test("parallel calls have their results in call order", async () => {
    const { events } = await talk(
      { desk: [[call("refund", { id: "A1" }), call("refund", { id: "B2" })], "Done."] },
      { refund: ({ id }) => id },
    );
    expect(events.filter(({ type }) => type === "tool_result").map(({ output }) => output)).toEqual(["A1", "B2"]);
  });

  test.for([
    ["a tool that throws", { id: "A1" }],
    ["a call that the schema refuses", { wrong: 1 }],
  ])("%s has an error for its result", async ([, input]) => {
    const refund = ({ id }) => (id ? Promise.reject(new Error("No.")) : "refunded");
    const { toolCalls, messages } = await talk({ desk: [call("refund", input), "Sorry."] }, { refund });
    expect([toolCalls, messages[1].text]).toMatchObject([[{ error: expect.any(String) }], "Sorry."]);
  });

  test("a turn with no answer fails", async () => {
    expect((await talk({ desk: [""] })).failures).toMatchObject([{ code: "invariant.turn-unanswered" }]);
  });

  test("a tool call and then silence fails, though the caller speaks again", async () => {
    const steps = { desk: [call("refund", { id: "7" }), " ", "Still here."] };
    const { failures } = await talk(steps, { caller: ["Refund it", "Hello?"] });
    expect(failures).toMatchObject([{ code: "invariant.turn-unanswered", message: expect.stringContaining("turn 1") }]);
  });

  test("a hang-up at any moment ends the run whole", async () => {
    for (const atMs of [0, 50, 150, 250]) {
      const result = await talk(REFUNDS, {
        refund: () => sleep(isRemote ? 0 : 100, "refunded"),
        caller: ["Hi", { hangUp: true, atMs }],
      });
      expect([result.reason, moves(result).at(-1)]).toEqual([null, "end"]);
    }
  });

  test("it also runs in a session, on the wall clock", async () => {
    const live = session(await setUp(REFUNDS));
    await live.settled();
    expect(await live.send("Hi")).toMatchObject([{ agent: "desk", text: "Done." }]);
    expect(moves(await live.hangUp())).toEqual(["start desk", "end"]);
  });

  if (isRemote) {
    test("what it cannot replace is refused", async () => {
      await expect(talk(REFUNDS, { tools: { refund: () => "fake" } })).rejects.toThrow("at tools");
      await expect(talk(REFUNDS, { model: scriptedModel(REFUNDS) })).rejects.toThrow("at model");
      await expect(talk(REFUNDS, { models: { desk: "gpt-4.1" } })).rejects.toThrow("at models");
      await expect(talk(REFUNDS, { instructions: { desk: (own) => own } })).rejects.toThrow("Give the new text");
    });
    return;
  }

  test.for([
    ["Be brief.", "Be brief."],
    [(own) => `${own} Be brief.`, "Help. Be brief."],
  ])("a variant's instructions reach its model: %s", async ([desk, shown]) => {
    const { events } = await talk(REFUNDS, { instructions: { desk } });
    expect(modelCallsOf(events).map(({ instructions }) => instructions)).toEqual([shown, shown]);
  });

  test("a request keeps its tools' schemas, which the trace holds once", async () => {
    const { events } = await talk(REFUNDS);
    for (const { toolSpecs } of modelCallsOf(events)) {
      expect(toolSpecs[0]).toMatchObject({ name: "refund", description, parameters: { required: ["id"] } });
    }
    expect(events.filter(({ toolSpecs }) => toolSpecs)).toHaveLength(1);
  });

  test("an agent can have a model of its own", async () => {
    const models = { billing: scriptedModel({ billing: ["My own."] }) };
    const result = await talk({ desk: [call("transfer_to_billing")] }, { models });
    expect([result.reason, dialogue(result)[1]]).toEqual([null, "billing: My own."]);
  });

  // Its tools run unseen.
  if (name.includes("client")) return;

  test("a stand-in gets the arguments as the schema parsed them, and never those that it refuses", async () => {
    const tools = { refund: ({ id }) => `fake ${id}` };
    const steps = { desk: [call("refund", { id: " A1 " }), call("refund", { wrong: 1 }), "Done."] };
    const { toolCalls } = await talk(steps, { tools, refund: () => expect.unreachable() });
    expect(toolCalls).toMatchObject([{ output: "fake A1" }, { error: expect.any(String) }]);
  });

  test("faults and perturbations strike its tools and its model", async () => {
    const model = faultyModel(scriptedModel(REFUNDS, { latencyMs: 100 }), { stallMs: 1000, on: 1 });
    const faulty = await talk(REFUNDS, { model, tools: { refund: faultyTool({ error: "Down." }) } });
    expect([faulty.turns[0].latencyMs, faulty.toolCalls[0].error]).toEqual([1200, "Down."]);
    const perturbed = await talk(REFUNDS, {
      perturb: [
        { model: "desk", lateMs: 1000 },
        { tool: "refund", fails: "once" },
      ],
    });
    expect([perturbed.turns[0].latencyMs, perturbed.toolCalls[0].error]).toEqual([
      1200,
      expect.stringContaining("unavailable"),
    ]);
  });

  test("a misspelt stand-in is refused before the real tool runs", async () => {
    const made = [];
    await expect(
      talk(REFUNDS, { tools: { refnud: () => "fake" }, refund: (input) => made.push(input) }),
    ).rejects.toThrow('Did you mean "refund"?');
    expect(made).toEqual([]);
  });
});
