/** Who decides, under `voice`, when the caller's turn is over and what stops the agents: the line, or the framework. */
import type { CallerTurn } from "../trace/events.ts";
import type { TimerHandle } from "../world/clock.ts";
import type { Connection } from "./adapter.ts";
import { type CallerAudioListener, type CallerSound, groupByTurn, textOfPhrases } from "./caller-sound.ts";
import type { CallerVoiceListener } from "./caller-voice.ts";
import type { Host } from "./host.ts";
import { Recogniser } from "./recogniser.ts";
import type { Voice } from "./voice.ts";

type KeypadTurn = Pick<CallerTurn, "turn" | "text" | "keys">;

export interface TurnTaking extends CallerVoiceListener {
  /** Whether the connection has been told of all that the caller has done. */
  readonly isIdle: boolean;
  close(): void;
}

/** Any phrase or key stops the agents, and `detectionMs` of silence ends a turn. They talk on through other sounds. */
export class LineTurnTaking implements TurnTaking {
  readonly #host: Host;
  readonly #voice: Voice;
  readonly #connection: Connection;
  /** What has ended, and waits for the end of the turn to be detected. */
  #undetected: (CallerSound | KeypadTurn)[] = [];
  /** `dueMs` leaves out `recognitionMs`, which a key cuts short. */
  readonly #recognitions = new Map<CallerSound, { dueMs: number; error: string | undefined }>();
  #timer: TimerHandle | undefined;

  constructor(host: Host, voice: Voice, connection: Connection) {
    this.#host = host;
    this.#voice = voice;
    this.#connection = connection;
  }

  get isIdle(): boolean {
    return this.#undetected.length === 0;
  }

  soundStarted(sound: CallerSound): void {
    this.#timer?.cancel();
    if (sound.turn === undefined) return;
    const { lateMs, error } = this.#host.scope.speechOutcome("recognition");
    const dueMs = this.#host.clock.nowMs + sound.durationMs + lateMs;
    this.#recognitions.set(sound, { dueMs, error });
    this.#interrupt();
  }

  soundStopped(sound: CallerSound): void {
    if (sound.turn !== undefined) this.#undetected.push(sound);
    else this.#host.callerWords.drop([sound], "a backchannel");
    if (!this.isIdle) this.#detectAfter(this.#voice.detectionMs, this.#voice.recognitionMs);
  }

  keysStarted(): void {
    this.#timer?.cancel();
    this.#interrupt();
  }

  keysPressed(turn: KeypadTurn): void {
    this.#undetected.push(turn);
    this.#detectAfter(0, 0);
  }

  close(): void {
    this.#timer?.cancel();
    this.#handOver();
  }

  #interrupt(): void {
    this.#host.speaker.yield();
    this.#connection.interrupt();
  }

  #detectAfter(silenceMs: number, recognitionMs: number): void {
    const { clock, callerWords, speaker, setBusy } = this.#host;
    const recognitionsMs = [...this.#recognitions.values()].map(({ dueMs }) => dueMs + recognitionMs - clock.nowMs);
    this.#timer = clock.after(Math.max(silenceMs, ...recognitionsMs), () => {
      callerWords.endTurn();
      setBusy(true);
      this.#handOver();
      speaker.resume();
    });
  }

  #handOver(): void {
    for (const [turn, parts] of groupByTurn(this.#undetected.splice(0))) {
      const phrases = parts.filter((part) => "durationMs" in part);
      if (phrases.length === 0) this.#connection.hear(parts[0] as KeypadTurn);
      else this.#handOverPhrases(turn as number, phrases);
    }
    this.#recognitions.clear();
  }

  /** Where no phrase was recognised, the agents are told so, as they are told of keys. */
  #handOverPhrases(turn: number, phrases: CallerSound[]): void {
    const { callerWords } = this.#host;
    const recognised = phrases.filter((phrase) => {
      const { error } = this.#recognitions.get(phrase) ?? {};
      if (error !== undefined) callerWords.lose(phrase, error);
      return error === undefined;
    });
    callerWords.handOver(turn, recognised);
    this.#connection.hear({ turn, text: recognised.length > 0 ? textOfPhrases(recognised) : "[inaudible]" });
  }
}

/** Passes the caller's audio and its recognition to a connection whose framework takes turns by its own rules. */
export class FrameworkTurnTaking implements TurnTaking {
  readonly #host: Host;
  readonly #connection: Connection;
  readonly #listener: CallerAudioListener;
  readonly #recogniser: Recogniser;

  constructor(host: Host, connection: Connection, listener: CallerAudioListener) {
    this.#host = host;
    this.#connection = connection;
    this.#listener = listener;
    this.#recogniser = new Recogniser(host, {
      recognised: (sound, text, isFinal) => this.#busyListener.recognised(sound, text, isFinal),
      recognitionFailed: (sound, error) => this.#busyListener.recognitionFailed(sound, error),
    });
  }

  get isIdle(): boolean {
    return this.#recogniser.isIdle;
  }

  soundStarted(sound: CallerSound): void {
    this.#recogniser.recognise(sound);
    this.#busyListener.soundStarted(sound);
  }

  soundStopped(sound: CallerSound): void {
    this.#busyListener.soundStopped(sound);
  }

  keysStarted(): void {}

  keysPressed(turn: KeypadTurn): void {
    this.#host.callerWords.endTurn();
    this.#host.setBusy(true);
    this.#connection.hear(turn);
  }

  close(): void {
    this.#recogniser.close();
  }

  get #busyListener(): CallerAudioListener {
    this.#host.setBusy(true);
    return this.#listener;
  }
}
