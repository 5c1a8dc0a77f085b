/** Runs a task in its parent's session, or a sub-agent in a session of its own. */

import { type Message, Thread } from "../trace/thread.ts";
import { Cancelled } from "../world/cancellation.ts";
import { runAgentLoop } from "./agent-loop.ts";
import { builtInsFor } from "./built-ins.ts";
import type { Agent, Task, TaskGroup } from "./definitions.ts";
import { Frame } from "./frame.ts";
import type { Outcome } from "./outcome.ts";
import { finishSpeaking } from "./speech.ts";
import type { AnyTools } from "./toolbox.ts";

/** Parks `parent`, and lets `run` work in a new frame on top of it. */
export async function runInChildFrame<Definition extends Task | TaskGroup>(
  parent: Frame,
  definition: Definition,
  cause: string,
  run: (frame: Frame<Definition>) => Promise<Outcome>,
): Promise<Outcome> {
  const { conversation, session } = parent;
  parent.parked++;
  try {
    if (!parent.quiet && !refusalOf(parent)) {
      conversation.host.speaker.lock();
      await finishSpeaking(parent);
    }
    const refusal = refusalOf(parent);
    if (refusal) return refusal;
    const frame = new Frame(conversation, session, definition, parent);
    session.stack.delegate(frame.name, cause);
    conversation.push(frame);
    const outcome = await run(frame);
    conversation.frames.pop();
    recordReturn(frame, outcome);
    return outcome;
  } finally {
    parent.parked--;
    conversation.notify();
  }
}

/** A frame that is exiting starts nothing. */
function refusalOf({ cancellation, exited, ends, name }: Frame): Outcome | undefined {
  const cause = cancellation.reason ?? (exited || ends ? `${name} is leaving` : undefined);
  return cause === undefined ? undefined : { kind: "cancelled", cause };
}

export function runTask(parent: Frame, task: Task, cause: string, extraTools?: AnyTools): Promise<Outcome> {
  return runInChildFrame(parent, task, cause, async (frame) => {
    const { session } = frame;
    const before = session.thread;
    const builtIns = builtInsFor(frame.conversation.agentSet);
    frame.builtIns = extraTools ? { ...builtIns, ...extraTools } : builtIns;
    const outcome = await runAgentLoop(frame);
    if (!task.keepToolCalls) session.thread = withoutToolCalls(session.thread, before.length);
    return outcome;
  });
}

const isToolTraffic = (message: Message): boolean => message.role === "tool" || "calls" in message;

/** Shares the longest prefix with `thread`, so that the next request's trace entry is small. */
function withoutToolCalls(thread: Thread, start: number): Thread {
  const own = thread.slice(start);
  const first = own.findIndex(isToolTraffic);
  if (first < 0) return thread;
  return thread.rewind(start + first).concat(own.slice(first).filter((message) => !isToolTraffic(message)));
}

export async function runSubAgent(parent: Frame, agent: Agent, brief: string, cause: string): Promise<Outcome> {
  const refusal = refusalOf(parent);
  if (refusal) return refusal;
  const { conversation } = parent;
  const stack = conversation.main.stack.spawn(agent.name, cause, { top: parent.name, path: parent.path });
  const thread = Thread.empty().append({ role: "user", text: brief });
  const frame = new Frame(conversation, { stack, thread, replyPending: false }, agent, parent);
  parent.children.add(frame);
  conversation.notify();
  const outcome = await runAgentLoop(frame);
  recordReturn(frame, outcome);
  parent.children.delete(frame);
  conversation.notify();
  return outcome;
}

function recordReturn({ session }: Frame, outcome: Outcome): void {
  const failed = outcome.kind === "fail" || outcome.kind === "cancelled";
  const result = outcome.kind === "complete" ? { result: outcome.recorded } : {};
  session.stack.return(outcome.cause, failed ? { error: errorOf(outcome) } : result);
}

/** What the waiting `delegate` or `spawn` rejects with. */
export function errorOf(outcome: Outcome): unknown {
  return outcome.kind === "fail" ? outcome.error : new Cancelled(outcome.cause);
}
