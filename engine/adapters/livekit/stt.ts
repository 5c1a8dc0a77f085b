/** Stands in for streaming speech recognition. It is told what to report, and tells which frames reached it. */
import { type APIConnectOptions, APIError, asLanguageCode, stt } from "@livekit/agents";
import type { AudioFrame } from "@livekit/rtc-node";

const { START_OF_SPEECH, INTERIM_TRANSCRIPT, FINAL_TRANSCRIPT, END_OF_SPEECH } = stt.SpeechEventType;

export class SimulatedStt extends stt.STT {
  label = "offbook";
  /** The stream that LiveKit opened last. It opens another after `clearUserTurn`, and for some switches of agent. */
  current: RecognitionStream | undefined;
  onFrame: (frame: AudioFrame, stream: RecognitionStream) => void = () => {};

  constructor() {
    // With no aligned transcripts, LiveKit does not connect to its service for adaptive interruption.
    super({ streaming: true, interimResults: true });
  }

  /** Apps call this on a provider's recogniser, as when they change language. */
  updateOptions(): void {}

  stream(options?: { connOptions?: APIConnectOptions }): stt.SpeechStream {
    this.current = new RecognitionStream(this, options?.connOptions);
    return this.current;
  }

  protected async _recognize(): Promise<never> {
    throw new Error("The stand-in for speech recognition only streams: a simulated call has no audio to recognise.");
  }
}

export class RecognitionStream extends stt.SpeechStream {
  label = "offbook";
  readonly #recogniser: SimulatedStt;
  readonly #errors: Error[] = [];
  #wake: (() => void) | undefined;
  #isInSpeech = false;

  constructor(recogniser: SimulatedStt, connOptions: APIConnectOptions | undefined) {
    super(recogniser, undefined, connOptions);
    this.#recogniser = recogniser;
  }

  override pushFrame(frame: AudioFrame): void {
    this.#recogniser.onFrame(frame, this);
  }

  reportInterim(text: string): void {
    if (!this.#isInSpeech) this.#put({ type: START_OF_SPEECH });
    this.#isInSpeech = true;
    this.#put({ type: INTERIM_TRANSCRIPT, alternatives: alternativesOf(text) });
  }

  /** `speechEndTime` is by `Date.now()`. */
  reportFinal(text: string, speechEndTime: number): void {
    this.#isInSpeech = true;
    this.#put({ type: FINAL_TRANSCRIPT, alternatives: alternativesOf(text), speechEndTime });
  }

  /** LiveKit heeds this only with `turnDetection: "stt"`. */
  reportEndOfSpeech(speechEndTime: number): void {
    if (!this.#isInSpeech) return;
    this.#isInSpeech = false;
    this.#put({ type: END_OF_SPEECH, speechEndTime });
  }

  /** LiveKit reconnects, or closes the session, as its `sttConnOptions` say. */
  fail(error: Error): void {
    this.#errors.push(error);
    this.#wake?.();
  }

  override close(): void {
    super.close();
    this.#wake?.();
  }

  protected async run(): Promise<void> {
    if (this.#errors.length === 0 && !this.closed) {
      await new Promise<void>((resolve) => {
        this.#wake = resolve;
      });
    }
    const error = this.#errors.shift();
    if (error) throw new APIError(error.message, { retryable: true });
  }

  #put(event: stt.SpeechEvent): void {
    if (!this.queue.closed) this.queue.put(event);
  }
}

function alternativesOf(text: string): [stt.SpeechData] {
  return [{ text, language: asLanguageCode("en"), startTime: 0, endTime: 0, confidence: 1 }];
}
