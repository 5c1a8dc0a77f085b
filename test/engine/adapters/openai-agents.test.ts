import { Agent, handoff, InputGuardrailTripwireTriggered, Runner, run as sdkRun, tool, Usage } from "@openai/agents";
import { call, modelCallsOf, run } from "offbook";
import { openaiAgents } from "offbook/openai-agents";
import { describe, expect, test } from "vitest";
import { z } from "zod";
import example from "../../../scenarios/examples/openai-agents/airline.scenario.ts";
import { converse, dialogue, moves, sleep } from "../../support/conversation.ts";

const does = (name, execute, rest = {}) =>
  tool({ name, description: "A tool.", parameters: z.object({}), execute, ...rest });
const agentWith = (rest = {}) => new Agent({ name: "a", instructions: "Help.", ...rest });
const talk = (agent, rest, options = {}) => converse({ agent: openaiAgents(agent, options), caller: ["go"], ...rest });
const lastShown = (result) =>
  modelCallsOf(result.events)
    .at(-1)
    .thread.slice()
    .map(({ role, text, calls }) => `${role}: ${calls ? calls.map(({ name }) => `${name}()`) : text}`);
const ownModel = { getResponse: () => Promise.reject(new Error("The agent's own model was asked.")) };

describe("translation", () => {
  test("handoffs are handoffs, and asTool is a spawn and a return", async () => {
    const result = await run(example);
    expect(result.failures).toEqual([]);
    expect(moves(result)).toEqual(["start triage", "spawn triage > policy", "return triage", "handoff seats", "end"]);
    expect(result.transitions[2].result).toBe("One bag of up to 23 kg is free.");
    expect(result.turns.map(({ latencyMs }) => latencyMs)).toEqual([1200, 1200, 800]);
  });

  test("history carries over, and each request records only what is new", async () => {
    const { events } = await run(example);
    const requests = events.filter(({ type, session }) => type === "model_request" && session === 0);
    expect(requests.map(({ keep }) => keep)).toEqual([0, 1, 3, 5, 7, 9, 11]);
  });

  test("many runs at once have one digest", async () => {
    const results = await Promise.all(Array.from({ length: 5 }, () => run(example)));
    expect(new Set(results.map(({ verdict, digest }) => verdict + digest)).size).toBe(1);
  });

  test("the scenario's model serves agents that have their own, wherever they are run from", async () => {
    const [nested, guard, inTool, next] = ["nested", "guard", "inTool", "next"].map((name) =>
      Object.freeze(agentWith({ name, model: ownModel })),
    );
    const screen = async ({ input }) => ({ tripwireTriggered: (await sdkRun(guard, input)).finalOutput !== "fine" });
    const agent = agentWith({
      model: ownModel,
      inputGuardrails: [{ name: "screen", runInParallel: false, execute: screen }],
      tools: [
        nested.asTool({ toolName: "ask", onStream() {} }),
        does("work", async () => (await new Runner().run(inTool, "hello")).finalOutput),
      ],
      handoffs: [next],
    });
    const a = [call("ask", { input: "?" }), call("work"), call("transfer_to_next")];
    const model = { a, guard: ["fine"], nested: ["one"], inTool: ["two"], next: ["Done."] };
    const result = await talk(Object.freeze(agent), { model });
    expect(result.failures).toEqual([]);
    expect(result.toolCalls.map(({ output }) => output)).toEqual(["one", "two", undefined]);
    expect(moves(result).filter((move) => move.startsWith("spawn"))).toEqual([
      "spawn a > guard",
      "spawn a > nested",
      "spawn a > inTool",
    ]);
  });

  test("a runner's own provider is replaced too, and an agent that asks OpenAI is run as it is", async () => {
    const seen = [];
    const instructions = (_context, given) => String(seen.push(given));
    const [plain, viewed] = [agentWith({ instructions }), agentWith()];
    plain.on("agent_start", (_context, given) => seen.push(given));
    const runner = { modelProvider: { getModel: () => ownModel } };
    const model = { a: ["Hi."] };
    expect([(await talk(plain, { model })).reason, (await talk(viewed, { model }, { runner })).reason]).toEqual([
      null,
      null,
    ]);
    expect(seen.map((given) => given === plain)).toEqual([true, true]);
  });

  test("outside a scenario, the SDK is as it was", async () => {
    const agent = agentWith({ model: ownModel });
    await talk(agent, { model: { a: ["Hi."] } });
    await expect(sdkRun(agent, "go")).rejects.toThrow("own model");
  });

  test("the model is shown what the SDK alone would show it", async () => {
    const shout = handoff(agentWith({ name: "b" }), { inputType: z.object({ why: z.string() }), onHandoff() {} });
    const tools = [does("find", () => ({ id: 1 })), does("broken", () => Promise.reject(new Error("no")))];
    const agent = agentWith({ tools, handoffs: [shout] });
    const steps = [[call("find"), call("broken")], [call("transfer_to_b", { why: "x" })]];
    const result = await talk(agent, { model: { a: steps, b: ["Hi."] } });

    let shown;
    const getResponse = async ({ input }) => {
      shown = input;
      const calls = steps.shift()?.map(({ call: name, input = {} }) => ({
        type: "function_call",
        callId: name,
        name,
        arguments: JSON.stringify(input),
      }));
      const words = { type: "message", role: "assistant", content: [{ type: "output_text", text: "Hi." }] };
      return { usage: new Usage(), output: calls ?? [words] };
    };
    await new Runner({ modelProvider: { getModel: () => ({ getResponse }) } }).run(agent, "go");
    const results = shown.filter(({ type }) => type === "function_call_result");
    expect(results).toHaveLength(3);
    expect(lastShown(result).filter((line) => line.startsWith("tool"))).toEqual(
      results.map(({ output }) => `tool: ${output.text}`),
    );
  });

  test("a variant replaces instructions, and a subclass keeps its private fields", async () => {
    class Secretive extends Agent {
      #prompt = "Private.";
      getSystemPrompt() {
        return this.#prompt;
      }
    }
    const agent = new Secretive({ name: "a" });
    const model = ({ instructions }) => instructions;
    expect(dialogue(await talk(agent, { model }))[1]).toBe("a: Private.");
    expect(dialogue(await talk(agent, { model, instructions: { a: "Be brief." } }))[1]).toBe("a: Be brief.");
  });

  test("structured output is asked for and spoken as JSON", async () => {
    const agent = agentWith({ outputType: z.object({ ok: z.boolean() }) });
    const result = await talk(agent, { model: { a: ['{ "ok": true }'] } });
    expect(modelCallsOf(result.events)[0].settings.text.format.schema.required).toEqual(["ok"]);
    expect([result.verdict, dialogue(result)[1]]).toEqual(["pass", 'a: {"ok":true}']);
  });

  test("anything but an Agent is refused", () => {
    expect(() => openaiAgents({ name: "a" })).toThrow("needs an Agent");
  });
});

