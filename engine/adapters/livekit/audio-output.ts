/** Takes the agents' words to the caller: what was synthesised or, without a voice, the transcript. */
import { voice } from "@livekit/agents";
import type { AudioFrame } from "@livekit/rtc-node";
import type { Host } from "../../host/host.ts";
import type { Playback } from "../../host/speaker.ts";
import { wordEndsOf } from "../../host/voice.ts";
import { spokenTextOf } from "./tts.ts";

type TranscriptionOutput = NonNullable<voice.AgentSession["output"]["transcription"]>;

/** One `say`, or one model's answer. LiveKit sends its transcript and its audio apart, and then the next segment. */
interface SpeechSegment {
  readonly agent: string;
  transcript: string;
  playback?: Playback;
  /** Set if its audio is the app's own, which its transcript then stands for. */
  playsTranscript?: boolean;
}

export class SimulatedAudioOutput extends voice.AudioOutput {
  readonly #host: Host;
  #segment: SpeechSegment = { agent: "", transcript: "" };
  #isPaused = false;
  #hasHungUp = false;

  constructor(host: Host) {
    super(undefined, undefined, { pause: true });
    this.#host = host;
  }

  attach({ output }: voice.AgentSession): void {
    const transcription: Pick<TranscriptionOutput, keyof TranscriptionOutput> = {
      captureText: async (text) => this.#addTranscript(typeof text === "string" ? text : text.text),
      flush: () => this.#endTranscript(),
      onAttached() {},
      onDetached() {},
    };
    output.transcription = transcription as TranscriptionOutput;
    if (this.#host.voice) output.audio = this;
  }

  beginSegment(agent: string): void {
    this.#segment = { agent, transcript: "" };
  }

  hangUp(): void {
    this.#hasHungUp = true;
  }

  override async captureFrame(frame: AudioFrame): Promise<void> {
    void super.captureFrame(frame);
    const segment = this.#segment;
    const text = spokenTextOf(frame);
    if (!segment.playback) {
      segment.playback = this.#open(segment);
      segment.playsTranscript = text === undefined;
      if (segment.playsTranscript) segment.playback.add(segment.transcript);
    }
    if (text !== undefined && !segment.playsTranscript) segment.playback.add(text);
  }

  override flush(): void {
    super.flush();
    const { playback } = this.#segment;
    // The transcript, or the `clearBuffer` of an interruption, may come a moment later.
    if (playback) this.#host.clock.whenIdle(() => playback.end());
  }

  clearBuffer(): void {
    this.#host.speaker.cut();
  }

  override pause(): void {
    this.#isPaused = true;
    this.#host.speaker.setPaused(true);
  }

  /** LiveKit resumes the output a moment before it clears a paused speech that it has interrupted. */
  override resume(): void {
    if (!this.#isPaused) return;
    this.#isPaused = false;
    this.#host.clock.whenIdle(() => this.#host.speaker.setPaused(this.#isPaused));
  }

  #addTranscript(text: string): void {
    this.#segment.transcript += text;
    if (this.#segment.playsTranscript) this.#segment.playback?.add(text);
  }

  #endTranscript(): void {
    if (this.#host.voice) return;
    const { agent, transcript } = this.#segment;
    this.#segment.transcript = "";
    if (transcript.trim() && !this.#hasHungUp) this.#host.speaker.say(agent, transcript, () => {});
  }

  #open(segment: SpeechSegment): Playback {
    return this.#host.speaker.open(segment.agent, {
      onStarted: () => this.onPlaybackStarted(Date.now()),
      onFinished: ({ heard, playedMs, interrupted }) => {
        // History keeps as many words of the transcript as were heard.
        const heardEnd = wordEndsOf(segment.transcript).slice(0, wordEndsOf(heard).length).at(-1) ?? 0;
        const synchronizedTranscript = segment.transcript.slice(0, heardEnd);
        this.onPlaybackFinished({ playbackPosition: playedMs / 1000, interrupted, synchronizedTranscript });
      },
    });
  }
}
