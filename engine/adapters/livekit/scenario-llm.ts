/** The scenario's model as an LLM plugin, for an agent whose own sends no request that the endpoint could answer. */
import { APIError, DEFAULT_API_CONNECT_OPTIONS, llm } from "@livekit/agents";
import type { Answer } from "../../host/model-log.ts";
import type { ToolCallItem } from "../../trace/history-item.ts";
import { Cancellation } from "../../world/cancellation.ts";
import type { ChatRequest } from "./request-context.ts";

/** It resolves to nothing if the request was never made. */
export type AskScenarioModel = (
  chat: ChatRequest,
  cancellation: Cancellation,
  onText: (text: string) => void,
) => Promise<{ answer: Answer; calls: ToolCallItem[] } | undefined>;

export class ScenarioLLM extends llm.LLM {
  readonly #ask: AskScenarioModel;

  constructor(ask: AskScenarioModel) {
    super();
    this.#ask = ask;
  }

  label(): string {
    return "offbook";
  }

  chat(chat: ChatRequest): llm.LLMStream {
    return new AnswerStream(this, chat, this.#ask);
  }
}

const CHUNK_ID = "offbook";

class AnswerStream extends llm.LLMStream {
  readonly #ask: () => ReturnType<AskScenarioModel>;
  /** LiveKit calls `run` a millisecond late. Asking before that keeps the millisecond out of every latency. */
  #firstAttempt: ReturnType<AskScenarioModel> | undefined;
  #hasSentText = false;

  constructor(model: llm.LLM, chat: ChatRequest, ask: AskScenarioModel) {
    const { chatCtx, toolCtx, connOptions = DEFAULT_API_CONNECT_OPTIONS } = chat;
    super(model, { chatCtx, toolCtx, connOptions });
    const cancellation = new Cancellation();
    this.abortController.signal.addEventListener("abort", () => cancellation.cancel("interruption"));
    const sendText = (content: string): void => {
      this.#hasSentText = true;
      this.queue.put({ id: CHUNK_ID, delta: { role: "assistant", content } });
    };
    this.#ask = () => ask(chat, cancellation, sendText);
    this.#firstAttempt = this.#ask();
  }

  protected async run(): Promise<void> {
    const attempt = this.#firstAttempt ?? this.#ask();
    this.#firstAttempt = undefined;
    const { answer, calls = [] } = (await attempt) ?? {};
    if (!answer || answer.cancelled) return;
    // As in LiveKit's plugins, a retry must not repeat words.
    if (answer.error !== undefined) throw new APIError(answer.error, { retryable: !this.#hasSentText });
    const toolCalls = calls.map(({ callId, name, arguments: args }) => llm.FunctionCall.create({ callId, name, args }));
    const { inputTokens = 0, cachedTokens = 0, outputTokens = 0 } = answer.usage ?? {};
    this.queue.put({
      id: CHUNK_ID,
      delta: { role: "assistant", toolCalls },
      usage: {
        promptTokens: inputTokens,
        promptCachedTokens: cachedTokens,
        completionTokens: outputTokens,
        totalTokens: inputTokens + outputTokens,
      },
    });
  }
}
