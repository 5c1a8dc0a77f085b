/** All that carries speech: the caller's words into LiveKit, and the agents' words out of it. */
import type { VAD, voice } from "@livekit/agents";
import type { CallerSound } from "../../host/caller-sound.ts";
import type { Host } from "../../host/host.ts";
import type { Stack } from "../../host/stack.ts";
import type { CallerTurn } from "../../trace/events.ts";
import { traceNameOfAgent } from "./agent-names.ts";
import { SimulatedAudioOutput } from "./audio-output.ts";
import { CallerAudio } from "./caller-audio.ts";
import { CallerTurnTracker } from "./caller-turns.ts";
import { DROP_REASONS } from "./drop-reasons.ts";
import { watchNodeErrors } from "./node-errors.ts";
import { SimulatedStt } from "./stt.ts";
import { SimulatedTts } from "./tts.ts";
import { replaceTurnDetector } from "./turn-detector.ts";
import { SimulatedVad } from "./vad.ts";

type SpeechModels = Pick<voice.AgentUpdateOptions, "stt" | "vad" | "tts">;
type TurnHandling = NonNullable<voice.AgentSessionUpdateOptions["turnHandling"]>;

/** Without a voice, a turn ends as soon as the recogniser has reported it. */
const INSTANT_TURNS = { turnDetection: "stt", endpointing: { mode: "fixed", minDelay: 0, maxDelay: 0 } } as const;

export class SpeechIo {
  /** Set if there is a voice. */
  readonly callerAudio: CallerAudio | undefined;
  readonly #host: Host;
  readonly #checkIdle: () => void;
  readonly #stt = new SimulatedStt();
  readonly #tts: SimulatedTts;
  readonly #output: SimulatedAudioOutput;
  /** The turns that come as text, and that LiveKit has yet to be given: keys, and without a voice all. */
  readonly #typed: CallerSound[] = [];
  #turns: CallerTurnTracker | undefined;

  /** `checkIdle` is called when the agents may have nothing left to do about the caller's input. */
  constructor(host: Host, checkIdle: () => void) {
    this.#host = host;
    this.#checkIdle = checkIdle;
    this.#tts = new SimulatedTts(host);
    this.#output = new SimulatedAudioOutput(host);
    this.callerAudio = host.voice && new CallerAudio(host, this.#stt, checkIdle);
  }

  /** Called just before LiveKit starts the caller's session. */
  attach(session: voice.AgentSession, stack: () => Stack): void {
    const turns = new CallerTurnTracker(this.#host, session, stack, this.#checkIdle);
    this.#turns = turns;
    session.stt = this.#stt;
    session.tts = this.#tts;
    session.vad = session.vad && this.#replaceVad(session.vad);
    this.#output.attach(session);
    if (this.callerAudio) {
      this.callerAudio.turns = turns;
      session.input.audio = this.callerAudio.input;
    } else {
      const { interruption, preemptiveGeneration } = session.sessionOptions.turnHandling;
      interruption.minWords = 0;
      preemptiveGeneration.enabled = false;
    }
    const { updateOptions, commitUserTurn, clearUserTurn } = session;
    session.updateOptions = ({ turnDetection, ...options } = {}) =>
      updateOptions.call(session, {
        ...options,
        turnHandling: this.#replaceTurnHandling({ turnDetection, ...options.turnHandling }),
      });
    session.updateOptions({ turnDetection: session.turnDetection });
    session.commitUserTurn = () => {
      commitUserTurn.call(session);
      turns.commit();
    };
    session.clearUserTurn = () => {
      clearUserTurn.call(session);
      this.callerAudio?.clear();
      turns.clear();
    };
  }

  /** What takes the place of the speech models that an agent has, or changes to. */
  replaceModels({ stt, vad, tts }: SpeechModels): SpeechModels {
    return {
      stt: stt ? this.#stt : undefined,
      tts: tts ? this.#tts : undefined,
      vad: vad && (this.#replaceVad(vad) ?? null),
    };
  }

  /** Called once for each agent, before any of its code has run. */
  instrument(agent: voice.Agent, report: (hook: string, error: unknown) => void): void {
    const { onUserTurnCompleted, sttNode, transcriptionNode, ttsNode, turnHandling } = agent;
    // An agent may have set these to null, as one with a realtime model can.
    void agent.updateOptions({ stt: this.#stt, tts: this.#tts });
    if (turnHandling) Object.defineProperty(agent, "turnHandling", { value: this.#replaceTurnHandling(turnHandling) });
    agent.onUserTurnCompleted = async (chatCtx, message) =>
      this.#turns?.completeTurn(message, () => onUserTurnCompleted.call(agent, chatCtx, message));
    agent.transcriptionNode = async (text, settings) => {
      const transcript = await transcriptionNode.call(agent, text, settings);
      this.#output.beginSegment(traceNameOfAgent(agent));
      return transcript;
    };
    agent.ttsNode = (text, settings) => {
      this.#tts.speaker = traceNameOfAgent(agent);
      return watchNodeErrors(
        () => ttsNode.call(agent, text, settings),
        (error) => report("ttsNode", error),
      );
    };
    agent.sttNode = (audio, settings) =>
      watchNodeErrors(
        () => sttNode.call(agent, audio, settings),
        (error) => report("sttNode", error),
      );
  }

  hear({ turn, text }: Pick<CallerTurn, "turn" | "text">): void {
    const sound = { turn, text, durationMs: 0, isUnfinished: false };
    this.#host.callerWords.expect(turn, [sound]);
    if (text.trim() === "") this.#host.callerWords.drop([sound], DROP_REASONS.empty);
    else this.#typed.push(sound);
  }

  /** Called when LiveKit has done all that it can at this instant. It says whether it gave LiveKit more to do. */
  sendWaitingInput(): boolean {
    if (!this.#turns || this.#typed.length === 0) return false;
    const sounds = this.#typed.splice(0);
    const text = sounds.map(({ text }) => text).join(" ");
    this.#turns.soundStopped();
    this.#turns.expectTranscript(text, sounds, true);
    this.#turns.expectEndOfSpeech();
    this.#stt.current?.reportFinal(text, Date.now());
    this.#stt.current?.reportEndOfSpeech(Date.now());
    return true;
  }

  /** Whether LiveKit has words of the caller's that it has neither taken as a turn nor dropped. The caller waits. */
  get hasPendingInput(): boolean {
    return this.#turns?.isPending ?? false;
  }

  hangUp(): void {
    this.#output.hangUp();
    this.callerAudio?.hangUp();
    this.#turns?.hangUp();
  }

  #replaceVad(own: VAD): VAD | undefined {
    if (own instanceof SimulatedVad) return own;
    return this.callerAudio && new SimulatedVad(this.#host, this.callerAudio.input, own);
  }

  #replaceTurnHandling(own: TurnHandling): TurnHandling {
    const audio = this.callerAudio;
    if (!audio) return { ...own, ...INSTANT_TURNS };
    return {
      ...own,
      turnDetection: own.turnDetection && replaceTurnDetector(own.turnDetection, () => audio.latestWord),
    };
  }
}
