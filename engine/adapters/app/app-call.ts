import type { ToolLog } from "../../host/tool-log.ts";
import type { ToolOutcome } from "../../trace/events.ts";
import type { Call } from "../../trace/thread.ts";
import { outcomeOfResultText, outcomeOfReturnedText } from "./result-text.ts";

const UNOBSERVED_MESSAGE = "No later request held its result, so the app may not have run it.";

export interface AppCallFacts {
  readonly call: Call;
  /** The id that the app was given. */
  readonly callId: string;
  /** What later requests know it by: see `KeyedHistory`. */
  readonly keys: readonly string[];
  /** The request left the model no other choice, as when a tool carries structured output. */
  readonly isForced: boolean;
  readonly wasOffered: boolean;
  /** A hook sees its tool start, so a result that comes without a start is the framework's refusal. */
  readonly isStartWatched: boolean;
  /** Why the tool's schema refuses the arguments that a script gave. */
  readonly argumentProblem: string | undefined;
}

/** A tool call that an app has been given. It runs until a request holds its result, or a framework reports that. */
export class AppCall {
  readonly facts: AppCallFacts;
  /** False once the trace has an outcome for it. */
  isRunning = true;
  /** False once its session has gone on, with its result or without. A hook may see the tool end before that. */
  isAwaited = true;
  /** Set by a framework's hook that has seen the tool start, and will record how it ends. */
  isWatched = false;
  /** Whether a hook has seen the framework take the call. */
  wasStarted = false;
  readonly #tools: ToolLog;
  /** How the last run of its tool failed, where the framework may yet run it again. */
  #retriableFailure: ToolOutcome | undefined;

  constructor(facts: AppCallFacts, tools: ToolLog) {
    this.facts = facts;
    this.#tools = tools;
  }

  /** The first outcome stands, unless it was that nothing had been seen. */
  finish(outcome: ToolOutcome): void {
    const { id } = this.facts.call;
    this.#tools.finish(id, outcome);
    if (!this.isRunning) this.#tools.amend(id, outcome);
    this.isRunning = false;
    this.isAwaited = false;
  }

  noteStarted(): void {
    this.isWatched = true;
    this.wasStarted = true;
  }

  /** A hook has seen the tool return `text`. */
  noteReturned(text: string): void {
    this.noteOutcome(outcomeOfReturnedText(text));
  }

  /** A hook has seen the tool throw. */
  noteThrown(error: unknown): void {
    this.noteOutcome(this.#tools.outcomeOfError(this.facts.call.id, error));
  }

  /** A hook has seen the framework word a failure as `text`. */
  noteFailed(text: string): void {
    this.noteOutcome(outcomeOfResultText(text, true));
  }

  /** A hook has seen the tool stop, and the framework may run it again: after a pause, or to retry after `error`. */
  notePostponed(error?: unknown): void {
    this.isWatched = false;
    this.#retriableFailure = error === undefined ? undefined : this.#tools.outcomeOfError(this.facts.call.id, error);
  }

  finishWithResult({ text, failed }: { text: string; failed?: boolean }): void {
    const wasNotRun = this.facts.isStartWatched && !this.wasStarted;
    this.finish(this.#refusal() ?? this.#retriableFailure ?? outcomeOfResultText(text, failed || wasNotRun));
  }

  /** The framework will not run it. */
  finishUnstarted(outcome: ToolOutcome): void {
    this.finish(this.#refusal() ?? outcome);
  }

  /** Another agent has taken over, and was not shown this call. */
  finishAsHandoff(): void {
    this.finish(this.#refusal() ?? {});
  }

  /** The app has gone on without showing a result. */
  abandon(): void {
    if (!this.isAwaited || (this.isRunning && this.isWatched)) return;
    this.finish(this.#refusal() ?? this.#retriableFailure ?? { error: UNOBSERVED_MESSAGE, errorKind: "unobserved" });
  }

  /** A hook has seen the tool end. The first outcome stands. */
  noteOutcome(seen: ToolOutcome): void {
    const outcome = this.#refusal() ?? seen;
    const { id } = this.facts.call;
    if (this.isRunning) this.#tools.settle(id, outcome, () => {});
    else this.#tools.amend(id, outcome);
    this.isRunning = false;
  }

  #refusal(): ToolOutcome | undefined {
    const { call, wasOffered, argumentProblem } = this.facts;
    if (!wasOffered) return { error: `The request offered no tool ${call.name}.`, errorKind: "unknown-tool" };
    // A framework may accept more than the schema that it sent, as when strict mode has made every field required.
    return argumentProblem === undefined || this.wasStarted
      ? undefined
      : { error: argumentProblem, errorKind: "invalid-input" };
  }
}
