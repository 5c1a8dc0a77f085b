/** Apps that make their own runs of the OpenAI Agents SDK, under plain `app()`. */
import { once } from "node:events";
import { createServer } from "node:http";
import {
  Agent,
  BatchTraceProcessor,
  handoff,
  MCPServerStdio,
  MemorySession,
  OpenAITracingExporter,
  Runner,
  RunState,
  run,
  setTraceProcessors,
  setTracingDisabled,
  tool,
  Usage,
} from "@openai/agents";
import { app, call, modelCallsOf } from "offbook";
import OpenAI from "openai";
import { describe, expect, onTestFinished, test } from "vitest";
import { z } from "zod";
import { converse, dialogue, moves, sleep } from "../../support/conversation.ts";

const does = (name, execute, rest = {}) => tool({ name, description: "", parameters: z.object({}), execute, ...rest });
const agentOf = (name, rest = {}) => new Agent({ name, instructions: "Help.", ...rest });
const talk = (answer, model, rest = {}) => converse({ agent: app(() => answer), caller: ["go"], model, ...rest });
const answerOf = (agent) => async (text) => String((await run(agent, text)).finalOutput);
const outcomes = ({ toolCalls }) => toolCalls.map(({ name, output, error }) => [name, output ?? error]);
const codes = ({ failures }) => failures.map(({ code }) => code);
const crash = () => undefined.id;
const ask = call("ask", { input: "?" });

function turnTracingOn(processors) {
  setTraceProcessors(processors);
  setTracingDisabled(false);
  onTestFinished(() => {
    setTracingDisabled(true);
    setTraceProcessors([]);
  });
}

describe("the stack", () => {
  const guardedBy = (execute) => ({
    inputGuardrails: [{ name: "g", execute: (input) => execute(input).then(Object) }],
  });
  const screened = guardedBy(({ input }) => run(agentOf("screen"), input));

  test("a sub-agent's guardrail and handoff stay inside it, whatever the handoff's name and filter", async () => {
    const inputFilter = (data) => ({ ...data, inputHistory: "New.", preHandoffItems: [], newItems: [] });
    const b = agentOf("b", {
      ...screened,
      handoffs: [handoff(agentOf("c"), { toolNameOverride: "next", inputFilter })],
    });
    const a = agentOf("a", { ...screened, tools: [b.asTool({ toolName: "ask" })] });
    const model = { a: [ask, "Done."], b: [call("next")], c: ["Found."], screen: ["Fine.", "Fine."] };
    const result = await talk(answerOf(a), model, { expect: { results: { c: "Found." }, calls: ["ask", "next"] } });
    expect([result.failures, moves(result)]).toEqual([
      [],
      [
        "start a",
        "spawn a > screen",
        "return a",
        "spawn a > b",
        "spawn a > b > screen",
        "return a > b",
        "handoff a > c",
        "return a",
        "end",
      ],
    ]);
  });

  test("a guardrail's request through a plain client is not its agent's", async () => {
    const check = () => new OpenAI({ apiKey: "none" }).responses.create({ model: "gpt-4.1", input: "go" });
    const result = await talk(answerOf(agentOf("a", guardedBy(check))), { a: ["Done."], app: ["Fine."] });
    expect([result.failures, moves(result)]).toEqual([[], ["start a", "spawn a > app", "return a", "end"]]);
  });

  test("a run beside the conversation's is in none of its tools, and its guardrail hands nothing off", async () => {
    const a = agentOf("a", { tools: [does("work", () => sleep(2000, "ok"))] });
    const answer = (text) => {
      void sleep(500).then(() => run(agentOf("title", screened), text));
      return answerOf(a)(text);
    };
    const result = await talk(answer, { a: [call("work"), "Done."], title: ["Work"], screen: ["Fine."] });
    expect(result.transitions.map(({ stack, cause }) => `${stack}: ${cause}`).slice(1, 3)).toEqual([
      "a > title: the app's code",
      "a > title > screen: guardrail",
    ]);
    expect([result.failures, outcomes(result)]).toEqual([[], [["work", "ok"]]]);
  });

  test("a sub-agent returns what its run does: a tool's result, or a guardrail's error", async () => {
    const outputGuardrails = [{ name: "no", execute: async () => ({ tripwireTriggered: true }) }];
    const b = agentOf("b", { tools: [does("work", () => "ok")], toolUseBehavior: "stop_on_first_tool" });
    const a = agentOf("a", {
      tools: [b.asTool({ toolName: "ask" }), agentOf("c", { outputGuardrails }).asTool({ toolName: "pry" })],
    });
    const model = { a: [ask, call("pry", { input: "?" }), "Done."], b: [call("work")], c: ["A secret."] };
    const { transitions, toolCalls } = await talk(answerOf(a), model);
    expect(transitions.filter(({ kind }) => kind === "return")).toMatchObject([
      { result: "ok" },
      { error: expect.stringContaining("guardrail") },
    ]);
    expect(toolCalls).toMatchObject([{ output: "ok" }, { output: "ok" }, { error: expect.any(String) }]);
  });

  test.for(["session", "previousResponseId"])("a streamed app remembers through its %s", async (memory) => {
    let agent = agentOf("a", { handoffs: [agentOf("b", { tools: [does("work", () => "ok")] })] });
    let options = memory === "session" ? { session: new MemorySession() } : {};
    async function* answer(text) {
      const stream = await run(agent, text, { ...options, stream: true });
      yield* stream.toTextStream();
      await stream.completed;
      agent = stream.lastAgent;
      if (memory !== "session") options = { previousResponseId: stream.lastResponseId };
    }
    const model = { a: [["Passing you on.", call("transfer_to_b")]], b: ["Yes?", call("work"), "Done."] };
    const result = await talk(answer, model, { caller: ["one", "two"], expect: { stack: ["a", "b"], calls: "work" } });
    expect([result.failures, dialogue(result)]).toEqual([
      [],
      ["caller: one", "a: Passing you on.", "b: Yes?", "caller: two", "b: Done."],
    ]);
    expect(modelCallsOf(result.events).at(-1).thread.slice()[0].text).toBe("one");
  });

  test("a streamed run that is aborted, or outlives its words, does not make the next turn's a sub-agent", async () => {
    const slow = [{ name: "slow", execute: () => sleep(5000, { tripwireTriggered: false }) }];
    async function* answer(text, { signal }) {
      const stream = await run(agentOf("a", { outputGuardrails: slow }), text, {
        stream: true,
        signal: text === "one" ? signal : undefined,
      });
      for await (const { data } of stream) {
        if (data?.type === "output_text_delta") yield data.delta;
        if (data?.type === "response_done") return;
      }
    }
    const result = await talk(answer, () => "Yes.", { caller: ["one", { say: "two", atMs: 50 }, "three"] });
    expect([result.failures, moves(result)]).toEqual([[], ["start a", "end"]]);
    expect(dialogue(result).slice(1)).toEqual(["caller: two", "a: Yes.", "caller: three", "a: Yes."]);
  });

  test("a model that sends no request is no pass", async () => {
    const output = [{ type: "message", role: "assistant", content: [{ type: "output_text", text: "Hi." }] }];
    const model = { getResponse: async () => ({ usage: new Usage(), output }) };
    expect((await talk(answerOf(agentOf("a", { model })), {})).reason).toContain(
      "The model of a answered, but sent no",
    );
  });
});

