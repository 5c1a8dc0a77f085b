import type { Host } from "../host/host.ts";
import type { Stack } from "../host/stack.ts";
import { CANCELLATION_GRACE_MS } from "../host/tool-log.ts";
import { type EndReason, STACK_SEPARATOR } from "../trace/events.ts";
import { Thread } from "../trace/thread.ts";
import { ConditionWaiters } from "../world/conditions.ts";
import type { Agent, Harness } from "./definitions.ts";
import { MAX_STACK_DEPTH, MAX_TRANSITIONS_PER_TURN } from "./limits.ts";
import type { HandoffOutcome } from "./outcome.ts";

/** The agents of one conversation. */
export interface AgentSet {
  /** The first active agent. */
  agent: Agent;
  /** The targets of the built-in `task` and `agent_handoff` tools. */
  agents?: readonly Agent[];
  harness?: Harness;
}

/** One history, and the stack of agents that share it. */
export interface Session {
  readonly stack: Stack;
  thread: Thread;
  /** Set from the start of a turn until an agent answers it, across delegations and handoffs. */
  replyPending: boolean;
}

/** The state that all the frames of one conversation share. */
export class Conversation<Frame extends { name: string; cancel(reason: string): void }> {
  readonly host: Host;
  readonly agentSet: AgentSet;
  readonly main: Session;
  /** The main session's frames. The last is active, and the rest are parked. */
  readonly frames: Frame[] = [];
  /** The caller's words that no agent has been given yet. */
  readonly inbox: { turn: number; text: string }[] = [];
  /** How many caller turns have been delivered. */
  delivered = 0;
  callerSpeaking = false;
  /** Set while a harness is working through its stages. This is the run-lock. */
  chainRunning = false;
  /** A hard switch that is waiting for the stack to unwind. */
  pendingSwitch: HandoffOutcome | undefined;
  /** Why the conversation is over, once it is. */
  closed: EndReason | undefined;

  readonly #conditions = new ConditionWaiters();
  readonly #onChange: () => void;
  /** The agents that have been active since the caller last spoke. */
  #recentAgents: string[] = [];

  constructor(host: Host, agentSet: AgentSet, onChange: () => void) {
    this.host = host;
    this.agentSet = agentSet;
    this.main = { stack: host.start(agentSet.agent.name), thread: Thread.empty(), replyPending: false };
    this.#onChange = onChange;
  }

  get top(): Frame {
    return this.frames[this.frames.length - 1] as Frame;
  }

  until(holds: () => boolean): Promise<void> | undefined {
    return this.#conditions.until(holds);
  }

  /** Like `until`, but gives up after `limitMs`. */
  async untilOrAfter(holds: () => boolean, limitMs: number = CANCELLATION_GRACE_MS): Promise<void> {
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
      this.main.stack.deliver(turn);
      this.delivered++;
      this.#recentAgents = [];
    }
  }

  /** Makes `frame` the active one. Endless nesting, or a cycle of handoffs, ends the conversation. */
  push(frame: Frame): void {
    if (this.frames.push(frame) > MAX_STACK_DEPTH) {
      this.fail(
        frame,
        `Tasks nested ${MAX_STACK_DEPTH} deep: ${describeLastAgentCycle(this.frames.map(({ name }) => name))}.`,
      );
    } else if (this.#recentAgents.push(frame.name) > MAX_TRANSITIONS_PER_TURN) {
      const cycle = describeLastAgentCycle(this.#recentAgents);
      this.fail(frame, `Control moved ${MAX_TRANSITIONS_PER_TURN} times with no word from the caller: ${cycle}.`);
    }
  }

  switchTo(handoff: HandoffOutcome): void {
    if (this.closed) return;
    this.pendingSwitch = handoff;
    // An answer that is cut off has not concluded its turn.
    if (!this.host.speaker.quiet) this.main.replyPending = true;
    this.cancelAll("hard switch");
  }

  /** Cancels every frame. They unwind from the top, since each waits for the one above it. */
  cancelAll(reason: string): void {
    for (const frame of this.frames.toReversed()) frame.cancel(reason);
    this.host.speaker.cut();
  }

  fail(frame: Frame, error: unknown): void {
    this.main.stack.report(error, frame.name);
    this.host.end("failure");
  }
}

/** The last cycle in `names`, such as "sales > billing > sales". */
function describeLastAgentCycle(names: readonly string[]): string {
  const lapStart = names.lastIndexOf(names.at(-1) as string, -2);
  return names.slice(lapStart < 0 ? -5 : lapStart).join(STACK_SEPARATOR);
}
