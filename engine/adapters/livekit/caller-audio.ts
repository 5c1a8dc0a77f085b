/** Plays the caller's sounds into LiveKit, and has the recogniser report only the words whose audio reached it. */
import type { AudioFrame } from "@livekit/rtc-node";
import type { CallerAudioListener, CallerSound } from "../../host/caller-sound.ts";
import type { Host } from "../../host/host.ts";
import { wordEndsOf } from "../../host/voice.ts";
import type { TimerHandle } from "../../world/clock.ts";
import { createPlaceholderAudioFrame, SimulatedAudioInput } from "./audio-input.ts";
import type { CallerTurnTracker } from "./caller-turns.ts";
import { DROP_REASONS, type DropReason } from "./drop-reasons.ts";
import type { RecognitionStream, SimulatedStt } from "./stt.ts";

const WORD_KEY = "offbook.word";

interface SpokenWord {
  /** With the space before it. */
  readonly text: string;
  heardBy?: RecognitionStream;
  dropReason?: DropReason;
}

const textOf = (words: readonly SpokenWord[]): string => words.reduce((text, word) => text + word.text, "").trim();

export class CallerAudio implements CallerAudioListener {
  readonly input = new SimulatedAudioInput(() => this.#dropMutedSounds());
  /** Set once there is a session. */
  turns: CallerTurnTracker | undefined;
  readonly #host: Host;
  readonly #checkIdle: () => void;
  readonly #stt: SimulatedStt;
  /** The sounds whose recognition is not final. */
  readonly #sounds = new Map<CallerSound, { words: SpokenWord[]; endTime?: number }>();
  /** These count as dropped only once the input is on again, so that an app that forgets to turn it on fails. */
  readonly #mutedSounds: CallerSound[] = [];
  #latestWord: SpokenWord | undefined;
  #timers: TimerHandle[] = [];

  constructor(host: Host, stt: SimulatedStt, checkIdle: () => void) {
    this.#host = host;
    this.#checkIdle = checkIdle;
    this.#stt = stt;
    stt.onFrame = (frame, stream) => this.#receive(frame, stream);
  }

  get latestWord(): string {
    return this.#latestWord?.text ?? "";
  }

  soundStarted(sound: CallerSound): void {
    const words: SpokenWord[] = wordEndsOf(sound.text).map((end, index, ends) => ({
      text: sound.text.slice(ends[index - 1] ?? 0, end),
    }));
    if (words.length > 0) this.#sounds.set(sound, { words });
    if (sound.turn === undefined && this.turns?.reasons.isAdaptiveInterruptionActive) {
      for (const word of words) word.dropReason = DROP_REASONS.backchannel;
      return;
    }
    this.input.setSounding(true);
    // A word's frame is sent when half of it has been said.
    const wordMs = sound.durationMs / words.length;
    const { clock } = this.#host;
    this.#timers = words.map((word, index) =>
      clock.after(Math.floor((index + 0.5) * wordMs), () => this.#send(word, wordMs)),
    );
  }

  soundStopped(sound: CallerSound): void {
    const playing = this.#sounds.get(sound);
    if (playing) playing.endTime = Date.now();
    else if (sound.turn !== undefined && sound.text.trim() === "")
      this.#host.callerWords.drop([sound], DROP_REASONS.empty);
    this.input.setSounding(false);
    this.turns?.soundStopped();
    this.#checkIdle();
  }

  recognised(sound: CallerSound, text: string, isFinal: boolean): void {
    const { words = [], endTime = Date.now() } = this.#sounds.get(sound) ?? {};
    const stream = this.#stt.current;
    const isHeard = (word: SpokenWord): boolean => stream !== undefined && word.heardBy === stream;
    const heard = textOf(words.slice(0, wordEndsOf(text).length).filter(isHeard));
    const missed = isFinal ? words.filter((word) => !isHeard(word)) : [];
    // A sound of which words were lost for no reason stays unaccounted for: a copy with the other words is delivered.
    const isAccountedFor = missed.every(({ dropReason }) => dropReason);
    if (isAccountedFor && missed.length > 0) this.#drop(sound, missed, heard === "");
    if (heard !== "") {
      this.turns?.expectTranscript(heard, [isAccountedFor ? sound : { ...sound, text: heard }], isFinal);
      if (isFinal) stream?.reportFinal(heard, endTime);
      else stream?.reportInterim(heard);
    }
    if (isFinal) this.#endRecognition(sound, endTime);
  }

  recognitionFailed(sound: CallerSound, error: Error): void {
    this.#stt.current?.fail(error);
    this.#endRecognition(sound, Date.now());
  }

  /** The app has called `clearUserTurn`, which discards what the recogniser has heard. */
  clear(): void {
    for (const { words } of this.#sounds.values()) {
      for (const word of words) if (word.heardBy) word.dropReason = DROP_REASONS.cleared;
    }
  }

  hangUp(): void {
    for (const timer of this.#timers) timer.cancel();
    this.#mutedSounds.length = 0;
    this.input.setSounding(false);
  }

  #endRecognition(sound: CallerSound, endTime: number): void {
    this.#sounds.delete(sound);
    if (this.#sounds.size === 0) {
      this.turns?.expectEndOfSpeech();
      this.#stt.current?.reportEndOfSpeech(endTime);
    }
    this.#checkIdle();
  }

  #send(word: SpokenWord, durationMs: number): void {
    if (this.input.isMuted) {
      word.dropReason = DROP_REASONS.muted;
      return;
    }
    this.#latestWord = word;
    this.input.send(createPlaceholderAudioFrame(durationMs, { [WORD_KEY]: word }));
  }

  /** A frame with no word in it is the latest one, as an `sttNode` has copied it or as LiveKit has silenced it. */
  #receive(frame: AudioFrame, stream: RecognitionStream): void {
    const word = (frame.userdata[WORD_KEY] as SpokenWord | undefined) ?? this.#latestWord;
    if (!word) return;
    if (frame.data.some((sample) => sample !== 0)) word.heardBy = stream;
    else word.dropReason ??= this.turns?.reasons.forSilencedWord();
  }

  #drop(sound: CallerSound, words: readonly SpokenWord[], isAll: boolean): void {
    const reason = words[0]?.dropReason as DropReason;
    if (isAll && reason === DROP_REASONS.muted && this.input.isMuted) this.#mutedSounds.push(sound);
    else this.#host.callerWords.drop([isAll ? sound : { ...sound, text: textOf(words) }], reason);
  }

  #dropMutedSounds(): void {
    this.#host.callerWords.drop(this.#mutedSounds.splice(0), DROP_REASONS.muted);
  }
}
