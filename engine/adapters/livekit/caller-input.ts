/** Takes the caller's words to LiveKit by the path that recognised speech takes, so that its own rules apply to them. */
import { asLanguageCode, type llm, stt, Task, type VADEvent, VADEventType, type voice } from "@livekit/agents";
import type { Host } from "../../host/host.ts";
import type { TimerHandle } from "../../world/clock.ts";
import type { AgentActivity } from "./activity.ts";

export class CallerInput {
  readonly #host: Host;
  readonly #session: voice.AgentSession;
  readonly #deliver: (turn: number) => void;
  /** Turns that LiveKit has yet to be given. */
  #waiting: { turn: number; text: string }[] = [];
  /** The caller turns of each LiveKit task, and later of the message that the task creates. */
  readonly #turns = new WeakMap<object, number[]>();
  /** The turns being given just now, whose task is not known yet. */
  #turnsBeingSent: number[] | undefined;
  /** The activities that were told that the caller is speaking. */
  readonly #listeners = new Set<AgentActivity>();
  #bargeIn: TimerHandle | undefined;

  constructor(host: Host, session: voice.AgentSession, deliver: (turn: number) => void) {
    this.#host = host;
    this.#session = session;
    this.#deliver = deliver;
    if (!host.voice) return;
    host.trace.subscribe(({ type }) => {
      if (type === "caller_turn" || type === "ending") this.#bargeIn?.cancel();
    });
  }

  /** As with a voice detector, LiveKit takes speech for an interruption once it has lasted long enough. */
  begin(): void {
    this.#listen()?.onStartOfSpeech(createVadEvent(VADEventType.START_OF_SPEECH, 0));
    const { minDuration } = this.#session.sessionOptions.turnHandling.interruption;
    this.#bargeIn = this.#host.clock.after(minDuration, () =>
      this.#listen()?.onVADInferenceDone(createVadEvent(VADEventType.INFERENCE_DONE, minDuration)),
    );
  }

  /** The caller is silent, which LiveKit waits for before it speaks. */
  end(): void {
    for (const listener of this.#listeners) listener.onEndOfSpeech();
    this.#listeners.clear();
  }

  add(turn: number, text: string): void {
    this.#waiting.push({ turn, text });
  }

  /** Gives LiveKit the turns that have come, as one if several came together, and says whether there were any. */
  commit(): boolean {
    const activity = this.#session._activity;
    if (!activity || this.#waiting.length === 0) return false;
    const turns = this.#waiting.splice(0);
    const text = turns.map(({ text }) => text).join(" ");
    this.end();
    if (this.#isMuted) return true;
    const alternative = { text, language: asLanguageCode("en"), startTime: 0, endTime: 0, confidence: 1 };
    activity.onFinalTranscript({ type: stt.SpeechEventType.FINAL_TRANSCRIPT, alternatives: [alternative] }, false);

    const earlier = activity._userTurnCompletedTask;
    const detectionMs = this.#host.voice?.detectionMs ?? 0;
    this.#turnsBeingSent = turns.map(({ turn }) => turn);
    void activity.onEndOfTurn({
      newTranscript: text,
      transcriptConfidence: 1,
      transcriptionDelay: 0,
      endOfUtteranceDelay: detectionMs,
      startedSpeakingAt: undefined,
      stoppedSpeakingAt: Date.now() - detectionMs,
    });
    const task = activity._userTurnCompletedTask;
    if (task && task !== earlier) this.#turns.set(task, this.#turnsBeingSent);
    this.#turnsBeingSent = undefined;
    return true;
  }

  /** Called as an agent's `onUserTurnCompleted` begins, which may reword the message. */
  recognise(message: llm.ChatMessage): void {
    this.#turns.set(message, this.#turnsBeingSent ?? this.#turns.get(Task.current() ?? message) ?? []);
  }

  /** The agent has taken this message. A turn that LiveKit drops never gets here, and the trace shows that. */
  accept(message: llm.ChatMessage): void {
    for (const turn of this.#turns.get(message)?.splice(0) ?? []) this.#deliver(turn);
  }

  /** A turn counts as delivered even if the agent ignores it with `StopResponse`. */
  ignore(message: llm.ChatMessage): void {
    this.accept(message);
    this.#host.ignoreTurn();
  }

  get #isMuted(): boolean {
    return this.#host.voice !== undefined && !this.#session.input.audioEnabled;
  }

  #listen(): AgentActivity | undefined {
    const activity = this.#isMuted ? undefined : this.#session._activity;
    if (activity) this.#listeners.add(activity);
    return activity;
  }
}

function createVadEvent(type: VADEventType, speechDuration: number): VADEvent {
  return {
    type,
    speaking: true,
    speechDuration,
    rawAccumulatedSpeech: speechDuration,
    silenceDuration: 0,
    rawAccumulatedSilence: 0,
    inferenceDuration: 0,
    probability: 1,
    timestamp: Date.now(),
    samplesIndex: 0,
    frames: [],
  };
}
