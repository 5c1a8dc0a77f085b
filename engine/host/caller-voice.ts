import type { CallerTurn } from "../trace/events.ts";
import type { TimerHandle } from "../world/clock.ts";
import type { CallerAudioListener, CallerSound, NonTurnSound, Phrase } from "./caller-sound.ts";
import type { Host } from "./host.ts";
import { speechDurationMs, type Voice } from "./voice.ts";

export interface SpokenTurn extends Pick<CallerTurn, "text" | "keys" | "afterSilence"> {
  phrases?: readonly Phrase[];
}

export type CallerAction = SpokenTurn | NonTurnSound;

export interface CallerVoiceListener extends Pick<CallerAudioListener, "soundStarted" | "soundStopped"> {
  keysStarted(): void;
  keysPressed(turn: Pick<CallerTurn, "turn" | "text" | "keys">): void;
}

/** Plays what the caller does on the clock, one action after another, and records it. */
export class CallerVoice {
  /** What the caller has begun to do or is about to, in order. */
  readonly actions: CallerAction[] = [];
  /** The turns that have ended. */
  turns = 0;
  readonly #host: Host;
  readonly #voice: Voice;
  readonly #listener: CallerVoiceListener;
  readonly #onActionEnded: () => void;
  #timer: TimerHandle | undefined;

  constructor(host: Host, voice: Voice, listener: CallerVoiceListener, onActionEnded: () => void) {
    this.#host = host;
    this.#voice = voice;
    this.#listener = listener;
    this.#onActionEnded = onActionEnded;
  }

  add(action: CallerAction): void {
    if (this.actions.push(action) === 1) this.#begin(action);
  }

  close(): void {
    this.#timer?.cancel();
  }

  #begin(action: CallerAction): void {
    if (!("text" in action)) this.#playNonTurnSound(action);
    else if (action.keys === undefined) this.#speak(action);
    else this.#press(action);
  }

  #end(): void {
    this.actions.shift();
    if (this.actions[0]) this.#begin(this.actions[0]);
    this.#onActionEnded();
  }

  #press({ text, keys, afterSilence }: SpokenTurn): void {
    const { clock, trace } = this.#host;
    trace.record({ type: "caller_started" });
    this.#listener.keysStarted();
    this.#timer = clock.after(0, () => {
      const turn = ++this.turns;
      trace.record({ type: "caller_turn", turn, text, durationMs: 0, keys, afterSilence });
      this.#listener.keysPressed({ turn, text, keys });
      this.#end();
    });
  }

  #speak({ text, afterSilence, phrases = [{ text }] }: SpokenTurn): void {
    const { clock, trace, callerWords } = this.#host;
    const [turn, startMs] = [this.turns + 1, clock.nowMs];
    const sounds = phrases.map(({ text, said = text }, index) => ({
      text,
      turn,
      durationMs: speechDurationMs(said, this.#voice),
      isUnfinished: index < phrases.length - 1,
    }));
    const playPhrase = (index: number): void => {
      const sound = sounds[index] as CallerSound;
      trace.record({ type: index === 0 ? "caller_started" : "caller_resumed" });
      this.#play(sound, () => {
        if (sound.isUnfinished) {
          trace.record({ type: "caller_paused", text: sound.text });
          this.#listener.soundStopped(sound);
          this.#timer = clock.after(phrases[index]?.pauseMs ?? 0, () => playPhrase(index + 1));
          return;
        }
        this.turns = turn;
        const durationMs = clock.nowMs - startMs;
        trace.record({ type: "caller_turn", turn, text, durationMs, afterSilence, said: saidTextOf(phrases) });
        this.#listener.soundStopped(sound);
        this.#end();
      });
    };
    callerWords.expect(turn, sounds);
    playPhrase(0);
  }

  #playNonTurnSound(action: NonTurnSound): void {
    const text = "backchannel" in action ? action.backchannel : "";
    const durationMs = "noiseMs" in action ? action.noiseMs : speechDurationMs(text, this.#voice);
    const sound = { text, durationMs, isUnfinished: false };
    this.#host.trace.record({ type: "caller_sound_started" });
    this.#play(sound, () => {
      this.#host.trace.record({ type: "caller_sound", text, durationMs });
      this.#listener.soundStopped(sound);
      this.#end();
    });
  }

  #play(sound: CallerSound, done: () => void): void {
    // Set first, so that the sound stops before a recognition that takes no time is final.
    this.#timer = this.#host.clock.after(sound.durationMs, done);
    this.#listener.soundStarted(sound);
  }
}

/** What the caller said, if any of it was misheard. */
export function saidTextOf(phrases: readonly Phrase[] | undefined): string | undefined {
  if (!phrases?.some(({ said }) => said !== undefined)) return undefined;
  return phrases.map(({ text, said = text }) => said).join(" ");
}
