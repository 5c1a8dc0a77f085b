import { errorMessageOf } from "../input/errors.ts";
import { isInvalidToolCall, type ToolOutcome } from "../trace/events.ts";
import { copyAsJson } from "../trace/json.ts";
import type { Call } from "../trace/thread.ts";
import { ConditionWaiters } from "../world/conditions.ts";
import type { ModelRequest } from "./model.ts";
import type { Scope } from "./scope.ts";
import type { Stack } from "./stack.ts";
import { ClassifiedToolError, errorKindOf, LostResultError } from "./tool-error.ts";

/** How long cancelled tools and hooks get to finish. */
export const CANCELLATION_GRACE_MS = 30_000;

/** Sees a result just before it is recorded. It returns the result to record, or `undefined` to hold it back. */
export type ToolResultInterceptor = (result: ToolOutcome) => ToolOutcome | undefined;

/** A call in a model's response. */
interface RequestedToolCall {
  call: Call;
  agent: string;
  session: number;
  wasOffered: boolean;
  scripted: true | undefined;
}

interface UnfinishedToolCall {
  agent: string;
  requested: RequestedToolCall | undefined;
  review: ToolResultInterceptor | undefined;
  /** Set once the tool has finished. It is recorded at the end of that instant. */
  result?: ToolOutcome;
}

/** Records tool calls, each with exactly one result. */
export class ToolLog {
  readonly #scope: Scope;
  /** In call order. */
  readonly #open = new Map<number, UnfinishedToolCall>();
  readonly #unstarted = new Map<number, RequestedToolCall>();
  readonly #begun = new Set<number>();
  readonly #conditions = new ConditionWaiters();
  #closed = false;

  constructor({ scope }: { scope: Scope }) {
    this.#scope = scope;
  }

  /** How many calls have no recorded result yet. */
  get running(): number {
    return this.#open.size;
  }

  /** Takes note of the calls with which a model answered `request`. */
  noteRequested(calls: readonly Call[], { agent, session, tools }: ModelRequest, scripted: true | undefined): void {
    for (const call of calls) {
      this.#unstarted.set(call.id, { call, agent, session, wasOffered: tools.includes(call.name), scripted });
    }
  }

  /** Records that the framework ignores these calls of a model's, unless they have begun. `reason` is a sentence. */
  drop(calls: readonly Pick<Call, "id">[], reason: string): void {
    for (const { id } of calls) {
      const requested = this.#unstarted.get(id);
      if (!requested) continue;
      this.begin(requested.call, { session: requested.session, top: requested.agent });
      this.finish(id, { error: reason, errorKind: "dropped" });
    }
  }

