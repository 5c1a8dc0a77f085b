/** The `ctx` that tools and hooks get: it validates each call, and passes it to the runtime. */

import { copyAsJson } from "../trace/json.ts";
import type { Message } from "../trace/thread.ts";
import { Cancelled } from "../world/cancellation.ts";
import type { Agent, Context, Task, TaskGroup } from "./definitions.ts";
import type { AgentOrTaskFrame, ContextOwner, Frame, PendingReply } from "./frame.ts";
import { runGroup } from "./group.ts";
import { validateHandoffTarget } from "./harness.ts";
import { errorFromOutcome, runSubAgent, runTask } from "./nesting.ts";
import type { FrameOutcome, HandoffOutcome, RunningToolCall } from "./outcome.ts";
import { parseOrThrowForModel } from "./schema.ts";
import { releaseSpeechAfterReply, speak } from "./speech.ts";
import { isInputLockedByHarness, replyWithoutTools, takeTurn } from "./turn.ts";

/** A tool or hook that reads an unchanged history at so many instants is polling it for the caller's words. */
const HISTORY_POLLING_THRESHOLD = 3;

export class FrameContext implements Context<never, unknown> {
  readonly #frame: Frame;
  readonly #owner: ContextOwner;
  #historyReads: { seq: number; lastMs: number; count: number } | undefined;

  constructor(frame: Frame, owner: ContextOwner) {
    this.#frame = frame;
    this.#owner = owner;
  }

  get state(): never {
    return this.#frame.conversation.host.state as never;
  }

  get history(): readonly Message[] {
    const frame = this.#frame;
    const messages = frame.session.thread.slice();
    if (frame.isSubAgent || isInputLockedByHarness(frame)) return messages;
    this.#noteHistoryRead();
    return messages.concat(frame.conversation.inbox.map(({ text }): Message => ({ role: "user", text })));
  }

  get signal(): AbortSignal {
    return this.#frame.cancellation.signal;
  }

