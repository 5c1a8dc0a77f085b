/**
 * The one agent loop. A frame enters, takes turns for as long as there is something to answer, and leaves with an
 * outcome. Delegation, groups, sub-agents and handoffs differ only in what they do before and after it.
 *
 *     onEnter -> idle -> a turn or a queued job -> idle -> ... -> leaving -> onExit -> outcome
 */

import { errorMessageOf } from "../input/errors.ts";
import { Cancelled } from "../world/cancellation.ts";
import type { Hook } from "./definitions.ts";
import type { AgentOrTaskFrame, Frame } from "./frame.ts";
import { advanceToNextStage } from "./harness.ts";
import type { FrameOutcome } from "./outcome.ts";
import { releaseSpeechAfterReply, waitForSpeechToEnd } from "./speech.ts";
import { isInputLockedByHarness, takeTurn } from "./turn.ts";

export async function runAgentLoop(frame: AgentOrTaskFrame): Promise<FrameOutcome> {
  const { definition } = frame;
  const entered = !frame.cancelled;
  if (entered && definition.onEnter) runHook(frame, "onEnter", definition.onEnter);
  try {
    while (!frame.leaving) {
      frame.idle = false;
      const job = frame.jobs.shift();
      if (job) await job();
      else if (!hasPendingWork(frame)) await waitForWork(frame);
      else if (frame.answer !== undefined && frame.isSubAgent) frame.settle(finalAnswerOutcome(frame.answer));
      else if (frame.answer !== undefined && isInputLockedByHarness(frame)) advanceToNextStage(frame);
      else await takeTurn(frame);
    }
  } catch (error) {
    frame.abortWith(error);
  }
  return exitFrame(frame, entered ? definition.onExit : undefined);
}

const finalAnswerOutcome = (text: string): FrameOutcome => ({
  kind: "complete",
  cause: "answer",
  value: text,
  recorded: text,
});

export function hasPendingWork(frame: Frame): boolean {
  if (frame.leaving || frame.jobs.length > 0) return true;
  if (frame.hooks.size > 0) return false;
  return (
    frame.isSubAgent ||
    frame.session.replyPending ||
    isInputLockedByHarness(frame) ||
    frame.conversation.inbox.length > 0
  );
}

function waitForWork(frame: Frame): Promise<void> | undefined {
  frame.idle = true;
  frame.conversation.notify();
  return frame.conversation.until(() => hasPendingWork(frame));
}

/** Starts a hook without awaiting it, so that the loop can run the replies and delegations that it requests. */
export function runHook(frame: Frame, name: string, hook: Hook<never, unknown>): void {
  const { conversation } = frame;
  const finish = (): void => {
    frame.hooks.delete(name);
    conversation.notify();
  };
  const fail = (error: unknown): void => {
    const wanted = !(error instanceof Cancelled || (frame.cancelled && (error as Error)?.name === "AbortError"));
    if (wanted && frame.parent && !frame.leaving) frame.settle({ kind: "fail", cause: name, error });
    else if (wanted) conversation.main.stack.report(`${name} threw: ${errorMessageOf(error)}`, frame.name);
    finish();
  };
  frame.hooks.add(name);
  try {
    const running: unknown = hook(frame.context(name));
    if (running === undefined) finish();
    else Promise.resolve(running).then(finish, fail);
  } catch (error) {
    fail(error);
  }
}

/** Exits a frame: it finishes its speech, cancels its sub-agents, and then runs `onExit`. */
export async function exitFrame(frame: Frame, onExit: Hook<never, unknown> | undefined): Promise<FrameOutcome> {
  const { conversation, children, hooks } = frame;
  for (const reply of frame.openReplies) releaseSpeechAfterReply(frame, reply);
  if (!frame.quiet) await waitForSpeechToEnd(frame);
  if (frame.ends) conversation.host.end("agent");
  const { reason } = frame.cancellation;
  const outcome: FrameOutcome =
    reason === undefined && frame.outcome ? frame.outcome : { kind: "cancelled", cause: `${reason}` };

  frame.exited = true;
  for (const refuse of frame.jobs.splice(0)) void refuse();
  for (const child of children) child.cancel(`${frame.name} left`);
  if (children.size > 0) await conversation.until(() => children.size === 0);
  if (conversation.closed && hooks.size > 0) await conversation.untilOrAfter(() => hooks.size === 0);
  if (onExit) {
    runHook(frame, "onExit", onExit);
    const done = (): boolean => !hooks.has("onExit") && frame.toolRequests.length === 0;
    await conversation.until(() => done() || frame.cancelled);
    await conversation.untilOrAfter(done);
  }
  while (!frame.quiet && !frame.cancelled) await waitForSpeechToEnd(frame);
  frame.cancel(`${frame.name} left`);
  return outcome;
}
