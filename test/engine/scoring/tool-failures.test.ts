import assert from "node:assert";
import { once } from "node:events";
import { createServer } from "node:http";
import { createRequire } from "node:module";
import { llm, voice } from "@livekit/agents";
import * as sdk from "@openai/agents";
import {
  agent,
  call,
  faultyModel,
  faultyTool,
  httpAgent,
  run,
  script,
  scriptedModel,
  tool,
  transcripts,
  turnByTurn,
} from "offbook";
import { livekit } from "offbook/livekit";
import { openaiAgents } from "offbook/openai-agents";
import { describe, expect, onTestFinished, test } from "vitest";
import { z } from "zod";
import { callingTool, does, sleep } from "../../support/conversation.ts";
import { project } from "../../support/project.ts";

const parameters = z.object({ id: z.string() });
const sdkTool = (execute, rest = {}) => sdk.tool({ name: "pay", description: "", parameters, execute, ...rest });
const sdkDesk = (tools, options = {}, rest = {}) =>
  openaiAgents(new sdk.Agent({ name: "desk", tools, ...rest }), options);
const livekitDesk = (tools, options = {}) =>
  livekit(() => new voice.Agent({ id: "desk", instructions: "", tools }), options);
/** Each makes an agent named desk whose one tool, pay, runs `work`. */
const DESKS = {
  "built-in": (work) =>
    agent({ name: "desk", instructions: "", tools: { pay: tool({ description: "", input: parameters, run: work }) } }),
  LiveKit: (work) => livekitDesk({ pay: llm.tool({ description: "", parameters, execute: async () => work() }) }),
  "OpenAI Agents": (work) =>
    sdkDesk([sdkTool(work)], { runner: { toolNotFoundBehavior: "return_error_to_model" }, onError: () => "Sorry." }),
};

const pay = call("pay", { id: "A1" });
const talk = (agent, rest = {}, steps = [pay]) =>
  run({ name: "test", agent, caller: script(["Pay"]), model: scriptedModel({ desk: [...steps, "Done."] }), ...rest });
const codes = async (running) => (await running).failures.map(({ code }) => code);
const ok = () => "ok";
const crash = () => undefined.id;
const throwing = (error) => () => {
  throw error;
};

describe.for(Object.entries(DESKS))("%s", ([, desk]) => {
  test("a programming error fails the run with the user's frames, which are not in the trace", async () => {
    for (const result of [await talk(desk(crash)), await talk(desk(ok), { tools: { pay: crash } })]) {
      expect(result.failures).toMatchObject([
        {
          code: "agent.tool-bug",
          message: expect.stringContaining("TypeError: Cannot read"),
          stack: expect.stringContaining("tool-failures.test.ts"),
        },
      ]);
      expect(result.eventsJson).not.toContain("tool-failures.test.ts");
    }
  });

  test("a tool that crashes long after the caller has left fails the run, unless that is expected", async () => {
    const [slow, caller] = [desk(() => sleep(40_000).then(crash)), script(["Pay", { hangUp: true, atMs: 500 }])];
    expect(await codes(talk(slow, { caller }))).toEqual(["agent.tool-bug"]);
    expect(await codes(talk(slow, { caller, expect: { calls: { name: "pay", error: true } } }))).toEqual([]);
  });

  test("a refusal or an injected fault passes, but is no call that succeeded", async () => {
    const refusing = desk(throwing(new Error("Too late.")));
    expect(await codes(talk(refusing))).toEqual([]);
    expect((await talk(refusing, { expect: { calls: "pay" } })).reason).toContain("pay was called, but failed");
    expect(await codes(talk(refusing, { expect: { calls: { name: "pay", times: 0 }, neverCalls: "pay" } }))).toEqual([
      "expectation.calls",
      "expectation.neverCalls",
    ]);
    const injected = await talk(desk(ok), { tools: { pay: faultyTool({ error: "TypeError" }) } });
    expect([injected.reason, injected.toolCalls[0].errorKind]).toEqual([null, "injected"]);
  });

  test.for([
    ["unknown-tool", "refund", { id: "A1" }],
    ["invalid-input", "pay", { id: 1 }],
  ])("a call with the error %s fails a script, and not a recording", async ([kind, name, input]) => {
    expect(await codes(talk(desk(ok), {}, [call(name, input)]))).toEqual(["agent.bad-call"]);
    expect(await codes(talk(desk(ok), { expect: { calls: { name, error: true } } }, [call(name, input)]))).toEqual([]);
    const recording = [
      { role: "user", content: "Pay" },
      { role: "assistant", tool_calls: [{ function: { name, arguments: JSON.stringify(input) } }] },
      { role: "assistant", content: "Done." },
    ];
    const recorded = await talk(desk(ok), transcripts([recording]));
    expect([recorded.reason, recorded.toolCalls[0].errorKind]).toEqual([null, kind]);
  });

  test("a turn that only the cap ends fails, unless that is expected", async () => {
    const model = scriptedModel(({ tools }) => (tools.length > 0 ? pay : "I give up."));
    const { failures, toolCalls } = await talk(desk(ok), { model });
    expect(failures).toMatchObject([
      { code: "agent.step-cap", message: expect.stringContaining(`pay ${toolCalls.length} times`) },
    ]);
    expect(await codes(talk(desk(ok), { model, expect: { failures: "agent.step-cap" } }))).toEqual([]);
  });
});

