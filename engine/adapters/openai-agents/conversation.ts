/** The app around a bare agent: the loop that the SDK's own guide gives for a chat. */
import {
  type Agent,
  type AgentInputItem,
  type NonStreamRunOptions,
  type RunConfig,
  Runner,
  type RunToolApprovalItem,
  setTracingDisabled,
} from "@openai/agents";
import { InputError } from "../../input/errors.ts";
import { copyAsJson, jsonValueToText } from "../../trace/json.ts";
import { AppConversation } from "../app/conversation.ts";
import { toolInterceptors } from "../app/frameworks/openai-agents-tool.ts";
import type { CallerWords, TurnContext } from "../turn-by-turn.ts";
import { standInInterceptor } from "./stand-ins.ts";

/** The settings that the application itself would supply. */
export interface OpenAIAgentsOptions<Context = unknown>
  extends Pick<NonStreamRunOptions<Context>, "maxTurns" | "errorHandlers"> {
  /** What it gives to `new Runner()`. */
  runner?: Partial<RunConfig>;
  /** Its `catch` around a run. The words that this returns are said, and the conversation goes on. */
  onError?(error: unknown): string | undefined | Promise<string | undefined>;
  /** Decides on each call to a tool that `needsApproval`. */
  approve?(item: RunToolApprovalItem): boolean | Promise<boolean>;
}

export class SdkConversation extends AppConversation {
  readonly options: OpenAIAgentsOptions;
  /** Settles when the words beside the last tool call have been played, or cut off. */
  speech: Promise<unknown> | undefined;
  readonly #runner: Runner;
  #agent: Agent;
  #history: AgentInputItem[] = [];
  #callerTexts: readonly string[] = [];

  constructor(context: TurnContext, agent: Agent, options: OpenAIAgentsOptions) {
    super(context, () => () => this.#reply(), {});
    // For the whole process, since a tool may open a trace of its own.
    setTracingDisabled(true);
    this.options = options;
    this.#runner = new Runner({ ...options.runner, tracingDisabled: true });
    this.#agent = agent;
    toolInterceptors.set(this, standInInterceptor(context));
    // A final answer is spoken after the output guardrails. Text beside a tool call is not checked by them.
    this.endpoint.onMainAnswer = ({ text, calls }) => {
      if (text && calls) this.speech = context.say(text);
    };
  }

  override answer(words: CallerWords): Promise<void> {
    this.#callerTexts = words.texts;
    return super.answer(words);
  }

  /** The end of the conversation aborts the run, so no timer is waited for. */
  override drain(): Promise<void> {
    return this.endpoint.idle();
  }

  /** A turn that throws leaves the history and the agent as they were. */
  async #reply(): Promise<string | undefined> {
    const { host, life } = this.context;
    const { maxTurns, errorHandlers } = this.options;
    const input = [...this.#history, ...this.#callerTexts.map((content) => ({ role: "user" as const, content }))];
    const options = { context: host.state, signal: life.signal, maxTurns, errorHandlers };
    try {
      const result = await this.#runner.run(this.#agent, input, options);
      const [paused] = result.interruptions;
      if (paused) throw new InputError(`${paused.name} needs approval. Give openaiAgents() an \`approve\` function.`);
      this.#history = result.history;
      this.#agent = (result.lastAgent as Agent | undefined) ?? this.#agent;
      return jsonValueToText(copyAsJson(result.finalOutput));
    } catch (error) {
      if (life.reason !== undefined) return undefined;
      const words = error instanceof InputError ? undefined : await this.options.onError?.(error);
      if (words === undefined) throw error;
      return words;
    }
  }
}
