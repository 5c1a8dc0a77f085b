import type { Answer } from "../host/model-log.ts";
import { StreamedSpeech } from "../host/streamed-speech.ts";
import type { Json } from "../trace/json.ts";
import type { Frame, PendingReply } from "./frame.ts";

/** Says `text`. History gets only what was heard; a sub-agent is heard by nobody, and keeps it all. */
export function speak(frame: Frame, text: string, native?: Json, done?: () => void): void {
  const onHeard = (heard: string): void => {
    appendHeardTextToHistory(frame, heard, heard === text ? native : undefined);
    done?.();
    frame.conversation.notify();
  };
  if (frame.isSubAgent) onHeard(text);
  else frame.conversation.host.speaker.say(frame.name, text, onHeard);
}

/** `native`, the provider's own record of the message, could bring back words that were cut off. */
function appendHeardTextToHistory({ session }: Frame, heard: string, native: Json | undefined): void {
  if (heard !== "") session.thread = session.thread.append({ role: "assistant", text: heard, native });
}

/** With a voice, says each sentence of one model call as it arrives. Once the caller cuts one off, the rest is dropped. */
export class StreamedAnswer {
  readonly #frame: Frame;
  readonly #speech: StreamedSpeech;

  constructor(frame: Frame) {
    const { conversation, name: top, cancellation: life } = frame;
    this.#frame = frame;
    this.#speech = new StreamedSpeech({ host: conversation.host, stack: { top }, life });
  }

  readonly onText = (text: string, isRest?: true): void => {
    if (!this.#speech.isCutOff && (!isRest || this.#speech.hasBegun)) this.#speech.push(text);
  };

  /** Whether any of `answer` was said early. If so, this says the rest; if not, `speak` is to say it all. */
  finish({ text, calls, native }: Answer): boolean {
    const [frame, speech] = [this.#frame, this.#speech];
    if (!speech.hasBegun) return false;
    if (text === undefined || speech.isCutOff) speech.discard();
    speech.finish(() => {
      if (text === undefined || speech.isCutOff || frame.cancelled)
        appendHeardTextToHistory(frame, speech.heard.join(" "), undefined);
      else appendHeardTextToHistory(frame, text, calls ? undefined : native);
      frame.conversation.notify();
    });
    return true;
  }
}

/** Speaks the words that were waiting for `reply`. */
export function releaseSpeechAfterReply(frame: Frame, reply: PendingReply): void {
  if (frame.openReplies.delete(reply)) for (const speakNow of reply.laterSpeech) speakNow();
}

/** Waits until what the frame has said has been played, or cut off. */
export function waitForSpeechToEnd(frame: Frame): Promise<void> | undefined {
  return frame.quiet ? undefined : frame.conversation.until(() => frame.quiet);
}
