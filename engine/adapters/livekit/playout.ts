/** Takes the agents' words to the caller. With a voice, LiveKit waits for them as it would for a room's audio. */
import { ReadableStream } from "node:stream/web";
import { tts, voice } from "@livekit/agents";
import type { Host } from "../../host/host.ts";

type AudioFrame = Parameters<voice.AudioOutput["captureFrame"]>[0];
type SessionOutput = voice.AgentSession["output"];
type TranscriptionOutput = NonNullable<SessionOutput["transcription"]>;

interface SpeechSegment {
  agent: string;
  text: string;
}

export class SimulatedAudioOutput extends voice.AudioOutput {
  /** The agent whose words LiveKit is about to send. */
  speaker = "";
  readonly #host: Host;
  #writing: SpeechSegment | undefined;
  /** Segments whose text has come, and whose audio has not. */
  #written: SpeechSegment[] = [];
  #frameSent = false;
  #clearCount = 0;
  #hungUp = false;

  constructor(host: Host) {
    super();
    this.#host = host;
  }

  attach({ output }: voice.AgentSession): void {
    output.transcription = this.#transcript(output);
    if (!this.#host.voice) return;
    output.audio = this;
    this.#host.trace.subscribe(({ type }) => {
      if (type === "speech_started") this.onPlaybackStarted(Date.now());
    });
  }

  hangUp(): void {
    this.#hungUp = true;
  }

  override async captureFrame(frame: AudioFrame): Promise<void> {
    this.#frameSent = true;
    await super.captureFrame(frame);
  }

  override flush(): void {
    super.flush();
    if (!this.#frameSent) return;
    this.#frameSent = false;
    const clearings = this.#clearCount;
    // The text takes another path through LiveKit, and may come a moment after the audio.
    this.#host.clock.whenIdle(() => this.#play(clearings === this.#clearCount ? this.#written.shift() : undefined));
  }

  clearBuffer(): void {
    this.#clearCount++;
    this.#written = [];
    this.#host.speaker.cut();
  }

  #transcript(output: SessionOutput): TranscriptionOutput {
    const transcript: Pick<TranscriptionOutput, keyof TranscriptionOutput> = {
      captureText: async (text) => {
        this.#writing ??= { agent: this.speaker, text: "" };
        this.#writing.text += typeof text === "string" ? text : text.text;
      },
      flush: () => {
        const segment = this.#writing;
        this.#writing = undefined;
        if (!segment?.text.trim() || this.#hungUp) return;
        if (!this.#host.voice) this.#host.speaker.say(segment.agent, segment.text, () => {});
        else if (output.audioEnabled) this.#written.push(segment);
      },
      onAttached() {},
      onDetached() {},
    };
    return transcript as TranscriptionOutput;
  }

  #play(segment: SpeechSegment | undefined): void {
    const { speaker, clock } = this.#host;
    const startMs = clock.nowMs;
    const finish = (heard: string): void =>
      this.onPlaybackFinished({
        playbackPosition: heard === "" ? 0 : (clock.nowMs - startMs) / 1000,
        interrupted: heard !== segment?.text,
        synchronizedTranscript: heard,
      });
    if (!segment || this.#hungUp) finish("");
    else speaker.say(segment.agent, segment.text, finish);
    // Whether the caller may cut a speech off is for LiveKit to say, by `clearBuffer`.
    speaker.lock();
  }
}

/** Stands in for every agent's `ttsNode`: once it has all the text, it gives one frame that holds no sound. */
export async function synthesiseSilentFrame(text: AsyncIterable<string>): Promise<ReadableStream<AudioFrame>> {
  for await (const _ of text);
  return ReadableStream.from([{ userdata: {} } as AudioFrame]);
}

/** LiveKit will not speak without a TTS, though `synthesiseSilentFrame` never uses it. */
export class MuteTTS extends tts.TTS {
  label = "offbook";

  constructor() {
    super(24_000, 1, { streaming: true });
  }

  stream(): never {
    throw new Error("There is no audio in a rehearsal, so nothing can be synthesised.");
  }

  synthesize(): never {
    return this.stream();
  }
}
