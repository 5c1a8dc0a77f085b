/** The scenario's model, as LiveKit expects a provider's plugin to be. */
import { APIError, DEFAULT_API_CONNECT_OPTIONS, llm, type voice } from "@livekit/agents";
import type { History } from "../../host/history.ts";
import type { Host } from "../../host/host.ts";
import type { Answer } from "../../host/model-log.ts";
import { MAIN_SESSION_ID, type ModelSettings } from "../../trace/events.ts";
import { copyAsJson, type Json } from "../../trace/json.ts";
import { Cancellation } from "../../world/cancellation.ts";
import { promptFromChatContext } from "./prompt.ts";

type ChatRequest = Parameters<llm.LLM["chat"]>[0];

/** The model calls of one conversation. */
export class ModelCallBridge {
  readonly history: History;
  readonly #host: Host;
  readonly #open = new Set<Cancellation>();
  readonly #session: number;
  #hungUp = false;

  constructor(host: Host, session: number = MAIN_SESSION_ID) {
    this.#session = session;
    this.#host = host;
    this.history = host.history;
  }

  /** Resolves to nothing if the request was never made. */
  async ask(agent: voice.Agent, chat: ChatRequest, cancellation: Cancellation): Promise<Answer | undefined> {
    const { items, ...prompt } = await promptFromChatContext(chat.chatCtx, agent);
    // A reply comes with a tool context, even an empty one. A summary or a guardrail does not, and needs no caller.
    const auxiliary = !chat.toolCtx;
    if (cancellation.reason !== undefined || (this.#hungUp && !auxiliary)) return undefined;
    this.#open.add(cancellation);
    const answer = await this.#host.ask({
      ...prompt,
      auxiliary,
      agent: agent.id,
      session: this.#session,
      thread: this.history.threadOf(items, this.#session),
      toolSpecs: offeredTools(chat).map(({ name, description, parameters }) => ({
        name,
        description,
        parameters: () => jsonSchemaOf(parameters),
      })),
      settings: copyAsJson({ toolChoice: chat.toolChoice, parallelToolCalls: chat.parallelToolCalls }) as ModelSettings,
      cancellation,
    });
    this.#open.delete(cancellation);
    return answer;
  }

  /** Cancels the requests under way, and makes no more for replies. */
  hangUp(): void {
    this.#hungUp = true;
    for (const cancellation of this.#open) cancellation.cancel("hang-up");
  }
}

const jsonSchemaCache = new WeakMap<object, Json>();

function jsonSchemaOf(parameters: llm.FunctionTool["parameters"]): Json {
  if (!jsonSchemaCache.has(parameters)) jsonSchemaCache.set(parameters, llm.toJsonSchema(parameters) as Json);
  return jsonSchemaCache.get(parameters) as Json;
}

function offeredTools({ toolCtx, toolChoice }: ChatRequest): llm.FunctionTool[] {
  if (!toolCtx || toolChoice === "none") return [];
  return Object.values(llm.toToolContext(toolCtx).functionTools);
}

export class ScenarioLLM extends llm.LLM {
  readonly #requests: ModelCallBridge;
  readonly #asker: () => voice.Agent;

  constructor(requests: ModelCallBridge, asker: () => voice.Agent) {
    super();
    this.#requests = requests;
    this.#asker = asker;
  }

  label(): string {
    return "offbook";
  }

  chat(chat: ChatRequest): llm.LLMStream {
    return new AnswerStream(this, chat, this.#requests, this.#asker());
  }
}

class AnswerStream extends llm.LLMStream {
  readonly #history: History;
  readonly #ask: () => Promise<Answer | undefined>;
  /** LiveKit calls `run` a millisecond late. Asking before that keeps the millisecond out of every latency. */
  #firstAttempt: Promise<Answer | undefined> | undefined;

  constructor(model: llm.LLM, chat: ChatRequest, requests: ModelCallBridge, agent: voice.Agent) {
    const { chatCtx, toolCtx, connOptions = DEFAULT_API_CONNECT_OPTIONS } = chat;
    super(model, { chatCtx, toolCtx, connOptions });
    const cancellation = new Cancellation();
    this.abortController.signal.addEventListener("abort", () => cancellation.cancel("interruption"));
    this.#history = requests.history;
    this.#ask = () => requests.ask(agent, chat, cancellation);
    this.#firstAttempt = this.#ask();
  }

  protected async run(): Promise<void> {
    const attempt = this.#firstAttempt ?? this.#ask();
    this.#firstAttempt = undefined;
    const answer = await attempt;
    if (!answer || answer.cancelled) return;
    if (answer.error !== undefined) throw new APIError(answer.error, { retryable: true });
    const toolCalls = this.#history
      .admit(answer)
      .map(({ callId, name, arguments: args }) => llm.FunctionCall.create({ callId, name, args }));
    const { inputTokens = 0, cachedTokens = 0, outputTokens = 0 } = answer.usage ?? {};
    this.queue.put({
      id: `request_${answer.id}`,
      delta: { role: "assistant", content: answer.text, toolCalls },
      usage: {
        promptTokens: inputTokens,
        promptCachedTokens: cachedTokens,
        completionTokens: outputTokens,
        totalTokens: inputTokens + outputTokens,
      },
    });
  }
}
