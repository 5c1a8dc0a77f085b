import { createOpenAI } from "@ai-sdk/openai";
import { Command, MemorySaver, MessagesAnnotation, START, StateGraph } from "@langchain/langgraph";
import { ChatOpenAI } from "@langchain/openai";
import { Agent } from "@mastra/core/agent";
import { Mastra } from "@mastra/core/mastra";
import { InMemoryStore } from "@mastra/core/storage";
import { createTool } from "@mastra/core/tools";
import { createStep, createWorkflow } from "@mastra/core/workflows";
import { context, trace } from "@opentelemetry/api";
import { NodeTracerProvider } from "@opentelemetry/sdk-trace-node";
import { generateText } from "ai";
import { createAgent, humanInTheLoopMiddleware, summarizationMiddleware, tool, toolRetryMiddleware } from "langchain";
import { app, call } from "offbook";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { z } from "zod";
import { chat, codes, loop, talk } from "../../../support/chat-app.ts";
import { converse, moves } from "../../../support/conversation.ts";

const talkTo = (open, model, { agents, ...rest } = {}) =>
  converse({ agent: app(open, { agents }), caller: ["Refund me"], model, ...rest });
const stacksOf = (result) => result.transitions.map(({ stack }) => stack).filter(Boolean);

const aiModel = createOpenAI({ apiKey: "none" }).chat("gpt-4.1");
const chatModel = (options) => new ChatOpenAI({ model: "gpt-4.1", apiKey: "none", ...options });
const chainTool = (name, work) => tool(work, { name, description: "A tool.", schema: z.object({}) });
const chainAgent = (options) =>
  createAgent({ name: "desk", model: chatModel(), checkpointer: new MemorySaver(), ...options });
const THREAD = { configurable: { thread_id: "1" } };
const answerOf = (graph) => async (text) =>
  (await graph.invoke({ messages: [{ role: "user", content: text }] }, THREAD)).messages.at(-1).text;
const mastraAgent = (name, options) =>
  new Agent({ id: `${name}-id`, name, instructions: `You are ${name}.`, model: aiModel, ...options });

describe("a call that waits for approval", () => {
  const APPS = {
    "the AI SDK": () => {
      const tools = { refund: { inputSchema: z.object({}), needsApproval: true, execute: () => "paid" } };
      const messages = [];
      let approvalId: string | undefined;
      return async (text) => {
        const decision = { type: "tool-approval-response", approvalId, approved: text === "Yes", reason: "Not now" };
        messages.push(approvalId ? { role: "tool", content: [decision] } : { role: "user", content: text });
        const result = await generateText({ model: aiModel, system: "You are desk.", tools, messages });
        messages.push(...result.response.messages);
        approvalId = result.content.at(-1).approvalId;
        return result.text || "Sure?";
      };
    },
    LangChain: () => {
      const middleware = [humanInTheLoopMiddleware({ interruptOn: { refund: true } })];
      const agent = chainAgent({ tools: [chainTool("refund", () => "paid")], middleware });
      let isPaused = false;
      return async (text) => {
        const decisions = [text === "Yes" ? { type: "approve" } : { type: "reject", message: "Not now" }];
        const result = await agent.invoke(
          isPaused ? new Command({ resume: { decisions } }) : { messages: text },
          THREAD,
        );
        isPaused = "__interrupt__" in result;
        return isPaused ? "Sure?" : result.messages.at(-1).text;
      };
    },
    Mastra: () => {
      const refund = createTool({ id: "refund", description: "Refund.", requireApproval: true, execute: () => "paid" });
      const agent = mastraAgent("desk", { tools: { refund } });
      new Mastra({ agents: { agent }, storage: new InMemoryStore() });
      let runId: string;
      return async (text) => {
        if (text === "Yes") return (await agent.approveToolCallGenerate({ runId })).text;
        if (text === "No") return (await agent.declineToolCallGenerate({ runId, reason: "Not now" })).text;
        ({ runId } = await agent.generate(text));
        return "Sure?";
      };
    },
  };

  test.each(Object.entries(APPS))("in %s has a result only if it ran", async (_, open) => {
    const result = await talkTo(
      open,
      { desk: [call("refund"), "Not refunded.", call("refund"), "Refunded."] },
      { caller: ["Refund me", "No", "Refund me", "Yes"], agents: { desk: "You are desk" } },
    );
    expect(result.failures).toEqual([]);
    expect(result.toolCalls.map(({ error, output }) => ({ error, output }))).toEqual([
      { error: "Not now" },
      { output: "paid" },
    ]);
  });
});

