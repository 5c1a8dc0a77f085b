import type { ToolLog } from "../../host/tool-log.ts";
import type { ToolOutcome } from "../../trace/events.ts";
import type { Call } from "../../trace/thread.ts";
import { outcomeOfResultText } from "./result-text.ts";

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
  /** Why the tool's schema refuses the arguments that a script gave. */
  readonly argumentProblem: string | undefined;
}

/** A tool call that an app has been given. It runs until a request holds its result, or a framework reports that. */
export class AppCall {
  readonly facts: AppCallFacts;
  /** False once the trace has an outcome for it. */
  isRunning = true;
  /** Set by a framework's hook that has seen the tool start, and will record how it ends. */
  isWatched = false;
  readonly #tools: ToolLog;

  constructor(facts: AppCallFacts, tools: ToolLog) {
    this.facts = facts;
    this.#tools = tools;
  }

  /** The first outcome stands, unless it was that nothing had been seen. */
  finish(outcome: ToolOutcome): void {
    const { id } = this.facts.call;
    if (this.isRunning) this.#tools.finish(id, outcome);
    else this.#tools.amend(id, outcome);
    this.isRunning = false;
  }

  finishWithResult({ text, failed }: { text: string; failed?: boolean }): void {
    this.finish(this.#refusal() ?? outcomeOfResultText(text, failed));
  }

  /** Another agent has taken over, and was not shown this call. */
  finishAsHandoff(): void {
    this.finish(this.#refusal() ?? {});
  }

  /** The app has gone on without showing a result. */
  abandon(): void {
    if (this.isRunning && !this.isWatched)
      this.finish(this.#refusal() ?? { error: UNOBSERVED_MESSAGE, errorKind: "unobserved" });
  }

  #refusal(): ToolOutcome | undefined {
    const { call, wasOffered, argumentProblem } = this.facts;
    if (!wasOffered) return { error: `The request offered no tool ${call.name}.`, errorKind: "unknown-tool" };
    return argumentProblem === undefined ? undefined : { error: argumentProblem, errorKind: "invalid-input" };
  }
}
