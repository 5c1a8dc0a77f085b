import { isDeepStrictEqual } from "node:util";
import { errorMessageOf } from "../input/errors.ts";
import type { ModelResponded } from "../trace/events.ts";
import type { Thread } from "../trace/thread.ts";
import type { Trace } from "../trace/trace.ts";
import { type ModelRequest, type ModelResponse, NO_SETTINGS, toolDefinitionsOf } from "./model.ts";
import type { ToolLog } from "./tool-log.ts";

/** A response as the trace has it, with what history must keep. It has `error` or `cancelled` instead of throwing. */
export type Answer = Omit<ModelResponded, "atMs"> & UntracedAnswerFields;

interface UntracedAnswerFields extends Pick<ModelResponse, "native" | "scripted" | "wire"> {
  /** What the model threw, of which `error` is the message. */
  thrown?: unknown;
}

/** How far a streamed answer has got. */
interface AnswerProgress {
  text: string;
  isHeard: boolean;
}

/** Puts the agents' model calls in the trace. */
export class ModelLog {
  /** How many requests have no response yet. */
  running = 0;
  readonly #trace: Trace;
  readonly #tools: ToolLog;
  readonly #lastByAgent = new Map<string, ModelRequest>();
  readonly #lastThreads = new Map<number, Thread>();

  constructor(trace: Trace, tools: ToolLog) {
    this.#tools = tools;
    this.#trace = trace;
  }

  /** Records `request`, and then what `respond` gives for it. `progress` is asked if it is cancelled. */
  record(
    request: ModelRequest,
    respond: () => Promise<ModelResponse>,
    progress?: () => AnswerProgress,
  ): Promise<Answer> {
    const trace = this.#trace;
    const id = this.#recordRequest(request);
    request.speculation?.onDiscard(() => trace.record({ type: "model_discarded", id }));
    this.running++;
    return new Promise((resolve) => {
      let open = true;
      const finish = (answer: Answer, untraced?: UntracedAnswerFields): void => {
        if (!open) return;
        open = false;
        this.running--;
        trace.record(answer);
        resolve(untraced ? Object.assign({}, answer, untraced) : answer);
      };
      const succeed = (response: ModelResponse): void => {
        if (!open) return;
        const { usage, firstTokenMs, finishReason, rawFinishReason, measured, native, scripted, wire } = response;
        const calls = response.calls?.length
          ? response.calls.map((call) => ({ id: trace.nextId(), ...call }))
          : undefined;
        if (calls) this.#tools.noteRequested(calls, request, scripted);
        const [text, parts] = response.text?.trim() ? [response.text, response.parts] : [];
        const untraced = request.wire ? { native, scripted, wire } : native === undefined ? undefined : { native };
        const answer: Answer = {
          type: "model_response",
          id,
          text,
          calls,
          usage,
          firstTokenMs,
          parts,
          finishReason,
          measured,
        };
        finish(rawFinishReason === undefined ? answer : { ...answer, rawFinishReason }, untraced);
      };
      request.cancellation.onCancel(() => {
        if (!open) return;
        const { text = "", isHeard } = progress?.() ?? {};
        const usage = request.usageIfCancelled?.(text);
        finish({
          type: "model_response",
          id,
          cancelled: true,
          ...(usage && { usage }),
          ...(isHeard && { heard: true }),
        });
      });
      const fail = (thrown: unknown): void =>
        finish({ type: "model_response", id, error: errorMessageOf(thrown) }, request.wire && { thrown });
      if (open) respond().then(succeed, fail);
    });
  }

  #recordRequest(request: ModelRequest): number {
    const { agent, session, instructions, tools, settings, thread } = request;
    const last = this.#lastByAgent.get(agent);
    const keep = this.#lastThreads.get(session)?.sharedLength(thread) ?? 0;
    const toolSpecs = toolDefinitionsOf(request.toolSpecs);
    const id = this.#trace.nextId();
    this.#trace.record({
      type: "model_request",
      id,
      session,
      agent,
      instructions: last?.instructions === instructions ? undefined : instructions,
      tools: last?.toolSpecs === request.toolSpecs ? undefined : valueIfChanged(tools, last?.tools),
      toolSpecs: valueIfChanged(toolSpecs, last ? toolDefinitionsOf(last.toolSpecs) : []),
      settings: valueIfChanged(settings, last?.settings ?? NO_SETTINGS),
      keep,
      add: thread.slice(keep),
      ...(request.speculation && { speculative: true }),
    });
    this.#lastByAgent.set(agent, request);
    this.#lastThreads.set(session, thread);
    return id;
  }
}

const valueIfChanged = <Value>(now: Value, before: unknown): Value | undefined =>
  now === before || isDeepStrictEqual(now, before) ? undefined : now;