describe("LangGraph", () => {
  const step = (name) => async (state) => ({
    messages: [await chatModel().invoke([{ role: "system", content: `You are ${name}.` }, ...state.messages])],
  });
  const chain = (nodes) => () =>
    answerOf(new StateGraph(MessagesAnnotation).addSequence(nodes).addEdge(START, Object.keys(nodes)[0]).compile());

  test.each([
    ["a node", { draft: step("writer") }, {}, "draft"],
    ["`agents` before a node", { draft: step("writer") }, { writer: "You are writer" }, "writer"],
    ["nothing for a generic node", { callModel: step("writer") }, {}, "app"],
    ["the node of an unnamed agent", { draft: createAgent({ model: chatModel() }).graph }, {}, "draft"],
    ["an agent's own name", { draft: createAgent({ name: "poet", model: chatModel() }).graph }, {}, "poet"],
    ["the node around another client", { draft: () => loop("writer", "Refund me").then(() => ({})) }, {}, "draft"],
  ])("takes the name from %s", async (_, nodes, agents, name) => {
    const result = await talkTo(chain(nodes), { [name]: ["Done."] }, { agents, expect: { stack: [name] } });
    expect(result.failures).toEqual([]);
  });

  test("a sub-agent has its own name or none, never its parent's, in any framework", async () => {
    const tools = [
      chainTool("unnamed", () => answerOf(createAgent({ model: chatModel() }))("Go")),
      chainTool("other", async () => (await mastraAgent("clerk").generate("Go")).text),
    ];
    const result = await talkTo(() => answerOf(chainAgent({ tools })), {
      desk: [call("unnamed"), call("other"), "Done."],
      app: ["One."],
      clerk: ["Two."],
    });
    expect(stacksOf(result)).toEqual(["desk", "desk > app", "desk", "desk > clerk", "desk"]);
  });

  test("a tool that middleware retries has its last outcome, and a summary is a sub-agent's", async () => {
    const open = () => {
      let tries = 0;
      const tools = [chainTool("refund", () => (++tries > 1 ? "paid" : Promise.reject(new Error("Busy"))))];
      const summary = summarizationMiddleware({ model: chatModel(), trigger: { messages: 5 }, keep: { messages: 1 } });
      return answerOf(chainAgent({ tools, middleware: [toolRetryMiddleware({ jitter: false }), summary] }));
    };
    const result = await talkTo(
      open,
      { desk: [call("refund"), "Refunded.", "Bye."], SummarizationMiddleware: ["A refund."] },
      { caller: ["Refund me", "Thanks"] },
    );
    expect(result.failures).toEqual([]);
    expect(result.toolCalls).toMatchObject([{ output: "paid", durationMs: 1000 }]);
    expect(stacksOf(result)).toEqual(["desk", "desk > SummarizationMiddleware", "desk"]);
  });

  test("needs neither LangSmith nor the download of its tokenizer", async () => {
    vi.stubEnv("LANGSMITH_TRACING", "true");
    vi.stubEnv("LANGSMITH_ENDPOINT", "http://127.0.0.1:9");
    onTestFinished(() => void vi.unstubAllEnvs());
    const once = () => talkTo(() => answerOf(chainAgent({ model: chatModel({ streaming: true }) })), { desk: ["No."] });
    const result = await once();
    expect(result.failures).toEqual([]);
    expect((await once()).digest).toBe(result.digest);
  });
});

