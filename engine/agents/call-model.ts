import type { Question } from "../host/host.ts";
import type { Answer } from "../host/model-log.ts";
import { Cancellation } from "../world/cancellation.ts";
import type { Frame } from "./frame.ts";
import { INITIAL_RETRY_PAUSE_MS, MAX_MODEL_ATTEMPTS } from "./limits.ts";
import { StreamedAnswer } from "./speech.ts";

/** `isSpoken` is set if its text went to the speaker as it arrived. */
type FrameAnswer = Answer & { isSpoken?: true };

export type ModelCallOptions = Pick<Question, "instructions" | "toolSpecs" | "directive" | "model" | "thread"> & {
  interruptible: boolean;
};

/** Asks the model, trying again if it fails. It gives `undefined` if the answer stopped being wanted. */
export async function callModel(frame: Frame, options: ModelCallOptions): Promise<FrameAnswer | undefined> {
  const { conversation, name: agent } = frame;
  const { session } = frame.session.stack;
  const { instructions, toolSpecs, directive, model, thread, interruptible } = options;
  const cancellation = new Cancellation();
  const question = { agent, session, instructions, directive, toolSpecs, thread, model, cancellation };
  const unwanted = (): boolean => cancellation.reason !== undefined;
  frame.modelCall = { cancellation, interruptible };
  try {
    for (let attempt = 1; !unwanted(); attempt++) {
      const streamed = conversation.host.voice && !frame.isSubAgent ? new StreamedAnswer(frame) : undefined;
      const answer = await conversation.host.ask(streamed ? { ...question, onText: streamed.onText } : question);
      const isSpoken = streamed?.finish(answer);
      if (answer.cancelled || frame.cancelled) break;
      if (answer.error === undefined) return isSpoken ? { ...answer, isSpoken } : answer;
      if (attempt === MAX_MODEL_ATTEMPTS)
        throw new Error(`The model of ${agent} failed ${attempt} times: ${answer.error}`);
      await conversation.untilOrAfter(unwanted, INITIAL_RETRY_PAUSE_MS * 2 ** (attempt - 1));
    }
    return undefined;
  } finally {
    frame.modelCall = undefined;
  }
}