test.for([
  ["an assertion of Node's", () => assert.equal(1, 2), "bug"],
  ["an assertion of Vitest's", () => expect(1).toBe(2), "bug"],
  ["text that is not JSON", () => JSON.parse("{"), "bug"],
  ["a result that the trace cannot hold", () => JSON.parse(`${"[".repeat(600)}${"]".repeat(600)}`), "bug"],
  ["a URL that is none", () => fetch("nowhere"), "bug"],
  ["a module that is not there", () => createRequire(import.meta.url)("./gone.cjs"), "bug"],
  ["a network failure", throwing(new TypeError("fetch failed")), undefined],
  ["an error with a name of its own", throwing(Object.assign(new RangeError("No."), { name: "OverLimit" })), undefined],
  ["a thrown string", throwing("No."), undefined],
])("the kind of %s", async ([, work, kind]) => {
  const { toolCalls, verdict } = await run(callingTool(work));
  expect([toolCalls[0].errorKind, typeof toolCalls[0].error, verdict]).toEqual([
    kind,
    "string",
    kind ? "fail" : "pass",
  ]);
});

test.for([
  ["AttributeError: 'NoneType' object has no attribute 'id'", "bug"],
  ["java.lang.NullPointerException: order is null", "bug"],
  ["ValueError: no such order", undefined],
])("the kind of an HTTP agent's %s", async ([error, kind]) => {
  const reply = JSON.stringify({ events: [{ call: "pay", error }, { say: "Sorry." }] });
  const server = createServer((_, response) => response.end(reply)).listen(0, "127.0.0.1");
  onTestFinished(() => void server.close());
  await once(server, "listening");
  const { toolCalls } = await talk(httpAgent(`http://127.0.0.1:${server.address().port}`), { model: undefined });
  expect(toolCalls.map(({ errorKind }) => errorKind)).toEqual([kind]);
});

test("only an expectation that matches a crash excuses it", async () => {
  const model = scriptedModel({ a: [call("work"), "One.", call("work"), "Two."] });
  const twice = (expect) => codes(run(callingTool(crash, { caller: script(["1", "2"]), model, expect })));
  expect(await twice({ calls: { name: "work", error: "undefined" } })).toEqual([]);
  expect(await twice({ afterTurn: { 1: { calls: { name: "work", error: true } } } })).toEqual(["agent.tool-bug"]);
  expect(await twice({ calls: { name: "work", error: "too late" } })).toContain("agent.tool-bug");
});

