import { llm, voice } from "@livekit/agents";
import type { History } from "../../host/history.ts";
import type { Host } from "../../host/host.ts";
import type { Stack } from "../../host/stack.ts";
import type { ToolLog } from "../../host/tool-log.ts";
import type { Call } from "../../trace/thread.ts";
import { watchToollessReply } from "./toolless-reply.ts";

type LivekitFunctionTool = NonNullable<ReturnType<llm.ToolContext["getFunctionTool"]>>;

/**
 * LiveKit orders history by time, and takes a call to be older than the reply that follows its result. On the virtual
 * clock a quick tool would make them the same age.
 */
const TOOL_CALL_BACKDATE_MS = 0.5;

/** Records LiveKit's tool calls, and passes them through the middleware. */
export class ToolCallRecorder {
  /** The tool that asked for the handoff to each agent. */
  readonly handoffs = new WeakMap<voice.Agent, string>();
  readonly #host: Host;
  readonly #log: ToolLog;
  readonly #history: History;
  readonly #stack: () => Stack;
  readonly #executed = new Set<number>();
  /** The reply that has begun the last round of calls that `maxToolSteps` allows. */
  #capped: { speech: voice.SpeechHandle; steps: number } | undefined;

  constructor(host: Host, stack: () => Stack) {
    this.#host = host;
    this.#log = host.tools;
    this.#history = host.history;
    this.#stack = stack;
  }

  /** Notes a reply's calls as they start, and the results that LiveKit gives in a tool's place, as to bad arguments. */
  see(item: llm.ChatItem, speech: voice.SpeechHandle, maxToolSteps: number): void {
    if (item.type === "function_call") {
      if (speech.numSteps > maxToolSteps) this.#capped = { speech, steps: speech.numSteps };
      item.createdAt -= TOOL_CALL_BACKDATE_MS;
      this.#log.begin(this.#callOf(item), this.#stack());
    } else if (item.type === "function_call_output") {
      const { id } = this.#history.callOf({ callId: item.callId });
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

  watchToollessReply(reply: Parameters<typeof watchToollessReply>[0]): ReturnType<typeof watchToollessReply> {
    // A tool may ask for a reply of its own before the capped one begins its next step.
    const capped = this.#capped && this.#capped.speech.numSteps > this.#capped.steps ? this.#capped : undefined;
    if (capped) this.#capped = undefined;
    return watchToollessReply(reply, this.#host, this.#stack(), capped?.steps);
  }

  async #execute(tool: LivekitFunctionTool, input: unknown, options: llm.ToolOptions): Promise<unknown> {
    const call = this.#callOf(options.ctx.functionCall);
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
    const output = await this.#log.run(call, this.#stack(), options.ctx, proceed, input, unwrap);
    if (stop) throw stop;
    if (!receiver) return output;
    // After a handoff the sender's reply has no tools, cap or no cap.
    this.#capped = undefined;
    this.handoffs.set(receiver, call.name);
    return llm.handoff({ agent: receiver, returns: output });
  }

  #callOf({ callId, name, args }: llm.FunctionCall): Call {
    return this.#history.callOf({ callId, name, arguments: args });
  }
}

function isHandoff(result: unknown): result is llm.AgentHandoff {
  return (result as Partial<llm.AgentHandoff> | undefined)?.agent instanceof voice.Agent;
}
