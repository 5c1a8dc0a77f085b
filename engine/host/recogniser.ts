import type { TimerHandle } from "../world/clock.ts";
import type { CallerAudioListener, CallerSound } from "./caller-sound.ts";
import type { Host } from "./host.ts";
import { wordEndsOf } from "./voice.ts";

type RecognitionListener = Pick<CallerAudioListener, "recognised" | "recognitionFailed">;

/** Stands in for streaming speech recognition. Results keep the order of their sounds, so a late one holds up the next. */
export class Recogniser {
  readonly #host: Host;
  readonly #listener: RecognitionListener;
  readonly #timers = new Set<TimerHandle>();
  #lastResultMs = 0;

  constructor(host: Host, listener: RecognitionListener) {
    this.#host = host;
    this.#listener = listener;
  }

  get isIdle(): boolean {
    return this.#timers.size === 0;
  }

  /** Called as `sound` starts. */
  recognise(sound: CallerSound): void {
    const { voice, scope, callerWords } = this.#host;
    if (!voice || sound.text === "") return;
    const { lateMs, error } = scope.speechOutcome("recognition");
    const delayMs = voice.recognitionMs + lateMs;
    if (error !== undefined) {
      this.#schedule(sound.durationMs + delayMs, () => {
        callerWords.lose(sound, error);
        this.#listener.recognitionFailed(sound, new Error(error));
      });
      return;
    }
    const ends = wordEndsOf(sound.text);
    // A misheard text may have more or fewer words than were said.
    const wordMs = sound.durationMs / ends.length;
    ends.slice(0, -1).forEach((end, index) => {
      const report = (): void => this.#listener.recognised(sound, sound.text.slice(0, end), false);
      this.#schedule(Math.round((index + 1) * wordMs) + delayMs, report);
    });
    this.#schedule(sound.durationMs + delayMs, () => this.#listener.recognised(sound, sound.text, true));
  }

  close(): void {
    for (const timer of this.#timers) timer.cancel();
    this.#timers.clear();
  }

  #schedule(afterMs: number, report: () => void): void {
    const { clock } = this.#host;
    const delayMs = Math.max(afterMs, this.#lastResultMs - clock.nowMs);
    this.#lastResultMs = clock.nowMs + delayMs;
    const timer = clock.after(delayMs, () => {
      this.#timers.delete(timer);
      report();
    });
    this.#timers.add(timer);
  }
}