describe("Mastra", () => {
  const answerBy = (agent, options) => async (text) => (await agent.generate(text, options)).text;

  test("a processor's agent is a sub-agent", async () => {
    const structuredOutput = { schema: z.object({ ok: z.boolean() }), model: aiModel };
    const result = await talkTo(() => answerBy(mastraAgent("desk"), { structuredOutput }), {
      desk: ["Refunded."],
      "structured-output-structurer": ['{"ok":true}'],
    });
    expect(stacksOf(result)).toEqual(["desk", "desk > structured-output-structurer", "desk"]);
  });

  test("a result that the tool's schema refuses, and a workflow that crashes, are broken tools", async () => {
    const silence = vi.spyOn(console, "error").mockImplementation(() => {});
    onTestFinished(() => silence.mockRestore());
    const schemas = { description: "A tool.", inputSchema: z.object({}), outputSchema: z.object({ sum: z.number() }) };
    const tools = { count: createTool({ id: "count", ...schemas, execute: () => ({ sum: "3" }) }) };
    const crash = createStep({ id: "crash", ...schemas, execute: ({ inputData }) => inputData.order.sum });
    const workflows = {
      pay: createWorkflow({ id: "pay", ...schemas })
        .then(crash)
        .commit(),
    };
    const result = await talkTo(() => answerBy(mastraAgent("desk", { tools, workflows })), {
      desk: [call("count"), call("workflow-pay", { inputData: {} }), "Done."],
    });
    expect(codes(result)).toEqual(["agent.tool-bug", "agent.tool-bug"]);
  });
});

test("OpenTelemetry's spans name the agents, place a sub-agent and show a tool's crash", async () => {
  new NodeTracerProvider().register({ propagator: null });
  onTestFinished(() => void [trace.disable(), context.disable()]);
  const inSpan = (operation, attributes, work) =>
    trace
      .getTracer("app")
      .startActiveSpan(operation, { attributes: { "gen_ai.operation.name": operation, ...attributes } }, (span) =>
        Promise.resolve()
          .then(work)
          .catch((error) => span.recordException(error) ?? "Something went wrong.")
          .finally(() => span.end()),
      );
  const agent = (name, text, tools) =>
    inSpan("invoke_agent", { "gen_ai.agent.name": name }, () =>
      inSpan("chat", {}, () => loop("anyone", text, { tools })),
    );
  const traced = (name, work) => ({ [name]: () => inSpan("execute_tool", { "gen_ai.tool.name": name }, work) });
  const tools = {
    ...traced("ask", () => agent("clerk", "Go")),
    ...traced("wait", () => ""),
    ...traced("crash", () => null.sum),
  };
  const result = await talkTo(() => (text) => agent("desk", text, tools), {
    desk: [[call("wait"), call("ask")], call("crash"), "Done."],
    clerk: ["Gone."],
  });
  expect(moves(result)).toEqual(["start desk", "spawn desk > clerk", "return desk", "end"]);
  expect(result.transitions[1].cause).toBe("tool ask");
  expect(codes(result)).toEqual(["agent.tool-bug"]);
});

test("with no hook, a result is read by the framework's wording", async () => {
  const KINDS_BY_TEXT = {
    "Cannot read properties of undefined (reading 'id')": "bug",
    "Error: order.save is not a function\n Please fix your mistakes.": "bug",
    "Error: TypeError('bad operand')\n Please fix your mistakes.": "bug",
    "An error occurred while running the tool. Please try again. Error: 'NoneType' object has no attribute 'id'": "bug",
    '{"error":"ReferenceError: order is not defined"}': "bug",
    "An error occurred while running the tool. Please try again. Error: No such order": "refusal",
    "Tool execution was not approved.": "refusal",
    "Invalid input for tool find: Type validation failed": "invalid-input",
    '{"error":true,"message":"Tool input validation failed for find."}': "invalid-input",
    "The refund policy is not defined": "result",
    "The manual explains the message Cannot read properties of null (reading 'x')": "result",
  };
  const texts = Object.keys(KINDS_BY_TEXT);
  const steps = [texts.map((brief) => call("find", { brief })), "Done."];
  const { toolCalls } = await talk(chat("desk", { tools: { find: ({ brief }) => brief } }), { desk: steps });
  const kinds = toolCalls.map(({ input, error, errorKind }) => [
    input.brief,
    errorKind ?? (error ? "refusal" : "result"),
  ]);
  expect(Object.fromEntries(kinds)).toEqual(KINDS_BY_TEXT);
});
