import type { Json } from "../trace/json.ts";
import type { Frame, PendingReply } from "./frame.ts";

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

/** Speaks the words that were waiting for `reply`. */
export function releaseSpeechAfterReply(frame: Frame, reply: PendingReply): void {
  if (frame.openReplies.delete(reply)) for (const speakNow of reply.laterSpeech) speakNow();
}

/** Waits until what the frame has said has been played, or cut off. */
export function waitForSpeechToEnd(frame: Frame): Promise<void> | undefined {
  return frame.quiet ? undefined : frame.conversation.until(() => frame.quiet);
}