describe("tools", () => {
  test.for([true, false])("each has its own duration, and a swallowed bug fails the run (tracing %s)", async (isOn) => {
    if (isOn) turnTracingOn([]);
    const refuse = () => Promise.reject(new Error("No."));
    const tools = [
      does("slow", () => sleep(900, "ok")),
      Object.freeze(does("broken", () => sleep(100).then(crash))),
      does("strict", refuse),
    ];
    const result = await talk(answerOf(agentOf("a", { tools })), { a: [tools.map(({ name }) => call(name)), "Done."] });
    expect([codes(result), result.toolCalls]).toMatchObject([
      ["agent.tool-bug"],
      [{ durationMs: 900 }, { durationMs: 100, errorKind: "bug" }, { durationMs: 0, error: expect.any(String) }],
    ]);
  });

  test("a call that a guardrail refuses is no success, beside one to the same tool that is", async () => {
    const check = async ({ toolCall }) => ({
      behavior: toolCall.arguments.includes("B") ? { type: "rejectContent", message: "Later." } : { type: "allow" },
    });
    const pay = does("pay", ({ id }) => id, {
      parameters: z.object({ id: z.string() }),
      inputGuardrails: [{ name: "g", run: check }],
    });
    for (const toolUseBehavior of ["run_llm_again", "stop_on_first_tool"]) {
      const model = ({ messages }) =>
        messages.length > 1 ? "Done." : [call("pay", { id: "B" }), call("pay", { id: "A" })];
      const { toolCalls } = await talk(answerOf(agentOf("a", { tools: [pay], toolUseBehavior })), model);
      expect(toolCalls).toMatchObject([{ error: "Later." }, { output: "A" }]);
    }
  });

  test.for([
    ["yes", { output: "paid" }],
    ["no", { error: "Not today." }],
  ])("a sub-agent's call waits in a saved state until the caller says %s", async ([word, outcome]) => {
    const b = agentOf("b", { tools: [does("pay", () => "paid", { needsApproval: true })] });
    const a = agentOf("a", { tools: [b.asTool({ toolName: "ask" })] });
    let saved: string | undefined;
    const answer = async (text) => {
      const state = saved && (await RunState.fromString(a, saved));
      for (const item of state ? state.getInterruptions() : []) {
        if (text === "yes") state.approve(item);
        else state.reject(item, { message: "Not today." });
      }
      const result = await run(a, state ?? text);
      saved = result.state.toString();
      return result.interruptions.length > 0 ? "May I?" : result.finalOutput;
    };
    const model = { a: [ask, "Done."], b: [call("pay"), "Settled."] };
    const result = await talk(answer, model, { caller: ["go", word] });
    expect([result.failures, result.toolCalls]).toMatchObject([[], [{ output: "Settled." }, outcome]]);
    expect(moves(result)).toEqual(["start a", "spawn a > b", "return a", "spawn a > b", "return a", "end"]);
    saved = undefined;
    const unanswered = await talk(answer, { a: [ask], b: [call("pay")] }, { expect: { calls: "ask" } });
    expect(unanswered.verdict).not.toBe("pass");
  });

  test("an MCP server's slower answer is waited for, its notifications are not, and its isError is an error", async () => {
    const source = `require("readline").createInterface(process.stdin).on("line", (line) => {
      const { id, method, params } = JSON.parse(line);
      const result = {
        initialize: { protocolVersion: params?.protocolVersion, capabilities: { tools: {} }, serverInfo: { name: "s", version: "1" } },
        "tools/list": { tools: ["read-file", "lose-file"].map((name) => ({ name, inputSchema: { type: "object" } })) },
        "tools/call": { content: [{ type: "text", text: params?.name }], isError: params?.name === "lose-file" },
      }[method];
      if (id !== undefined) setTimeout(console.log, result?.isError ? 50 : 0, JSON.stringify({ jsonrpc: "2.0", id, ...(result ? { result } : { error: { code: -32601, message: "" } }) }));
    })`;
    const answer = async (text) => {
      const server = new MCPServerStdio({ command: process.execPath, args: ["-e", source] });
      await server.connect();
      await sleep(1000);
      return answerOf(agentOf("a", { mcpServers: [server] }))(text).finally(() => server.close());
    };
    const { failures, toolCalls } = await talk(answer, { a: [[call("read_file"), call("lose_file")], "Done."] });
    expect([failures, toolCalls]).toMatchObject([
      [],
      [{ output: { text: "read-file" } }, { error: expect.stringContaining("lose-file") }],
    ]);
  });
});