describe("OpenAI Agents", () => {
  const copied = (original) => ({
    ...original,
    invoke: (...args) => Promise.resolve().then(() => original.invoke(...args)),
  });

  test.for([
    ["an errorFunction", (work) => sdkTool(work, { errorFunction: () => "Oops." })],
    ["no errorFunction", (work) => sdkTool(work, { errorFunction: null })],
    ["a timeout", (work) => sdkTool(work, { timeoutMs: 1000 })],
    ["a new invoke", (work) => copied(sdkTool(work))],
  ])("a bug is told from a refusal in a tool with %s", async ([, toolOf]) => {
    const plainCatch = Promise.prototype.catch;
    const recovered = () => Promise.reject(new TypeError("Handled.")).catch(throwing(new Error("No.")));
    const kindOf = async (work) => (await talk(sdkDesk([toolOf(work)]))).toolCalls[0].errorKind;
    expect([await kindOf(crash), await kindOf(recovered)]).toEqual(["bug", undefined]);
    expect(Promise.prototype.catch).toBe(plainCatch);
  });

  test("a bug does not pass in a wrapper that hides it, past a timeout, or in a guardrail that onError covers", async () => {
    const broken = sdkTool(crash);
    const hiding = { ...broken, invoke: (context, input) => sleep(1).then(() => broken.invoke(context, input)) };
    expect(await codes(talk(sdkDesk([hiding])))).toEqual(["bench.adapter"]);
    const slow = sdkTool(() => sleep(20).then(crash), { timeoutMs: 10 });
    expect(await codes(talk(sdkDesk([slow])))).toEqual(["agent.tool-bug"]);
    const guarded = sdkDesk([sdkTool(ok, { inputGuardrails: [{ name: "g", run: crash }] })], { onError: ok });
    expect(await codes(talk(guarded, { model: scriptedModel({ desk: [pay] }) }))).toEqual(["agent.tool-bug"]);
  });

  test("a tool that marks its span and goes on has succeeded", async () => {
    const marking = sdkTool(() => sdk.getCurrentSpan().setError({ message: "Used the cache." }) ?? "ok");
    expect(await codes(talk(sdkDesk([marking]), { expect: { calls: "pay" } }))).toEqual([]);
  });

  test("a copied tool whose JSON Schema zod cannot convert still takes a stand-in", async () => {
    const schema = { type: "object", properties: {}, not: { required: ["all"] } };
    const desk = sdkDesk([copied(sdkTool(crash, { strict: false, parameters: schema }))]);
    expect(await codes(talk(desk, { tools: { pay: ok }, expect: { calls: "pay" } }))).toEqual([]);
  });

  test("the stand-in of a copied tool gets only arguments that fit its schema", async () => {
    const seen = [];
    const tools = { pay: (input) => seen.push(input) };
    const desk = sdkDesk([copied(sdkTool(() => seen.push("real")))]);
    expect(await codes(talk(desk, { tools }, [call("pay", { id: 1 }), pay]))).toEqual(["agent.bad-call"]);
    expect(seen).toEqual([{ id: "A1" }]);
  });

  test("a handoff or a hosted tool takes no stand-in, and a hosted tool no neverCalls", async () => {
    const desk = sdkDesk([sdk.webSearchTool()], {}, { handoffs: [new sdk.Agent({ name: "billing" })] });
    for (const name of ["web_search", "transfer_to_billing"]) {
      expect(await talk(desk, { tools: { [name]: ok } }, [])).toMatchObject({
        verdict: "error",
        reason: expect.stringContaining("cannot take effect"),
      });
    }
    await expect(talk(desk, { expect: { neverCalls: "web_search" } }, [])).rejects.toThrow("cannot be seen");
  });
});

describe("LiveKit", () => {
  test("a fixed script may use every step that maxToolSteps allows, and a call past them is dropped", async () => {
    const desk = DESKS.LiveKit(ok);
    expect(await codes(talk(desk, {}, Array(4).fill(pay)))).toEqual([]);
    const model = scriptedModel({ desk: [...Array(4).fill(pay), ["Paying.", pay]] });
    const { failures, toolCalls } = await talk(desk, { model });
    expect(failures.map(({ code }) => code)).toEqual(["agent.step-cap", "agent.call-dropped"]);
    expect(toolCalls.at(-1)).toMatchObject({ name: "pay", errorKind: "dropped" });
  });

  test("a stand-in hands off as the real tool does", async () => {
    const transfer = () => llm.handoff({ agent: new voice.Agent({ id: "human", instructions: "" }), returns: "moved" });
    const real = await talk(DESKS.LiveKit(transfer));
    const replaced = await talk(DESKS.LiveKit(ok), { tools: { pay: transfer } });
    expect(real.transitions[1]).toMatchObject({ to: "human", cause: "tool pay" });
    expect(replaced.digest).toBe(real.digest);
  });
});

