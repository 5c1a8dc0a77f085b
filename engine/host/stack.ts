import { errorMessageOf } from "../input/errors.ts";
import { type EndReason, MAIN_SESSION_ID, STACK_SEPARATOR, type Transition } from "../trace/events.ts";
import { copyAsJson } from "../trace/json.ts";
import type { Trace } from "../trace/trace.ts";
import { Cancelled } from "../world/cancellation.ts";
import type { CallerDeliveryLog } from "./caller-words.ts";

/** The cause on the transitions that unwind the stack. */
export const END_CAUSES: Readonly<Record<EndReason, string>> = {
  finished: "hang-up",
  "hang-up": "hang-up",
  stop: "stop",
  agent: "agent ended the conversation",
  failure: "failure",
};

/** What came back from a task or a sub-agent. A task that steps back in its group gives neither. */
export type ReturnOutcome = { result?: unknown; error?: unknown };

function outcomeFieldsOf(outcome: ReturnOutcome): Pick<Transition, "result" | "error"> {
  const error = "error" in outcome ? errorMessageOf(outcome.error) : undefined;
  const result = error === undefined && "result" in outcome ? (copyAsJson(outcome.result) ?? null) : undefined;
  return { result, error };
}

/** An agent, and the stack up to it. */
type StackPosition = { top: string; path: string };

/** The agents of one session, with the active one on top. Each change is recorded as a transition. */
export class Stack {
  readonly session: number;
  readonly #trace: Trace;
  readonly #callerWords: CallerDeliveryLog;
  readonly #names: string[] = [];
  /** For a sub-agent: the stack that started it, and the agent on it that did. */
  readonly #origin: (StackPosition & { stack: Stack }) | undefined;
  readonly #children = new Set<Stack>();
  /** Counts the sessions. Only the main stack's is used. */
  #sessions = MAIN_SESSION_ID;

  /** Records the `start` of a conversation. */
  static start(trace: Trace, callerWords: CallerDeliveryLog, agent: string): Stack {
    const stack = new Stack(trace, callerWords);
    stack.#push("start", null, agent, "call began");
    return stack;
  }

  private constructor(trace: Trace, callerWords: CallerDeliveryLog, parent?: Stack, from?: StackPosition) {
    this.#trace = trace;
    this.#callerWords = callerWords;
    this.#origin = parent && from && { stack: parent, top: from.top, path: from.path };
    this.session = parent ? ++parent.#main.#sessions : MAIN_SESSION_ID;
  }

  /** The active agent. */
  get top(): string {
    return this.#names.at(-1) ?? "";
  }

  get path(): string {
    return (this.#origin ? [this.#origin.path, ...this.#names] : this.#names).join(STACK_SEPARATOR);
  }

  /** False once it has unwound, after which no move has any effect: frameworks go on a while after they are stopped. */
  get isOpen(): boolean {
    return this.#names.length > 0;
  }

  handoff(to: string, cause: string): void {
    if (this.isOpen) this.#push("handoff", this.#names.pop() as string, to, cause);
  }

  delegate(to: string, cause: string): void {
    if (this.isOpen) this.#push("delegate", this.top, to, cause);
  }

  /** Starts a sub-agent in a session of its own. Call `return` on what this gives. */
  spawn(to: string, cause: string, from: StackPosition = this): Stack {
    const child = new Stack(this.#trace, this.#callerWords, this, from);
    if (this.isOpen) {
      this.#children.add(child);
      child.#push("spawn", from.top, to, cause);
    }
    return child;
  }

  /** The task on top, or the sub-agent, has settled. */
  return(cause: string, outcome: ReturnOutcome): void {
    const from = this.#names.pop();
    if (from === undefined) return;
    const to = this.#names.at(-1) ?? this.#origin?.top ?? null;
    if (!this.isOpen && this.#origin) this.#origin.stack.#children.delete(this);
    this.#record({ kind: "return", from, to, stack: this.path, cause, ...outcomeFieldsOf(outcome) });
  }

  /** Cancels the sub-agents and tasks that are left, and records the `end`. `outcome` is that of a task at the root. */
  end(reason: EndReason, outcome?: ReturnOutcome): void {
    if (!this.isOpen) return;
    const cause = END_CAUSES[reason];
    this.#unwind(1, cause);
    this.#record({
      kind: "end",
      from: this.#names.pop() as string,
      to: null,
      stack: "",
      cause,
      ...(outcome && outcomeFieldsOf(outcome)),
    });
  }

  /** Records that a caller's turn has entered the active agent's history. */
  deliver(turn: number): void {
    if (this.isOpen) this.#callerWords.deliverTurn(turn, this.top);
  }

  /** Records an error that no model could be told about. It fails the run. */
  report(error: unknown, agent: string = this.top): void {
    if (!this.isOpen) return;
    this.#trace.thrownErrors.set(this.#trace.events.length, error);
    this.#trace.record({ type: "error", agent, message: errorMessageOf(error) });
  }

  /** Records that a cap ends the turn, after `steps` rounds of tool calls. It fails the run. */
  reportStepCap(steps: number, agent: string = this.top): void {
    if (this.isOpen) this.#trace.record({ type: "step_cap", session: this.session, agent, steps });
  }

  /** Records that the stack may be wrong. `reason` is a sentence, with the remedy. */
  reportUncertain(reason: string): void {
    if (this.#main.isOpen) this.#trace.record({ type: "stack_uncertain", reason });
  }

  /** Names the first agent, in the events so far too. An app shows its name only when it first asks a model. */
  nameFirstAgent(name: string): void {
    const unnamed = this.top;
    const renamed = (path: string): string => name + path.slice(unnamed.length);
    this.#names[0] = name;
    this.#renameInOrigins(renamed, name);
    for (const event of this.#trace.events) {
      if (event.type === "transition") {
        if (!event.stack.includes(STACK_SEPARATOR)) event.to = name;
        else if (event.kind === "spawn" && event.stack === unnamed + STACK_SEPARATOR + event.to) event.from = name;
        event.stack = renamed(event.stack);
      } else if ("agent" in event && !("session" in event) && event.agent === unnamed) event.agent = name;
    }
  }

  #renameInOrigins(renamed: (path: string) => string, top?: string): void {
    for (const child of this.#children) {
      const origin = child.#origin as StackPosition;
      Object.assign(origin, { top: top ?? origin.top, path: renamed(origin.path) });
      child.#renameInOrigins(renamed);
    }
  }

  get #main(): Stack {
    return this.#origin ? this.#origin.stack.#main : this;
  }

  #unwind(depth: number, cause: string): void {
    for (const child of this.#children) child.#unwind(0, cause);
    while (this.#names.length > depth) this.return(cause, { error: new Cancelled(cause) });
  }

  #push(kind: Transition["kind"], from: string | null, to: string, cause: string): void {
    this.#names.push(to);
    this.#record({ kind, from, to, stack: this.path, cause });
  }

  #record(move: Omit<Transition, "type" | "atMs" | "session">): void {
    this.#trace.record({ type: "transition", session: this.session, ...move });
  }
}
