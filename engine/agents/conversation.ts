import type { Host } from "../host/host.ts";
import { messageOf } from "../input/errors.ts";
import { MAIN_SESSION, STACK_SEPARATOR, type TransitionKind } from "../trace/events.ts";
import { Conditions } from "../world/conditions.ts";
import type { Agent, Context, Harness } from "./definitions.ts";
import { type ContextOwner, type Frame, type Handoff, Session } from "./frame.ts";
import { Ledger } from "./ledger.ts";
import { GRACE_MS, MAX_DEPTH, MAX_TRANSITIONS } from "./limits.ts";

/** Who can take part in a conversation. */
export interface AgentSet {
  /** The first to lead. */
  agent: Agent;
  /** The targets of the built-in `task` and `agent_handoff` tools. */
  agents?: readonly Agent[];
  harness?: Harness;
}

/** Given by the runtime, since a context calls the very policies that need one. */
export type ContextFactory = (frame: Frame, source: ContextOwner) => Context<never, unknown>;

/** The state that all the frames of one conversation share. */
export class Conversation {
  readonly host: Host;
  readonly agentSet: AgentSet;
  readonly contextOf: ContextFactory;
  readonly main = new Session(MAIN_SESSION);
  /** The main session's frames. The last is active, and the rest are parked. */
  readonly stack: Frame[] = [];
  readonly ledger: Ledger;
  /** The caller's words that no agent has been given yet. */
  readonly inbox: { turn: number; text: string }[] = [];
  /** How many caller turns have been delivered. */
  delivered = 0;
  /** How many child sessions have been started. */
  sessions = 0;
  callerSpeaking = false;
  /** Set while a harness is working through its stages. This is the run-lock. */
  chainRunning = false;
  /** A hard switch that is waiting for the stack to unwind. */
  pendingSwitch: Handoff | undefined;
  /** Why the conversation is over, once it is. */
  closed: string | undefined;

  readonly #conditions = new Conditions();
  readonly #onChange: () => void;
  /** Where control has gone since the caller last spoke. */
  #recentAgents: string[] = [];

  constructor(host: Host, agentSet: AgentSet, contextOf: ContextFactory, onChange: () => void) {
    this.host = host;
    this.agentSet = agentSet;
    this.contextOf = contextOf;
    this.ledger = new Ledger(host, () => this.notify());
    this.#onChange = onChange;
  }

  get top(): Frame {
    return this.stack[this.stack.length - 1] as Frame;
  }

  until(holds: () => boolean): Promise<void> | undefined {
    return this.#conditions.until(holds);
  }

  /** Like `until`, but gives up after `limitMs`. */
  async untilOrAfter(holds: () => boolean, limitMs: number = GRACE_MS): Promise<void> {
    if (holds()) return;
    let expired = false;
    const timer = this.host.clock.after(limitMs, () => {
      expired = true;
      this.notify();
    });
    await this.until(() => expired || holds());
    timer.cancel();
  }

  notify(): void {
    this.#conditions.notify();
    this.#onChange();
  }

  /** Moves the caller's waiting words into history. */
  deliver(): void {
    for (const { turn, text } of this.inbox.splice(0)) {
      this.main.thread = this.main.thread.append({ role: "user", text });
      this.host.trace.record({ type: "delivery", turn, agent: this.top.name });
      this.delivered++;
      this.#recentAgents = [];
    }
  }

  /** Records that `frame` has come onto a stack. Going round in circles ends the conversation. */
  enter(kind: TransitionKind, frame: Frame, from: Frame | undefined, cause: string): void {
    const { name, path, session } = frame;
    const origin = from?.name ?? null;
    this.host.trace.record({
      type: "transition",
      session: session.id,
      kind,
      from: origin,
      to: name,
      stack: path,
      cause,
    });
    if (frame.isSubAgent) return;
    this.stack.push(frame);
    if (this.stack.length > MAX_DEPTH) {
      this.fail(frame, `Tasks nested ${MAX_DEPTH} deep: ${cycleAtEnd(this.stack.map((below) => below.name))}.`);
    } else if (this.#recentAgents.push(name) > MAX_TRANSITIONS) {
      this.fail(
        frame,
        `Control moved ${MAX_TRANSITIONS} times with no word from the caller: ${cycleAtEnd(this.#recentAgents)}.`,
      );
    }
  }

  switchTo(handoff: Handoff): void {
    if (this.closed) return;
    this.pendingSwitch = handoff;
    // An answer that is cut off has not concluded its turn.
    if (!this.host.speaker.quiet) this.main.replyPending = true;
    this.cancelAll("hard switch");
  }

  /** Cancels every frame. They unwind from the top, since each waits for the one above it. */
  cancelAll(reason: string): void {
    for (const frame of this.stack.toReversed()) frame.cancel(reason);
    this.host.speaker.cut();
  }

  /** Records an error that nobody can be told about. */
  report(frame: Frame, message: string): void {
    if (this.stack.length > 0) this.host.trace.record({ type: "error", agent: frame.name, message });
  }

  fail(frame: Frame, error: unknown): void {
    this.report(frame, messageOf(error));
    this.host.end("failure");
  }
}

/** The last lap in `names`, such as "sales > billing > sales". */
function cycleAtEnd(names: readonly string[]): string {
  const lapStart = names.lastIndexOf(names.at(-1) as string, -2);
  return names.slice(lapStart < 0 ? -5 : lapStart).join(STACK_SEPARATOR);
}
