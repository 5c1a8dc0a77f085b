/** The caller's audio track. A frame stands for one word, so that whatever LiveKit does to the audio, it does to words. */
import { ReadableStream, type ReadableStreamDefaultController } from "node:stream/web";
import { voice } from "@livekit/agents";
import { AudioFrame } from "@livekit/rtc-node";

export const SAMPLE_RATE = 8000;
const WORD_AMPLITUDE = 1000;

/** `userdata` is how the stand-ins tell each other what a frame holds. */
export function createPlaceholderAudioFrame(durationMs: number, userdata: Record<string, unknown>): AudioFrame {
  const samples = new Int16Array(Math.max(1, Math.round((durationMs * SAMPLE_RATE) / 1000))).fill(WORD_AMPLITUDE);
  return new AudioFrame(samples, SAMPLE_RATE, 1, samples.length, userdata);
}

export class SimulatedAudioInput extends voice.AudioInput {
  /** Set while the app has its audio input off. */
  isMuted = false;
  readonly #onUnmuted: () => void;
  readonly #soundListeners = new Set<(isSounding: boolean) => void>();
  #frames!: ReadableStreamDefaultController<AudioFrame>;
  #isCallerSounding = false;

  constructor(onUnmuted: () => void) {
    super();
    this.#onUnmuted = onUnmuted;
    const start = (frames: ReadableStreamDefaultController<AudioFrame>): void => {
      this.#frames = frames;
    };
    this.multiStream.addInputStream(new ReadableStream({ start }));
  }

  get isSounding(): boolean {
    return this.#isCallerSounding && !this.isMuted;
  }

  setSounding(isCallerSounding: boolean): void {
    this.#update(isCallerSounding, this.isMuted);
  }

  send(frame: AudioFrame): void {
    this.#frames.enqueue(frame);
  }

  /** It gives a function that removes the listener. */
  onSoundChange(listener: (isSounding: boolean) => void): () => void {
    this.#soundListeners.add(listener);
    return () => this.#soundListeners.delete(listener);
  }

  override onAttached(): void {
    this.#update(this.#isCallerSounding, false);
    this.#onUnmuted();
  }

  override onDetached(): void {
    this.#update(this.#isCallerSounding, true);
  }

  #update(isCallerSounding: boolean, isMuted: boolean): void {
    const wasSounding = this.isSounding;
    this.#isCallerSounding = isCallerSounding;
    this.isMuted = isMuted;
    if (this.isSounding !== wasSounding) for (const listener of this.#soundListeners) listener(this.isSounding);
  }
}