describe("tools", () => {
  const model = { a: [call("work"), "Done."] };

  test("a stand-in takes the tool's place, and its error reaches the model as the SDK words it", async () => {
    const agent = agentWith({ tools: [does("work", () => expect.unreachable())] });
    expect(lastShown(await talk(agent, { model, tools: { work: () => "fake" } }))).toContain("tool: fake");
    const result = await talk(agent, { model, tools: { work: () => Promise.reject(new Error("Down.")) } });
    expect(result.toolCalls[0].error).toBe("Down.");
    expect(lastShown(result).at(-1)).toContain("An error occurred");
  });

  test("a tool that throws has an error, and without an errorFunction it ends the run", async () => {
    const fail = () => Promise.reject(new Error("No stock."));
    const caught = await talk(agentWith({ tools: [does("work", fail)] }), { model });
    expect([caught.verdict, caught.toolCalls[0].error]).toEqual(["pass", expect.stringContaining("error occurred")]);
    const uncaught = await talk(agentWith({ tools: [does("work", fail, { errorFunction: null })] }), { model });
    expect([uncaught.reason, uncaught.toolCalls[0].error]).toEqual([expect.stringContaining("No stock."), "No stock."]);
  });

  test("toolChoice none offers no tool, and a script that calls one fails", async () => {
    const agent = agentWith({ tools: [does("work", () => "ok")], modelSettings: { toolChoice: "none" } });
    expect((await talk(agent, { model })).failures.map(({ code }) => code)).toEqual(["agent.bad-call"]);
  });

  test("a tool's timeout passes in virtual time", async () => {
    const agent = agentWith({ tools: [does("work", () => sleep(20_000), { timeoutMs: 5000 })] });
    const result = await talk(agent, { model });
    expect([result.reason, result.turns[0].latencyMs]).toEqual([null, 5200]);
    expect(lastShown(result).at(-1)).toContain("timed out");
    expect(result.toolCalls[0].error).toContain("timed out");
  });

  test("calls that the SDK answers or drops are in the trace, with their errors", async () => {
    const agent = agentWith({
      tools: [does("work", () => "ok")],
      handoffs: [agentWith({ name: "b" }), agentWith({ name: "c" })],
    });
    const a = [call("work", "{not json"), [call("transfer_to_b"), call("transfer_to_c")]];
    const result = await talk(agent, { model: { a, b: ["Hi."] } });
    expect(result.failures.map(({ code }) => code)).toEqual(["agent.bad-call", "agent.call-dropped"]);
    expect(result.toolCalls.map(({ agent, name, error }) => [agent, name, error])).toEqual([
      ["a", "work", expect.stringContaining("JSON")],
      ["a", "transfer_to_b", undefined],
      ["a", "transfer_to_c", "The SDK did not run this call."],
    ]);
  });

  test.each([
    [true, { output: "paid" }],
    [false, { error: expect.stringContaining("not approved") }],
  ])("approve gives %s", async (approved, outcome) => {
    const agent = agentWith({ tools: [does("work", () => "paid", { needsApproval: true })] });
    const result = await talk(agent, { model }, { approve: () => approved });
    expect([result.failures, result.toolCalls]).toMatchObject([[], [outcome]]);
    expect((await talk(agent, { model })).reason).toContain("work needs approval");
  });

  test("a streamed sub-agent's call is approved through its parent's run", async () => {
    const b = agentWith({ name: "b", tools: [does("work", () => "real", { needsApproval: true })] });
    const agent = agentWith({ tools: [b.asTool({ toolName: "ask", onStream() {} })] });
    const script = { a: [call("ask", { input: "?" }), "Done."], b: [call("work"), "Paid."] };
    const result = await talk(agent, { model: script, tools: { work: () => "fake" } }, { approve: () => true });
    expect([result.failures, result.toolCalls]).toMatchObject([[], [{ output: "Paid." }, { output: "fake" }]]);
    expect(moves(result)).toEqual(["start a", "spawn a > b", "return a", "end"]);
  });

  test("an approved tool of a sub-agent still meets its stand-in, and the scenario's model", async () => {
    const tools = [does("work", () => "real", { needsApproval: true })];
    const agent = agentWith({ tools: [agentWith({ name: "b", model: ownModel, tools }).asTool({ toolName: "ask" })] });
    const script = { a: [call("ask", { input: "?" }), "Done."], b: [call("work"), "Paid."] };
    const result = await talk(agent, { model: script, tools: { work: () => "fake" } }, { approve: () => true });
    expect(result.failures).toEqual([]);
    expect(result.toolCalls.find(({ name }) => name === "work").output).toBe("fake");
  });
});

