/** Stands in for a voice activity detector. It sends the events that LiveKit's own would send for the caller's sound. */
import { VAD, VADEventType, VADStream } from "@livekit/agents";
import type { Host } from "../../host/host.ts";
import type { Clock, TimerHandle } from "../../world/clock.ts";
import type { SimulatedAudioInput } from "./audio-input.ts";

/** How often the detector reports while it hears speech. Speech is noticed at the first report. */
const VAD_REPORT_INTERVAL_MS = 50;
/** That of LiveKit's own detector. */
const DEFAULT_MIN_SILENCE_MS = 250;

export class SimulatedVad extends VAD {
  label = "offbook";
  readonly #host: Host;
  readonly #input: SimulatedAudioInput;
  readonly #own: VAD;

  /** `own` is the app's detector, which is asked only for its `minSilenceDuration`. */
  constructor(host: Host, input: SimulatedAudioInput, own: VAD) {
    super({ updateInterval: VAD_REPORT_INTERVAL_MS });
    this.#host = host;
    this.#input = input;
    this.#own = own;
  }

  /** Not called `minSilenceDuration`, whose value LiveKit would refuse if a scenario set it too low. */
  get silenceMs(): number {
    const { voice } = this.#host;
    return voice?.isDetectionSet ? voice.detectionMs : (this.#own.minSilenceDuration ?? DEFAULT_MIN_SILENCE_MS);
  }

  override get minSilenceDuration(): number | null {
    return this.#own.minSilenceDuration ?? null;
  }

  updateOptions(options: unknown): void {
    (this.#own as { updateOptions?(options: unknown): void }).updateOptions?.(options);
  }

  stream(): VADStream {
    return new SimulatedVadStream(this, this.#host.clock, this.#input);
  }
}

class SimulatedVadStream extends VADStream {
  readonly #detector: SimulatedVad;
  readonly #clock: Clock;
  readonly #input: SimulatedAudioInput;
  readonly #unsubscribe: () => void;
  /** When the speech began that has been reported, and has not been reported as over. */
  #speechStartMs: number | undefined;
  #timer: TimerHandle | undefined;

  constructor(detector: SimulatedVad, clock: Clock, input: SimulatedAudioInput) {
    super(detector);
    this.#detector = detector;
    this.#clock = clock;
    this.#input = input;
    this.#unsubscribe = input.onSoundChange((isSounding) => this.#change(isSounding));
    if (input.isSounding) this.#change(true);
  }

  /** The frames are not read, so they would pile up. */
  override updateInputStream(audio: Parameters<VADStream["updateInputStream"]>[0]): void {
    audio.cancel().catch(() => {});
  }

  override detachInputStream(): void {}

  /** Forgets the speech so far, and reports no end of it. LiveKit calls this when the recogniser has ended the turn. */
  override flush(): void {
    this.#speechStartMs = undefined;
    this.#change(this.#input.isSounding);
  }

  override close(): void {
    this.#timer?.cancel();
    this.#unsubscribe();
    super.close();
  }

  #change(isSounding: boolean): void {
    this.#timer?.cancel();
    if (!isSounding && this.#speechStartMs === undefined) return;
    if (!isSounding) this.#send(VADEventType.INFERENCE_DONE, VAD_REPORT_INTERVAL_MS, 0);
    this.#reportAfterWindow(isSounding, this.#clock.nowMs, 0);
  }

  /** Each report is timed from `sinceMs`, so that late timers on the wall clock do not add up. */
  #reportAfterWindow(isSounding: boolean, sinceMs: number, reportedMs: number): void {
    const limitMs = isSounding ? Number.POSITIVE_INFINITY : this.#detector.silenceMs;
    const lengthMs = Math.min(reportedMs + VAD_REPORT_INTERVAL_MS, limitMs);
    this.#timer = this.#clock.after(Math.max(0, sinceMs + lengthMs - this.#clock.nowMs), () => {
      const [speechMs, silenceMs] = isSounding ? [lengthMs, 0] : [0, lengthMs];
      if (this.#speechStartMs === undefined) {
        this.#speechStartMs = sinceMs;
        this.#send(VADEventType.START_OF_SPEECH, speechMs, 0);
      }
      this.#send(VADEventType.INFERENCE_DONE, speechMs, silenceMs);
      if (lengthMs < limitMs) return this.#reportAfterWindow(isSounding, sinceMs, lengthMs);
      this.#send(VADEventType.END_OF_SPEECH, 0, silenceMs);
      this.#speechStartMs = undefined;
    });
  }

  /** As in LiveKit's detector, the silence counts towards `speechDuration` until the speech is reported as over. */
  #send(type: VADEventType, speechMs: number, silenceMs: number): void {
    const isEnd = type === VADEventType.END_OF_SPEECH;
    const elapsedMs = this.#clock.nowMs - (this.#speechStartMs ?? 0);
    this.sendVADEvent({
      type,
      speaking: !isEnd,
      speechDuration: isEnd ? elapsedMs - silenceMs : elapsedMs,
      silenceDuration: isEnd ? silenceMs : 0,
      rawAccumulatedSpeech: speechMs,
      rawAccumulatedSilence: silenceMs,
      probability: speechMs > 0 ? 1 : 0,
      inferenceDuration: 0,
      timestamp: Date.now(),
      samplesIndex: 0,
      frames: [],
    });
  }
}
