/** LiveKit does not report the words that it drops. This finds whether an option or a call of the app explains a loss. */
import { tokenize, voice } from "@livekit/agents";

export const DROP_REASONS = {
  uninterruptible: "the speech allows no interruption",
  minWords: "fewer words than interruption.minWords",
  aecWarmup: "aecWarmupDuration had not passed",
  muted: "the audio input was off",
  cleared: "the app called clearUserTurn()",
  backchannel: "adaptive interruption took it for a backchannel",
  empty: "it has no words",
} as const;

export type DropReason = (typeof DROP_REASONS)[keyof typeof DROP_REASONS];

const { AgentStateChanged, ConversationItemAdded, SpeechCreated } = voice.AgentSessionEventTypes;

export class DropReasonFinder {
  readonly #session: voice.AgentSession;
  readonly #speeches = new Map<voice.SpeechHandle, { agent: voice.Agent | undefined; wasInterruptible: boolean }>();
  /** The agent that LiveKit gives turns to. The session's `currentAgent` changes sooner, when a switch begins. */
  #listener: voice.Agent | undefined;
  #speakingSince = 0;

  constructor(session: voice.AgentSession) {
    this.#session = session;
    session.on(SpeechCreated, ({ speechHandle }) => {
      this.#speeches.set(speechHandle, { agent: this.#listener, wasInterruptible: speechHandle.allowInterruptions });
      speechHandle.addDoneCallback(() => this.#speeches.delete(speechHandle));
    });
    session.on(ConversationItemAdded, ({ item }) => {
      if (item.type !== "message") this.#listener = session.currentAgent;
    });
    session.on(AgentStateChanged, () => {
      this.#speakingSince = Date.now();
    });
  }

  /** The turn detection in force: the agent's, or else the session's. */
  get turnDetection(): voice.AgentSession["turnDetection"] {
    return this.#listener?.turnHandling?.turnDetection ?? this.#session.turnDetection;
  }

  get listener(): voice.Agent | undefined {
    return this.#listener;
  }

  /** For a word that LiveKit has just replaced with silence. */
  forSilencedWord(): DropReason | undefined {
    if (this.#hasUninterruptibleSpeech) return DROP_REASONS.uninterruptible;
    const { agentState, sessionOptions } = this.#session;
    const isWarmingUp = Date.now() - this.#speakingSince <= (sessionOptions.aecWarmupDuration ?? -1);
    return agentState === "speaking" && isWarmingUp && !this.#isSwitching ? DROP_REASONS.aecWarmup : undefined;
  }

  /** For a turn of `text` that ends now, should no agent get it. During a switch LiveKit drops every turn unasked. */
  forEndedTurn(text: string): DropReason | undefined {
    if (this.#isSwitching) return undefined;
    const { minWords } = this.#session.sessionOptions.turnHandling.interruption;
    // The speech of an agent that waits for a task is under way too, but is not the current one.
    const [oldest] =
      [...this.#speeches].find(
        ([speech, { agent }]) => isSpeechInProgress(speech) && (speech.allowInterruptions || agent === this.#listener),
      ) ?? [];
    const isShort = this.turnDetection !== "manual" && tokenize.basic.splitWords(text, true).length < minWords;
    if (isShort && oldest?.allowInterruptions) return DROP_REASONS.minWords;
    return this.#hasUninterruptibleSpeech ? DROP_REASONS.uninterruptible : undefined;
  }

  /** Whether adaptive interruption judges a sound that starts now. At the start of a speech LiveKit leaves it to the VAD. */
  get isAdaptiveInterruptionActive(): boolean {
    const { agentState, sessionOptions } = this.#session;
    const { mode, backchannelBoundary } = sessionOptions.turnHandling.interruption;
    const modes = [mode, this.#listener?.turnHandling?.interruption?.mode];
    if (!modes.includes("adaptive") || modes.includes("vad") || this.turnDetection === "manual") return false;
    const [boundaryMs] = [backchannelBoundary].flat();
    return agentState === "speaking" && Date.now() - this.#speakingSince >= (boundaryMs ?? 0);
  }

  get #isSwitching(): boolean {
    return this.#listener !== this.#session.currentAgent;
  }

  /** LiveKit itself makes a speech uninterruptible when its tool starts a task, which is no wish of the app's. */
  get #hasUninterruptibleSpeech(): boolean {
    return [...this.#speeches].some(([speech, { agent, wasInterruptible }]) => {
      if (!isSpeechInProgress(speech) || speech.allowInterruptions) return false;
      return !wasInterruptible || (agent === this.#listener && !this.#isSwitching);
    });
  }
}

const isSpeechInProgress = (speech: voice.SpeechHandle): boolean =>
  speech.scheduled && !speech.interrupted && !speech.done();
