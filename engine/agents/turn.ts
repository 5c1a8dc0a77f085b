/** A turn: the model is asked, and its tools are run, until it answers in words alone. */

import { callModel, type ModelCallOptions } from "./call-model.ts";
import type { AgentOrTaskFrame, Frame } from "./frame.ts";
import { MAX_MODEL_CALLS_PER_TURN } from "./limits.ts";
import { speak, waitForSpeechToEnd } from "./speech.ts";
import { runToolRound } from "./tool-round.ts";
import { NO_TOOLS, type Toolbox, toolboxOf } from "./toolbox.ts";

/** A turn that `ctx.reply` asked for. */
export interface ReplyRequest {
  instructions: string | undefined;
  /** An opening line is not dropped because the caller spoke while it was being written. */
  opening: boolean;
}

const FALLBACK_REPLY = "Sorry, I could not finish that.";

export async function takeTurn(frame: AgentOrTaskFrame, asked?: ReplyRequest): Promise<void> {
  const { conversation, session } = frame;
  let reply = asked;
  let heard: number | undefined;
  let steps = 0;
  while (!frame.leaving) {
    if (!frame.isSubAgent) {
      if (!maySpeak(frame)) {
        await conversation.until(() => frame.leaving || maySpeak(frame));
        continue;
      }
      deliverPendingCallerTurns(frame);
      // New words from the caller make this a new turn.
      if (heard !== undefined && heard !== conversation.delivered) [reply, steps] = [undefined, 0];
      heard = conversation.delivered;
    }
    session.replyPending = true;
    const mustAnswer = steps++ >= MAX_MODEL_CALLS_PER_TURN;
    const toolbox = mustAnswer ? NO_TOOLS : offeredTools(frame);
    const interruptible = !reply?.opening && !isInputLockedByHarness(frame);
    const answer = await callModel(frame, modelCallOptionsOf(frame, toolbox, reply?.instructions, interruptible));
    if (!answer || frame.leaving) continue;

    if (mustAnswer) session.stack.reportStepCap(MAX_MODEL_CALLS_PER_TURN, frame.name);
    const { native } = answer;
    const calls = mustAnswer ? undefined : answer.calls;
    const text = answer.text ?? (mustAnswer ? FALLBACK_REPLY : undefined);
    if (text && !answer.isSpoken) speak(frame, text, calls ? undefined : native);
    if (!calls) {
      session.replyPending = false;
      frame.answer = text ?? "";
      return waitForSpeechToEnd(frame);
    }
    await runToolRound(frame, { calls, toolbox, native });
  }
}

/** Has the model speak in the middle of other work, with no tools. */
export async function replyWithoutTools(frame: AgentOrTaskFrame, instructions?: string): Promise<void> {
  const answer = await callModel(frame, modelCallOptionsOf(frame, NO_TOOLS, instructions, false));
  if (answer?.calls) frame.conversation.host.tools.drop(answer.calls, "A reply in a tool or in onExit runs no tools.");
  if (answer?.text && !answer.isSpoken && !frame.cancelled) speak(frame, answer.text, answer.native);
  await waitForSpeechToEnd(frame);
}

function maySpeak({ conversation }: Frame): boolean {
  return !conversation.callerSpeaking && conversation.host.speaker.quiet;
}

/** While a chain runs, its stages take no new input. A task that one of them started still talks to the caller. */
export function isInputLockedByHarness(frame: Frame): boolean {
  return frame.conversation.chainRunning && !frame.parent;
}

function deliverPendingCallerTurns(frame: Frame): void {
  const { conversation } = frame;
  if (conversation.inbox.length === 0 || isInputLockedByHarness(frame)) return;
  conversation.deliver();
  frame.answer = undefined;
  if (conversation.agentSet.harness && !frame.parent) conversation.chainRunning = true;
}

function offeredTools(frame: AgentOrTaskFrame): Toolbox {
  const { tools } = frame.definition;
  if (typeof tools !== "function") return toolboxOf(tools, frame.builtIns, true);
  const current = tools(frame.context("tools"));
  if (current instanceof Promise) throw new TypeError(`The tools function of ${frame.name} cannot be async.`);
  return toolboxOf(current, frame.builtIns, false);
}

function modelCallOptionsOf(
  frame: AgentOrTaskFrame,
  toolbox: Toolbox,
  extra: string | undefined,
  interruptible: boolean,
): ModelCallOptions {
  const { instructions: source, model } = frame.definition;
  const instructions = typeof source === "string" ? source : source(frame.context("instructions"));
  if (typeof instructions !== "string")
    throw new TypeError(`The instructions function of ${frame.name} must return text.`);
  return {
    instructions,
    directive: frame.directive && extra ? `${frame.directive}\n\n${extra}` : (extra ?? frame.directive),
    toolSpecs: toolbox.specs,
    thread: frame.session.thread,
    model,
    interruptible,
  };
}