test("a call that a reply in a tool or an adapter leaves out fails the run", async () => {
  const model = scriptedModel({ a: [call("work"), ["Paying.", pay], "Done."] });
  expect(await codes(run(callingTool((ctx) => ctx.reply(), { model })))).toEqual(["agent.call-dropped"]);
  const forgetful = turnByTurn("desk", ({ host, history, say }) => ({
    async answer({ floor }) {
      const prompt = { agent: "desk", session: 0, instructions: "", toolSpecs: [], thread: history.threadOf([], 0) };
      await say((await host.ask({ ...prompt, cancellation: floor })).text);
    },
  }));
  const rest = { model: scriptedModel({ desk: [["Paying.", pay]] }) };
  expect(await codes(talk(forgetful, rest))).toEqual(["agent.call-dropped"]);
  expect(await codes(talk(forgetful, { ...rest, expect: { failures: "agent.call-dropped" } }))).toEqual([]);
});

test.for([
  [{ on: 1 }, [pay], false],
  [{ on: [1, 2] }, [pay], true],
  [{}, [], true],
  [{ rate: 0.5 }, [], false],
  [{ on: 5, rate: 0.5 }, [pay], false],
])("a fault that is due must strike (%j)", async ([when, steps, isMissed]) => {
  const tools = { pay: faultyTool({ error: "Down.", ...when }) };
  expect(await codes(talk(DESKS["built-in"](ok), { tools }, steps))).toEqual(isMissed ? ["script.fault-missed"] : []);
});

test("so must a model's", async () => {
  const model = faultyModel(scriptedModel({ a: [call("work"), "Done."] }), { stallMs: 10, on: 3 });
  expect((await run(callingTool(ok, { model }))).reason).toContain(
    "due on call 3 to the model, but there were 2 calls",
  );
});

test("a perturbed run is not blamed for what its script does once it no longer fits", async () => {
  const tools = {
    load: does(({ state }) => Object.assign(state, { order: {} })),
    use: does(({ state }) => state.order.id),
  };
  const rest = {
    agent: agent({ name: "a", instructions: "", tools }),
    model: scriptedModel({ a: [call("load"), call("use"), "Done."] }),
  };
  const perturb = [{ tool: "load", fails: "once" }];
  expect(await codes(run(callingTool(ok, { ...rest, perturb })))).toEqual(["bench.script-diverged"]);
  const late = { perturb: [{ tool: "work", lateMs: 10 }] };
  expect(await codes(run(callingTool(crash, late)))).toEqual(["agent.tool-bug"]);
  const model = scriptedModel({ a: [call("work"), call("gone"), "Done."] });
  expect(await codes(run(callingTool(ok, { ...late, model })))).toEqual(["agent.bad-call"]);
});

test("the summary counts errors that fail no run, and explore finds nothing in those that are expected", async () => {
  const { offbook } = project({
    "a.scenario.ts": `
      import { agent, call, faultyTool, scenario, script, scriptedModel, tool, transcripts } from "offbook";
      const does = (run) => tool({ description: "", run });
      const desk = agent({ name: "desk", instructions: "", tools: { refuse: does(() => Promise.reject(new Error("No."))), crash: does(() => null.id) } });
      const tool_calls = ["refuse", "refuse", "gone"].map((name) => ({ function: { name, arguments: "{}" } }));
      export default [
        scenario({ name: "recorded", agent: desk, ...transcripts([[{ role: "user", content: "Hi" }, { role: "assistant", tool_calls }, { role: "assistant", content: "Sorry." }]]) }),
        scenario({ name: "expected", agent: desk, caller: script(["Hi"]), model: scriptedModel({ desk: [call("crash"), call("refuse"), "Sorry."] }),
          tools: { refuse: faultyTool({ error: "Down." }) }, expect: { calls: { name: "crash", error: true } } }),
      ];`,
  });
  expect(await offbook(["run", "--in-process"])).toMatchObject({
    code: 0,
    stdout: expect.stringContaining("2 refusals by tools, 1 bad call by models"),
  });
  expect(await offbook(["explore", "--runs", "60", "--no-model-choices"])).toMatchObject({ code: 0 });
});