  /** The calls of models that have not begun. */
  get unstarted(): Call[] {
    return Array.from(this.#unstarted.values(), ({ call }) => call);
  }

  forgetUnstarted(): void {
    this.#unstarted.clear();
  }

  /** The outcome of a call that threw. */
  outcomeOfError(id: number, error: unknown): ToolOutcome {
    const errorKind = errorKindOf(error);
    if (errorKind === "bug") this.#scope.toolBugs.set(id, error instanceof ClassifiedToolError ? error.cause : error);
    const lost = error instanceof LostResultError && { lostOutput: toolOutcomeFromOutput(error.output).output ?? null };
    return { error: errorMessageOf(error), errorKind, ...lost };
  }

  /** Records that the active agent of `stack` makes this call. Only the first time counts. */
  begin(
    { id, name, input }: Call,
    { session, top: agent }: Pick<Stack, "session" | "top">,
    review?: ToolResultInterceptor,
  ): void {
    if (this.#closed || this.#begun.has(id)) return;
    this.#begun.add(id);
    this.#open.set(id, { agent, review, requested: this.#unstarted.get(id) });
    this.#unstarted.delete(id);
    this.#scope.trace.record({ type: "tool_call", id, session, agent, name, input });
  }

  /** Records a result now, unless the call has one. */
  finish(id: number, result: ToolOutcome): void {
    const call = this.#open.get(id);
    // An error that the framework gives by itself, to a call of a tool that it did not offer, can have only one cause.
    const isUnknown =
      result.error !== undefined && result.errorKind !== "dropped" && call?.requested?.wasOffered === false;
    const outcome: ToolOutcome = call?.result ?? (isUnknown ? { ...result, errorKind: "unknown-tool" } : result);
    const reviewed = call?.review ? call.review(outcome) : outcome;
    if (!call || !reviewed) return;
    this.#open.delete(id);
    const scripted = isInvalidToolCall(reviewed) && call.requested?.scripted;
    this.#scope.trace.record({ type: "tool_result", id, ...reviewed, ...(scripted && { scripted }) });
    this.#conditions.notify();
  }

  /** Replaces the outcome of a call that was recorded as unobserved, now that it has been seen. */
  amend(id: number, result: ToolOutcome): void {
    const event = this.#scope.trace.events.findLast((each) => each.type === "tool_result" && each.id === id);
    if (event?.type !== "tool_result" || event.errorKind !== "unobserved") return;
    Object.assign(event, { error: undefined, errorKind: undefined }, result);
  }

  /** Records a result at the end of this instant, so that parallel calls go in call order whatever their real I/O did. */
  settle(id: number, result: ToolOutcome, then: () => void): void {
    const call = this.#open.get(id);
    if (call) call.result = result;
    this.#scope.clock.whenIdle(() => {
      if (this.#open.has(id)) this.#flush();
      then();
    });
  }

  /**
   * Runs a tool through the middleware, records the call and its result, and returns or throws what the tool did.
   * `input` is the arguments as the tool's schema has parsed them. `unwrap` runs the tool or its stand-in, and takes out
   * of the result what is control flow for the framework.
   */
  run(
    call: Call,
    stack: Stack,
    ctx: unknown,
    proceed: () => unknown,
    input: unknown = copyAsJson(call.input),
    unwrap: (work: () => unknown) => unknown = (work) => work(),
  ): Promise<unknown> {
    const agent = this.#open.get(call.id)?.agent ?? stack.top;
    const work = (): unknown => this.#scope.callTool({ agent, name: call.name, input, ctx }, proceed);
    return this.#record(
      call,
      stack,
      () => unwrap(work),
      (error) => this.outcomeOfError(call.id, error),
    );
  }

  /** Like `run`, but past the middleware: for a call whose arguments the framework is going to refuse. */
  record(call: Call, stack: Stack, work: () => unknown): Promise<unknown> {
    return this.#record(call, stack, work, (error) => ({ error: errorMessageOf(error), errorKind: "invalid-input" }));
  }

  async #record(
    call: Call,
    stack: Stack,
    work: () => unknown,
    failed: (error: unknown) => ToolOutcome,
  ): Promise<unknown> {
    this.begin(call, stack);
    const { id } = call;
    let result: ToolOutcome;
    try {
      const output = await work();
      result = toolOutcomeFromOutput(output);
      return output;
    } catch (error) {
      result = failed(error);
      throw error;
    } finally {
      await new Promise<void>((resolve) => this.settle(id, result, resolve));
    }
  }

  /** Gives `work`, and then the running tools, one grace period between them. The tools that are left are cancelled. */
  async close(work?: Promise<unknown>): Promise<void> {
    const grace = this.#scope.waitGracePeriod(CANCELLATION_GRACE_MS);
    await Promise.race([work, grace]);
    await Promise.race([this.#conditions.until(() => this.#open.size === 0), grace]);
    this.cancel(this.#open.keys());
    this.#closed = true;
  }

  /** Stops waiting for these calls. Those that are still running are recorded as cancelled. */
  cancel(ids: Iterable<number>): void {
    for (const id of ids) {
      const call = this.#open.get(id);
      if (call) call.result ??= { cancelled: true };
    }
    this.#flush();
  }

  #flush(): void {
    for (const [id, { result }] of this.#open) if (result) this.finish(id, result);
  }
}

/** A framework's tool may return what JSON cannot carry, such as an agent. */
export function toolOutcomeFromOutput(output: unknown): ToolOutcome {
  try {
    return { output: copyAsJson(output) };
  } catch {
    return { output: String(output) };
  }
}
