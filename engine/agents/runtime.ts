import { type Connection, END_CAUSES } from "../host/adapter.ts";
import type { Host } from "../host/host.ts";
import { type EndReason, MAIN_SESSION } from "../trace/events.ts";
import type { TimerHandle } from "../world/clock.ts";
import { hasWork, runAgentLoop, runHook } from "./agent-loop.ts";
import { builtInsFor } from "./built-ins.ts";
import { contextOf } from "./context.ts";
import { type AgentSet, Conversation } from "./conversation.ts";
import type { Agent } from "./definitions.ts";
import { Frame, type Handoff } from "./frame.ts";

/** The built-in agents at their end of a line: one leads until it hands off, and so on until the line closes. */
export class Runtime implements Connection {
  readonly conversation: Conversation;
  #silence: TimerHandle | undefined;

  constructor(host: Host, agentSet: AgentSet) {
    this.conversation = new Conversation(host, agentSet, contextOf, () => this.#updateBusy());
  }

  async run(): Promise<void> {
    const { conversation } = this;
    const { agentSet, stack, ledger, host } = conversation;
    let next: Handoff | undefined = { kind: "handoff", cause: "call began", to: agentSet.agent };
    let frame: Frame<Agent> | undefined;
    while (next) {
      const sender = frame;
      frame = new Frame<Agent>(conversation, conversation.main, next.to);
      frame.directive = next.directive;
      frame.builtIns = builtInsFor(agentSet, frame.name);
      stack.length = 0;
      conversation.enter(sender ? "handoff" : "start", frame, sender, next.cause);
      const outcome = await runAgentLoop(frame);
      next = conversation.closed ? undefined : (conversation.pendingSwitch ?? (outcome as Handoff));
      conversation.pendingSwitch = undefined;
    }
    if (ledger.open.size > 0) {
      await conversation.untilOrAfter(() => ledger.open.size === 0);
      ledger.abandon(ledger.open);
    }
    const from = stack.pop()?.name ?? null;
    const cause = conversation.closed as string;
    host.trace.record({ type: "transition", session: MAIN_SESSION, kind: "end", from, to: null, stack: "", cause });
  }

  interrupt(): void {
    this.conversation.callerSpeaking = true;
    this.#cancelModelCall();
  }

  hear(turn: { turn: number; text: string }): void {
    this.conversation.callerSpeaking = false;
    this.conversation.inbox.push(turn);
    this.#cancelModelCall();
  }

  close(reason: EndReason): void {
    this.conversation.closed = END_CAUSES[reason];
    this.conversation.deliver();
    this.conversation.cancelAll(END_CAUSES[reason]);
  }

  waits(): string[] {
    const frames = this.conversation.stack.flatMap((frame) => [frame, ...frame.children]);
    return frames.flatMap(({ name, hooks }) => [...hooks].map((hook) => `${name} waits for its ${hook}`));
  }

  #cancelModelCall(): void {
    const { modelCall } = this.conversation.top;
    if (modelCall?.interruptible) modelCall.cancellation.cancel("the caller spoke");
    this.conversation.notify();
  }

  /** Tells the line when the agents have settled, and starts the wait for `onSilence` then. */
  #updateBusy(): void {
    const { stack, host, callerSpeaking } = this.conversation;
    const top = stack[stack.length - 1];
    const settled =
      top?.idle === true && !hasWork(top) && top.hooks.size + top.children.size === 0 && host.speaker.quiet;
    host.setBusy(!settled);
    const onSilence = settled && !callerSpeaking && top.definition.kind !== "group" && top.definition.onSilence;
    if (!onSilence) {
      this.#silence?.cancel();
      this.#silence = undefined;
      return;
    }
    this.#silence ??= host.clock.after(onSilence.afterMs, () => {
      this.#silence = undefined;
      runHook(top, "onSilence", onSilence.run);
      this.conversation.notify();
    });
  }
}
