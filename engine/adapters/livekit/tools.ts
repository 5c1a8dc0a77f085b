import { llm, voice } from "@livekit/agents";
import type { Host } from "../../host/host.ts";
import type { Stack } from "../../host/stack.ts";
import type { ToolLog } from "../../host/tool-log.ts";
import type { ModelRequestRouter } from "./model-requests.ts";
import { type LlmReplyStream, watchToollessReply } from "./toolless-reply.ts";

type LivekitFunctionTool = NonNullable<ReturnType<llm.ToolContext["getFunctionTool"]>>;

/**
 * LiveKit orders history by time, and takes a call to be older than the reply that follows its result. On the virtual
 * clock a quick tool would make them the same age.
 */
const TOOL_CALL_BACKDATE_MS = 0.5;

const DROPPED_CALL_MESSAGE = 'LiveKit dropped the call, since it had asked for this reply with toolChoice "none".';

/** Records LiveKit's tool calls, and passes them through the middleware. */
export class ToolCallRecorder {
  /** The tool that asked for the handoff to each agent. */
  readonly handoffs = new WeakMap<voice.Agent, string>();
  readonly #host: Host;
  readonly #log: ToolLog;
  readonly #requests: ModelRequestRouter;
  readonly #stack: Stack;
  /** For each speech that has not ended, how many of its items have been seen. */
  readonly #seenCounts = new Map<voice.SpeechHandle, number>();
  readonly #session: voice.AgentSession;
  readonly #executed = new Set<number>();
  /** The reply that has begun the last round of calls that `maxToolSteps` allows. */
  #capped: { speech: voice.SpeechHandle; steps: number } | undefined;

  constructor(host: Host, session: voice.AgentSession, stack: Stack, requests: ModelRequestRouter) {
    this.#host = host;
    this.#log = host.tools;
    this.#session = session;
    this.#requests = requests;
    this.#stack = stack;
    session.on(voice.AgentSessionEventTypes.SpeechCreated, ({ speechHandle }) => {
      this.#seenCounts.set(speechHandle, 0);
      speechHandle.addDoneCallback(() => {
        this.#seeNewItems();
        this.#seenCounts.delete(speechHandle);
      });
    });
    session.on(voice.AgentSessionEventTypes.FunctionToolsExecuted, () => this.#seeNewItems());
    // No event tells of a call until all of its round have finished, but the history has it as it starts.
    const { history } = session;
    const insert = history.insert.bind(history);
    history.insert = (items) => {
      this.#seeNewItems();
      insert(items);
    };
  }

  #seeNewItems(): void {
    for (const [speech, seen] of this.#seenCounts) {
      this.#seenCounts.set(speech, speech.chatItems.length);
      for (const item of speech.chatItems.slice(seen)) this.#see(item, speech);
    }
  }

  /** Notes a reply's calls as they start, and the results that LiveKit gives in a tool's place, as to bad arguments. */
  #see(item: llm.ChatItem, speech: voice.SpeechHandle): void {
    if (item.type === "function_call") {
      if (speech.numSteps > this.#session.sessionOptions.maxToolSteps)
        this.#capped = { speech, steps: speech.numSteps };
      item.createdAt -= TOOL_CALL_BACKDATE_MS;
      this.#log.begin(this.#requests.callOf(item), this.#stack);
      this.#host.clock.whenIdle(() => this.#seeNewItems());
    } else if (item.type === "function_call_output") {
      const { id } = this.#host.history.callOf({ callId: item.callId });
      if (this.#executed.has(id)) return;
      // The log tells an unknown tool from bad arguments.
      this.#log.finish(id, item.isError ? { error: item.output, errorKind: "invalid-input" } : { output: item.output });
    }
  }

  /** LiveKit makes a tool context for each reply, so this touches nothing that runs share. */
  intercept(toolCtx: llm.ToolContext): void {
    toolCtx.getFunctionTool = (name) => {
      const tool = llm.ToolContext.prototype.getFunctionTool.call(toolCtx, name);
      return tool && { ...tool, execute: (input, options) => this.#execute(tool, input, options) };
    };
  }

  watchToollessReply(reply: LlmReplyStream, speech: voice.SpeechHandle | undefined): LlmReplyStream {
    // A tool may ask for a reply of its own before the capped one begins its next step.
    const capped = this.#capped && this.#capped.speech.numSteps > this.#capped.steps ? this.#capped : undefined;
    if (capped) this.#capped = undefined;
    return watchToollessReply(reply, (calls) => {
      // A preemptive reply that LiveKit has not taken up may never be used.
      if (speech && !speech.scheduled) return;
      // A fixed script that answers in words would have done so without the cap.
      if (capped && (calls.length > 0 || !this.#host.hasFixedModel)) this.#stack.reportStepCap(capped.steps);
      const dropped = calls.map((call) => this.#requests.callOf(call));
      this.#log.drop(dropped, DROPPED_CALL_MESSAGE);
    });
  }

  async #execute(tool: LivekitFunctionTool, input: unknown, options: llm.ToolOptions): Promise<unknown> {
    const call = this.#requests.callOf(options.ctx.functionCall);
    this.#executed.add(call.id);
    // A handoff and a `StopResponse` are control flow for LiveKit, and not part of the result.
    let receiver: voice.Agent | undefined;
    let stop: voice.StopResponse | undefined;
    const unwrap = async (work: () => unknown): Promise<unknown> => {
      try {
        const result = await work();
        if (result instanceof Error) throw result;
        if (!isHandoff(result)) return result;
        receiver = result.agent;
        return result.returns;
      } catch (error) {
        if (!(error instanceof voice.StopResponse)) throw error;
        stop = error;
        return undefined;
      }
    };
    const proceed = (): Promise<unknown> => unwrap(() => tool.execute(input, options));
    const output = await this.#log.run(call, this.#stack, options.ctx, proceed, input, unwrap);
    if (stop) throw stop;
    if (!receiver) return output;
    // After a handoff the sender's reply has no tools, cap or no cap.
    this.#capped = undefined;
    this.handoffs.set(receiver, call.name);
    return llm.handoff({ agent: receiver, returns: output });
  }
}

function isHandoff(result: unknown): result is llm.AgentHandoff {
  return (result as Partial<llm.AgentHandoff> | undefined)?.agent instanceof voice.Agent;
}
