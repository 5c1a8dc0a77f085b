import type { Adapter, AgentAndToolNames, Connection } from "../host/adapter.ts";
import type { Host } from "../host/host.ts";
import { END_CAUSES } from "../host/stack.ts";
import type { EndReason } from "../trace/events.ts";
import type { TimerHandle } from "../world/clock.ts";
import { hasPendingWork, runAgentLoop, runHook } from "./agent-loop.ts";
import { builtInToolsFor } from "./built-ins.ts";
import { FrameContext } from "./context.ts";
import { type AgentSet, Conversation } from "./conversation.ts";
import type { Agent } from "./definitions.ts";
import { Frame } from "./frame.ts";
import { validateHandoffTarget } from "./harness.ts";
import type { HandoffOutcome } from "./outcome.ts";

/** The agent keys of a scenario or a session. */
export type ScenarioAgentFields = Omit<AgentSet, "agent"> & { agent: Agent | Adapter };

/** The one place that tells built-in agents from any other kind. Past it, there are only adapters. */
export function adapterOf(setup: ScenarioAgentFields): Adapter {
  if (setup.agent.kind === "adapter") return setup.agent;
  const agentSet = setup as AgentSet;
  return {
    kind: "adapter",
    names: () => agentAndToolNamesOf(agentSet),
    connect: (host) => new BuiltInAgentRuntime(host, agentSet),
  };
}

export const BUILT_IN_TOOL_NAMES = ["go_back", "task", "agent_handoff"];

/** An agent that only a tool's or a hook's code refers to cannot be found from here. */
function agentAndToolNamesOf({ agent, agents = [], harness }: AgentSet): AgentAndToolNames {
  const all = [agent, ...agents, ...(harness?.stages.map((stage) => stage.agent) ?? [])];
  const tools = all.flatMap((each) => (typeof each.tools === "function" ? [] : Object.keys(each.tools ?? {})));
  return { agent: all.map(({ name }) => name), tool: [...tools, ...BUILT_IN_TOOL_NAMES] };
}

/** The built-in agents' connection: one agent is active until it hands off, and so on until the line closes. */
class BuiltInAgentRuntime implements Connection {
  readonly #conversation: Conversation<Frame>;
  #silence: TimerHandle | undefined;

  constructor(host: Host, agentSet: AgentSet) {
    this.#conversation = new Conversation(host, agentSet, () => this.#updateBusy());
  }

  async run(): Promise<void> {
    const conversation = this.#conversation;
    const { agentSet, frames, main, host } = conversation;
    for (let next: Pick<HandoffOutcome, "to" | "directive"> = { to: agentSet.agent }; ; ) {
      const frame = new Frame(conversation, main, next.to, (frame, owner) => new FrameContext(frame, owner));
      frame.directive = next.directive;
      frame.builtIns = builtInToolsFor(agentSet, frame.name);
      frames.length = 0;
      conversation.push(frame);
      const outcome = await runAgentLoop(frame);
      if (conversation.closed) break;
      const handoff = conversation.pendingSwitch ?? (outcome as HandoffOutcome);
      conversation.pendingSwitch = undefined;
      main.stack.handoff(handoff.to.name, handoff.cause);
      next = handoff;
    }
    if (host.tools.running > 0) await host.tools.close();
    frames.pop();
    main.stack.end(conversation.closed);
  }

  switchTo(agent: Agent): void {
    this.#conversation.switchTo({ kind: "handoff", cause: "session.switchTo", to: validateHandoffTarget(agent) });
  }

  interrupt(): void {
    this.#conversation.callerSpeaking = true;
    this.#cancelModelCall();
  }

  hear(turn: { turn: number; text: string }): void {
    this.#conversation.callerSpeaking = false;
    this.#conversation.inbox.push(turn);
    this.#cancelModelCall();
  }

  close(reason: EndReason): void {
    this.#conversation.closed = reason;
    this.#conversation.deliver();
    this.#conversation.cancelAll(END_CAUSES[reason]);
  }

  waits(): string[] {
    const frames = this.#conversation.frames.flatMap((frame) => [frame, ...frame.children]);
    return frames.flatMap(({ name, hooks }) => [...hooks].map((hook) => `${name} waits for its ${hook}`));
  }

  #cancelModelCall(): void {
    const { modelCall } = this.#conversation.top;
    if (modelCall?.interruptible) modelCall.cancellation.cancel("the caller spoke");
    this.#conversation.notify();
  }

  /** Tells the line when the agents have settled, and starts the wait for `onSilence` then. */
  #updateBusy(): void {
    const { frames, host, callerSpeaking } = this.#conversation;
    const top = frames[frames.length - 1];
    const settled =
      top?.idle === true && !hasPendingWork(top) && top.hooks.size + top.children.size === 0 && host.speaker.quiet;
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
      this.#conversation.notify();
    });
  }
}