describe("errors", () => {
  const tripping = [{ name: "rude", execute: async () => ({ tripwireTriggered: true }) }];

  test("words that an output guardrail blocks are never heard", async () => {
    const result = await talk(agentWith({ outputGuardrails: tripping }), { model: { a: ["A secret."] } });
    expect([result.verdict, dialogue(result)]).toEqual(["fail", ["caller: go"]]);
    expect(result.reason).toContain("Output guardrail triggered");
  });

  test("onError is the application's catch, and the turn that it caught stays out of history", async () => {
    const onError = (error) => (error instanceof InputGuardrailTripwireTriggered ? "I cannot help." : undefined);
    const execute = async ({ input }) => ({ tripwireTriggered: JSON.stringify(input).includes("one") });
    const agent = agentWith({ inputGuardrails: [{ name: "no ones", execute }] });
    const result = await talk(agent, { caller: ["one", "two"], model: () => "Sure." }, { onError });
    expect(result.failures).toEqual([]);
    expect(dialogue(result)).toEqual(["caller: one", "a: I cannot help.", "caller: two", "a: Sure."]);
  });

  test.each([
    ["too many turns", () => call("work"), "Max turns (3) exceeded"],
    ["an unknown tool", () => call("nope"), "nope not found"],
    ["a provider's error", () => ({ error: "overloaded" }), "500 overloaded"],
  ])("%s fails the run", async (_, model, reason) => {
    const result = await talk(agentWith({ tools: [does("work", () => "ok")] }), { model }, { maxTurns: 3 });
    expect(result.failures[0]).toMatchObject({ kind: "agent", message: expect.stringContaining(reason) });
  });
});

