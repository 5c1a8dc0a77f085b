/** Stands in for streaming speech synthesis. Each sentence is one call to the service, and becomes one frame. */
import { setMaxListeners } from "node:events";
import { type APIConnectOptions, APIError, tokenize, tts } from "@livekit/agents";
import type { AudioFrame } from "@livekit/rtc-node";
import type { Host } from "../../host/host.ts";
import { speechDurationMs } from "../../host/voice.ts";
import { errorMessageOf } from "../../input/errors.ts";
import { createPlaceholderAudioFrame, SAMPLE_RATE } from "./audio-input.ts";

const SPOKEN_TEXT_KEY = "offbook.spokenText";
const SENTENCE_TOKENIZER = new tokenize.basic.SentenceTokenizer({ retainFormat: true });

/** The words of a frame that the stand-in made. Audio that the app made or copied has none. */
export const spokenTextOf = (frame: AudioFrame): string | undefined =>
  frame.userdata[SPOKEN_TEXT_KEY] as string | undefined;

type Synthesise = (text: string, signal: AbortSignal) => Promise<tts.SynthesizedAudio | APIError>;

export class SimulatedTts extends tts.TTS {
  label = "offbook";
  /** The agent whose words LiveKit is about to send. */
  speaker = "";
  readonly #host: Host;

  constructor(host: Host) {
    super(SAMPLE_RATE, 1, { streaming: true });
    this.#host = host;
  }

  /** Apps call this on a provider's synthesiser, as when they change voice. */
  updateOptions(): void {}

  stream(options?: { connOptions?: APIConnectOptions }): tts.SynthesizeStream {
    return new SentenceSynthesisStream(this, this.#synthesiserFor(this.speaker), options?.connOptions);
  }

  synthesize(text: string, connOptions?: APIConnectOptions, signal?: AbortSignal): tts.ChunkedStream {
    const synthesise = this.#synthesiserFor(this.speaker);
    return new (class extends tts.ChunkedStream {
      label = "offbook";

      protected async run(): Promise<void> {
        const audio = await synthesise(text, this.abortSignal);
        if (audio instanceof APIError) throw audio;
        if (!this.queue.closed) this.queue.put(audio);
      }
    })(text, this, connOptions, signal);
  }

  #synthesiserFor(agent: string): Synthesise {
    const { speaker, voice } = this.#host;
    return async (text, signal) => {
      try {
        if (voice) await speaker.synthesise(agent, signal);
      } catch (error) {
        return new APIError(errorMessageOf(error), { retryable: true });
      }
      const frame = createPlaceholderAudioFrame(voice ? speechDurationMs(text, voice) : 0, { [SPOKEN_TEXT_KEY]: text });
      return { requestId: "offbook", segmentId: "offbook", frame, final: false };
    };
  }
}

class SentenceSynthesisStream extends tts.SynthesizeStream {
  label = "offbook";
  readonly #synthesise: Synthesise;
  readonly #sentences = SENTENCE_TOKENIZER.stream();
  /** The sentences whose audio has not been sent, in order. A retry starts from the first. */
  readonly #unsent: { text: string; audio: ReturnType<Synthesise> | undefined }[] = [];
  #hasAllSentences = false;
  #wake: (() => void) | undefined;

  constructor(synthesiser: tts.TTS, synthesise: Synthesise, connOptions: APIConnectOptions | undefined) {
    super(synthesiser, connOptions);
    this.#synthesise = synthesise;
    // Every sentence of a long reply may be in synthesis at once.
    setMaxListeners(0, this.abortSignal);
    // LiveKit calls `run` a millisecond late. Starting before that keeps the millisecond out of every latency.
    void this.#splitInput();
    void this.#startSyntheses();
  }

  protected async run(): Promise<void> {
    while (!this.abortSignal.aborted && (this.#unsent.length > 0 || !this.#hasAllSentences)) {
      const [sentence] = this.#unsent;
      if (!sentence) {
        await new Promise<void>((resolve) => {
          this.#wake = resolve;
        });
        continue;
      }
      const audio = await (sentence.audio ?? this.#synthesise(sentence.text, this.abortSignal));
      sentence.audio = undefined;
      if (audio instanceof APIError) throw audio;
      this.#unsent.shift();
      this.queue.put(audio);
    }
  }

  async #splitInput(): Promise<void> {
    for await (const text of this.input) {
      if (typeof text === "string") this.#sentences.pushText(text);
      else this.#sentences.flush();
    }
    this.#sentences.endInput();
  }

  async #startSyntheses(): Promise<void> {
    let separator = "";
    for await (const { token } of this.#sentences) {
      const text = /^\s/.test(token) ? token : separator + token;
      separator = " ";
      this.markStarted();
      this.#unsent.push({ text, audio: this.#synthesise(text, this.abortSignal) });
      this.#wake?.();
    }
    this.#hasAllSentences = true;
    this.#wake?.();
  }
}
