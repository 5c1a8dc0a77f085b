/** Runs a task in its parent's session, or a sub-agent in a session of its own. */

import { Thread, withoutToolCalls } from "../trace/thread.ts";
import { Cancelled } from "../world/cancellation.ts";
import { runAgentLoop } from "./agent-loop.ts";
import { builtInToolsFor } from "./built-ins.ts";
import type { Agent, Task, TaskGroup } from "./definitions.ts";
import { Frame } from "./frame.ts";
import type { FrameOutcome } from "./outcome.ts";
import { waitForSpeechToEnd } from "./speech.ts";
import type { AnyTools } from "./toolbox.ts";

/** Parks `parent`, and lets `run` work in a new frame on top of it. */
export async function runInChildFrame<Definition extends Task | TaskGroup>(
  parent: Frame,
  definition: Definition,
  cause: string,
  run: (frame: Frame<Definition>) => Promise<FrameOutcome>,
): Promise<FrameOutcome> {
  const { conversation, session } = parent;
  parent.parked++;
  try {
    if (!parent.quiet && !cancelledOutcomeIfExiting(parent)) {
      conversation.host.speaker.lock();
      await waitForSpeechToEnd(parent);
    }
    const refusal = cancelledOutcomeIfExiting(parent);
    if (refusal) return refusal;
    const frame = new Frame(conversation, session, definition, parent);
    session.stack.delegate(frame.name, cause);
    conversation.push(frame);
    const outcome = await run(frame);
    conversation.frames.pop();
    recordReturnTransition(frame, outcome);
    return outcome;
  } finally {
    parent.parked--;
    conversation.notify();
  }
}

/** A frame that is exiting starts nothing. */
function cancelledOutcomeIfExiting({ cancellation, exited, ends, name }: Frame): FrameOutcome | undefined {
  const cause = cancellation.reason ?? (exited || ends ? `${name} is leaving` : undefined);
  return cause === undefined ? undefined : { kind: "cancelled", cause };
}

export function runTask(parent: Frame, task: Task, cause: string, extraTools?: AnyTools): Promise<FrameOutcome> {
  return runInChildFrame(parent, task, cause, async (frame) => {
    const { session } = frame;
    const before = session.thread;
    const builtIns = builtInToolsFor(frame.conversation.agentSet);
    frame.builtIns = extraTools ? { ...builtIns, ...extraTools } : builtIns;
    const outcome = await runAgentLoop(frame);
    if (!task.keepToolCalls) session.thread = withoutToolCalls(session.thread, before.length);
    return outcome;
  });
}

export async function runSubAgent(parent: Frame, agent: Agent, brief: string, cause: string): Promise<FrameOutcome> {
  const refusal = cancelledOutcomeIfExiting(parent);
  if (refusal) return refusal;
  const { conversation } = parent;
  const stack = conversation.main.stack.spawn(agent.name, cause, { top: parent.name, path: parent.path });
  const thread = Thread.empty().append({ role: "user", text: brief });
  const frame = new Frame(conversation, { stack, thread, replyPending: false }, agent, parent);
  parent.children.add(frame);
  conversation.notify();
  const outcome = await runAgentLoop(frame);
  recordReturnTransition(frame, outcome);
  parent.children.delete(frame);
  conversation.notify();
  return outcome;
}

function recordReturnTransition({ session }: Frame, outcome: FrameOutcome): void {
  const failed = outcome.kind === "fail" || outcome.kind === "cancelled";
  const result = outcome.kind === "complete" ? { result: outcome.recorded } : {};
  session.stack.return(outcome.cause, failed ? { error: errorFromOutcome(outcome) } : result);
}

/** What the waiting `delegate` or `spawn` rejects with. */
export function errorFromOutcome(outcome: FrameOutcome): unknown {
  return outcome.kind === "fail" ? outcome.error : new Cancelled(outcome.cause);
}