test("the app's hooks and trace processors see its own objects and spans, and nothing is exported", async () => {
  const requests = [];
  const server = createServer((request, response) => response.end(String(requests.push(request.url))));
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close());
  const endpoint = `http://127.0.0.1:${server.address().port}/traces`;
  const spans = [];
  const processors = [
    new BatchTraceProcessor(new OpenAITracingExporter({ apiKey: "none", endpoint })),
    new BatchTraceProcessor({ export: async (items) => spans.push(...items.map(({ spanData }) => spanData?.type)) }),
  ];
  turnTracingOn(processors);
  let parses = 0;
  const work = does("work", () => "ok", { parameters: z.object({}).refine(() => ++parses) });
  const [a, runner, seen] = [agentOf("a", { tools: [work] }), new Runner(), []];
  const { invoke } = work;
  runner.on("agent_tool_end", (_context, agent, used) => seen.push(agent === a, used === work, used.invoke === invoke));
  const result = await talk(async (text) => (await runner.run(a, text)).finalOutput, { a: [call("work"), "Done."] });
  for (const processor of processors) await processor.forceFlush();
  expect([result.failures, seen, parses, requests]).toEqual([[], [true, true, true], 1, []]);
  expect([spans.includes("function"), spans.includes("custom")]).toEqual([true, false]);
});

test("a loop that only maxTurns ends fails, though the app catches the error", async () => {
  const answer = answerOf(agentOf("desk", { tools: [does("work", () => "ok")] }));
  const result = await talk(
    (text) => answer(text).catch(() => "Sorry."),
    () => call("work"),
  );
  expect(codes(result)).toEqual(["agent.step-cap"]);
});
