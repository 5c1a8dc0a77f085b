/** How a frame thinks and speaks. */

import type { Question } from "../host/host.ts";
import type { Answer } from "../host/model-log.ts";
import type { Json } from "../trace/json.ts";
import { Cancellation } from "../world/cancellation.ts";
import type { Frame } from "./frame.ts";
import { MODEL_ATTEMPTS, RETRY_PAUSE_MS } from "./limits.ts";

export type ModelCallOptions = Pick<Question, "instructions" | "toolSpecs" | "directive" | "model" | "thread"> & {
  interruptible: boolean;
};

/** Asks the model, trying again if it fails. It gives `undefined` if the answer stopped being wanted. */
export async function callModel(frame: Frame, options: ModelCallOptions): Promise<Answer | undefined> {
  const { conversation, session, name } = frame;
  const { instructions, toolSpecs, directive, model, thread, interruptible } = options;
  const cancellation = new Cancellation();
  const question = {
    agent: name,
    session: session.id,
    instructions,
    directive,
    toolSpecs,
    thread,
    model,
    cancellation,
  };
  const unwanted = (): boolean => cancellation.reason !== undefined;
  frame.modelCall = { cancellation, interruptible };
  try {
    for (let attempt = 1; !unwanted(); attempt++) {
      const answer = await conversation.host.ask(question);
      if (answer.cancelled || frame.cancelled) break;
      if (answer.error === undefined) return answer;
      if (attempt === MODEL_ATTEMPTS) throw new Error(`The model of ${name} failed ${attempt} times: ${answer.error}`);
      await conversation.untilOrAfter(unwanted, RETRY_PAUSE_MS * 2 ** (attempt - 1));
    }
    return undefined;
  } finally {
    frame.modelCall = undefined;
  }
}

/** Says `text`. History gets only what was heard; a sub-agent is heard by nobody, and keeps it all. */
export function speak(frame: Frame, text: string, native?: Json, done?: () => void): void {
  const { conversation, session } = frame;
  const remember = (heard: string): void => {
    // A provider's own record of the message could bring back the words that were cut off.
    const kept = heard === text ? native : undefined;
    if (heard !== "") session.thread = session.thread.append({ role: "assistant", text: heard, native: kept });
    done?.();
    conversation.notify();
  };
  if (frame.isSubAgent) remember(text);
  else conversation.host.speaker.say(frame.name, text, remember);
}

/** Waits until what the frame has said has been played, or cut off. */
export function finishSpeaking(frame: Frame): Promise<void> | undefined {
  return frame.quiet ? undefined : frame.conversation.until(() => frame.quiet);
}