  readonly say = async (text: string): Promise<void> => {
    const frame = this.#frame;
    if (typeof text !== "string") throw new TypeError("ctx.say needs text.");
    const free = (): boolean => frame.parked === 0 || frame.cancelled;
    while (!free()) await frame.conversation.until(free);
    if (frame.cancelled || frame.isSubAgent || text.trim() === "") return;
    // `ctx.say` in a hook counts as the reply to the caller. In a tool it does not.
    if (!this.#isLoopBusy && frame.hooks.has(this.#cause)) frame.session.replyPending = false;
    // A tool must not wait for a reply in `jobs`, since that may be the turn that called it.
    const earlier = [...frame.openReplies].findLast(({ inline }) => inline === this.#isLoopBusy);
    const played = new Promise<void>((resolve) => {
      const speakNow = (): void => (frame.cancelled ? resolve() : speak(frame, text, undefined, resolve));
      if (earlier) earlier.laterSpeech.push(speakNow);
      else speakNow();
    });
    frame.conversation.notify();
    await played;
  };

  readonly reply = (instructions?: string): Promise<void> => {
    if (this.#frame.definition.kind === "group") throw new Error("A group has no model to reply with. Use ctx.say.");
    const frame = this.#frame as AgentOrTaskFrame;
    const inline = this.#isLoopBusy;
    const opening = this.#owner === "onEnter" && frame.hooks.has("onEnter");
    const reply: PendingReply = { inline, laterSpeech: [] };
    frame.openReplies.add(reply);
    return this.#enqueue(async () => {
      try {
        if (frame.cancelled) return;
        await (inline ? replyWithoutTools(frame, instructions) : takeTurn(frame, { instructions, opening }));
      } catch (error) {
        // `ctx.reply` is often not awaited, so a model error fails the frame instead of rejecting.
        frame.abortWith(error);
      } finally {
        releaseSpeechAfterReply(frame, reply);
      }
    });
  };

  readonly delegate = <Value>(target: Task<Value> | TaskGroup<Value>): Promise<Value> => {
    const frame = this.#frame;
    this.#refuseSubAgent("delegate");
    if (target?.kind !== "task" && target?.kind !== "group") {
      throw new TypeError("ctx.delegate needs a value made by task() or taskGroup().");
    }
    const cause = this.#cause;
    const inTool = this.#call !== undefined;
    // Parked now, so that another tool's `ctx.say` waits even while this delegation is still queued.
    if (inTool) frame.parked++;
    return outcomeValueOrThrow(
      this.#enqueue(() => {
        if (inTool) frame.parked--;
        return target.kind === "task" ? runTask(frame, target, cause) : runGroup(frame, target, cause);
      }),
    );
  };

  readonly spawn = (agent: Agent, brief: string): Promise<string> => {
    this.#refuseSubAgent("start a sub-agent");
    if (agent?.kind !== "agent") throw new TypeError("ctx.spawn needs an agent: a value made by agent().");
    if (agent.mode === "primary") throw new Error(`${agent.name} has the mode "primary", so it cannot be a sub-agent.`);
    if (typeof brief !== "string") throw new TypeError("ctx.spawn needs a brief, as text.");
    return outcomeValueOrThrow(runSubAgent(this.#frame, agent, brief, this.#cause));
  };

  readonly complete = (given: unknown): void => {
    const value = parseOrThrowForModel(this.#frame.unsettledTask("complete").result, given);
    this.#frame.settle({ kind: "complete", cause: this.#cause, value, recorded: copyAsJson(value) });
  };

  readonly fail = (error: unknown): void => {
    this.#frame.unsettledTask("fail");
    this.#frame.settle({ kind: "fail", cause: this.#cause, error });
  };

  readonly handoff = (agent: Agent): void => {
    const handoff = this.#checkHandoff(agent);
    const call = this.#call;
    if (call) call.handoff ??= handoff;
    else this.#frame.settle(handoff);
  };

  readonly switchTo = (agent: Agent): void => {
    const handoff = this.#checkHandoff(agent);
    if (!this.#frame.cancelled) this.#frame.conversation.switchTo(handoff);
  };

  readonly end = (): void => {
    this.#refuseSubAgent("end the conversation");
    if (!this.#frame.cancelled) this.#frame.conversation.top.endConversation();
  };

  readonly io = <Value>(work: () => Value | PromiseLike<Value>): Promise<Value> =>
    // A promise is accepted in place of a function.
    this.#frame.conversation.host.clock.io(typeof work === "function" ? work : () => work);

  /** The tool call that this context belongs to, for as long as that runs. */
  get #call(): RunningToolCall | undefined {
    return typeof this.#owner === "string" || this.#owner.result ? undefined : this.#owner;
  }

  /** Whether the frame's loop is blocked on the tool or hook that owns this context. */
  get #isLoopBusy(): boolean {
    return this.#call !== undefined || this.#owner === "onExit";
  }

  get #cause(): string {
    return typeof this.#owner === "string" ? this.#owner : `tool ${this.#owner.call.name}`;
  }

  /** Queues a reply or delegation: in `toolRequests` while the loop is blocked, and otherwise in `jobs`. */
  #enqueue<Value>(work: () => Promise<Value>): Promise<Value> {
    const { conversation, toolRequests, jobs, exited } = this.#frame;
    const inline = this.#isLoopBusy;
    // The frame has exited, so nothing drains its queue. The work runs now, and sees that it is cancelled.
    if (!inline && exited) return work();
    return new Promise((resolve, reject) => {
      const job = (): Promise<void> => work().then(resolve, reject);
      const runToolRequest = async (): Promise<void> => {
        await job();
        toolRequests.shift();
        void toolRequests[0]?.();
        conversation.notify();
      };
      if (!inline) jobs.push(job);
      else if (toolRequests.push(runToolRequest) === 1) queueMicrotask(runToolRequest);
      conversation.notify();
    });
  }

  #noteHistoryRead(): void {
    const { conversation, hooks } = this.#frame;
    if (!this.#call && !hooks.has(this.#cause)) return;
    const { clock, trace, awaitCaller } = conversation.host;
    const reads = this.#historyReads?.seq === trace.events.length ? this.#historyReads : undefined;
    if (reads?.lastMs === clock.nowMs) return;
    this.#historyReads = { seq: trace.events.length, lastMs: clock.nowMs, count: (reads?.count ?? 0) + 1 };
    if (this.#historyReads.count >= HISTORY_POLLING_THRESHOLD) awaitCaller();
  }

  #refuseSubAgent(action: string): void {
    if (this.#frame.isSubAgent) throw new Error(`${this.#frame.name} is a sub-agent here, so it cannot ${action}.`);
  }

  #checkHandoff(receiver: Agent): HandoffOutcome {
    const { parent, name } = this.#frame;
    this.#refuseSubAgent("hand off");
    if (parent) throw new Error(`The task ${name} cannot hand off: ${parent.name} is waiting for its result.`);
    return { kind: "handoff", cause: this.#cause, to: validateHandoffTarget(receiver) };
  }
}

/** The value of a finished task or sub-agent. A cancellation that nobody awaits raises no unhandled rejection. */
function outcomeValueOrThrow<Value>(finished: Promise<FrameOutcome>): Promise<Value> {
  const value = finished.then((outcome) => {
    if (outcome.kind === "complete") return outcome.value as Value;
    const error = errorFromOutcome(outcome);
    if (error instanceof Cancelled) value.catch(() => {});
    throw error;
  });
  return value;
}