describe("under pressure", () => {
  test("an answer that the caller talks over runs to its end, and all of it stays in history", async () => {
    const agent = agentWith({ tools: [does("work", () => sleep(1000, "ok"))] });
    const caller = ["go", { say: "And?", atMs: 500 }];
    const result = await talk(agent, { caller, model: { a: [call("work"), "Done.", "Yes?"] } });
    expect(result.failures).toEqual([]);
    expect(lastShown(result)).toEqual(["user: go", "assistant: work()", "tool: ok", "assistant: Done.", "user: And?"]);
  });

  test.for([
    [true, false],
    [false, true],
  ])("a sub-agent that is given the signal (%s) goes on after a Stop: %s", async ([isGiven, goesOn]) => {
    const b = agentWith({ name: "b", tools: [does("wait", () => sleep(1000, "ok")), does("ship", () => "ok")] });
    const ask = does("ask", (_input, _context, { signal }) => sdkRun(b, "?", isGiven ? { signal } : {}).then(String));
    const model = { a: [call("ask")], b: [call("wait"), call("ship"), "Shipped."] };
    const result = await talk(agentWith({ tools: [ask] }), { model, caller: ["go", { stop: true, atMs: 500 }] });
    expect([result.failures, result.toolCalls.some(({ name }) => name === "ship")]).toEqual([[], goesOn]);
  });

  test("a tool that never ends is cancelled after a hang-up", async () => {
    const agent = agentWith({ tools: [does("work", () => new Promise(() => {}))] });
    const result = await talk(agent, { caller: ["go", { hangUp: true, atMs: 500 }], model: { a: [call("work")] } });
    expect([result.failures, result.toolCalls[0].error]).toEqual([[], "cancelled"]);
  });

  const slow = does("slow", () => sleep(700, "ok"));
  const helper = agentWith({ name: "helper", tools: [slow] });
  const check = [{ name: "check", execute: () => sleep(300, { tripwireTriggered: false }) }];
  const busy = agentWith({
    inputGuardrails: check,
    tools: [slow, helper.asTool({ toolName: "ask" })],
    handoffs: [agentWith({ name: "b", outputGuardrails: check })],
  });
  const model = ({ agent, messages }) => {
    const used = messages.some(({ role }) => role === "tool");
    if (agent === "a")
      return used
        ? ["Passing you on.", call("transfer_to_b")]
        : ["One moment.", call("slow"), call("ask", { input: "?" })];
    return agent === "helper" && !used ? call("slow") : "That is all done.";
  };

  test.each([false, true])("with voice %s, the caller can speak, hang up or stop at any moment", async (voice) => {
    const { virtualMs } = await talk(busy, { model, voice });
    for (let atMs = 0; atMs <= virtualMs; atMs += 150) {
      for (const step of [{ say: "Wait" }, { hangUp: true }, { stop: true }]) {
        const result = await talk(busy, { model, voice, caller: ["go", { ...step, atMs }] });
        expect(result.failures, JSON.stringify({ step, atMs })).toEqual([]);
        if (step.say) expect(lastShown(result).filter((line) => line === "user: Wait")).toHaveLength(1);
        else expect(result.messages.filter((message) => message.atMs > atMs)).toEqual([]);
      }
    }
  });
});

test("a request keeps the agent's model and settings, without what may hold a key", async () => {
  const modelSettings = { temperature: 0.2, providerData: { apiKey: "hunter22" } };
  const desk = new Agent({ name: "desk", model: "gpt-4.1", modelSettings });
  const { events } = await converse({ agent: openaiAgents(desk), caller: ["Hi"], model: { desk: ["Hello."] } });
  expect(events.find(({ settings }) => settings).settings).toMatchObject({ model: "gpt-4.1", temperature: 0.2 });
  expect(JSON.stringify(events)).not.toContain("hunter22");
});
