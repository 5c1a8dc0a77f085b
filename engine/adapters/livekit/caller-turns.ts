/**
 * Follows the caller's words from the recogniser into an agent's history. LiveKit reports no turn that it drops, so words
 * count as dropped when its endpointing delay has passed and no agent has got them.
 */
import { type llm, voice } from "@livekit/agents";
import type { CallerSound } from "../../host/caller-sound.ts";
import type { Host } from "../../host/host.ts";
import type { Stack } from "../../host/stack.ts";
import type { TimerHandle } from "../../world/clock.ts";
import { DROP_REASONS, type DropReason, DropReasonFinder } from "./drop-reasons.ts";

const { ConversationItemAdded, EotPrediction, SpeechCreated, UserInputTranscribed, UserStateChanged } =
  voice.AgentSessionEventTypes;

/** How long the caller waits for an `sttNode` to pass a transcript on. */
const STT_NODE_WAIT_MS = 5000;
/** How long LiveKit waits for a last transcript after `commitUserTurn`. */
const COMMIT_WAIT_MS = 500;
/** On the wall clock, LiveKit's timer may fire after one that is due with it. */
const TIMER_MARGIN_MS = 20;

interface Transcript {
  readonly text: string;
  readonly sounds: readonly CallerSound[];
  dropReason?: DropReason;
  /** Its turn should have ended. LiveKit may still put it in front of the next one. */
  isOverdue?: true;
}

export class CallerTurnTracker {
  readonly reasons: DropReasonFinder;
  readonly #host: Host;
  readonly #session: voice.AgentSession;
  readonly #stack: () => Stack;
  /** Called when `isPending` turns false. */
  readonly #onSettled: () => void;
  /** What the recogniser has reported, and the agent's `sttNode` has not passed on. */
  #recognised: Transcript[] = [];
  /** What LiveKit has, and has given to no agent. */
  #transcribed: Transcript[] = [];
  /** The words so far of a sound that is not final. `commitUserTurn` takes these too. */
  #interim: Transcript | undefined;
  /** The turns that `onUserTurnCompleted` has been given, and that are not in the history yet. */
  readonly #undelivered = new Map<llm.ChatMessage, readonly CallerSound[]>();
  #runningHooks = 0;
  #soundStoppedMs = 0;
  #committedUntilMs = -1;
  /** The turn detector's latest verdict. */
  #expectsMoreWords = false;
  #isRecognising = false;
  #timer: TimerHandle | undefined;
  #isPending = false;
  #mayHaveEnded = false;

  constructor(host: Host, session: voice.AgentSession, stack: () => Stack, onSettled: () => void) {
    this.#host = host;
    this.#session = session;
    this.#stack = stack;
    this.#onSettled = onSettled;
    this.reasons = new DropReasonFinder(session);
    session.on(UserInputTranscribed, ({ transcript, isFinal }) => isFinal && this.#receive(transcript));
    session.on(UserStateChanged, () => {
      this.#expectsMoreWords = false;
      this.#waitForEndOfTurn();
    });
    session.on(EotPrediction, ({ probability, threshold }) => {
      this.#expectsMoreWords = probability < threshold;
      this.#waitForEndOfTurn();
    });
    session.on(SpeechCreated, () => this.#mayHaveEnded && host.clock.whenIdle(() => this.#findDropReason()));
    session.on(ConversationItemAdded, ({ item }) => {
      if (item.type !== "message") this.#forgetTranscripts();
      else if (item.role === "user") this.#deliver(item);
    });
  }

  /** Whether LiveKit has words that it may yet make a turn of. */
  get isPending(): boolean {
    return this.#isPending;
  }

  soundStopped(): void {
    this.#soundStoppedMs = this.#host.clock.nowMs;
  }

  /** The recogniser is about to report `text`. */
  expectTranscript(text: string, sounds: readonly CallerSound[], isFinal: boolean): void {
    this.#interim = isFinal ? undefined : { text, sounds };
    this.#isRecognising = true;
    if (isFinal) this.#recognised.push({ text, sounds });
    if (isFinal || this.reasons.turnDetection === "stt") this.#waitForEndOfTurn();
  }

  /** The recogniser is about to report the end of the speech. */
  expectEndOfSpeech(): void {
    this.#isRecognising = false;
    this.#waitForEndOfTurn();
  }

  /** The app has called `commitUserTurn`. */
  commit(): void {
    this.#committedUntilMs = this.#host.clock.nowMs + COMMIT_WAIT_MS;
    this.#waitForEndOfTurn();
  }

  /** The app has called `clearUserTurn`. Words that were lost before, except those kept for a manual turn, stay lost. */
  clear(): void {
    const isManual = this.reasons.turnDetection === "manual";
    for (const transcript of this.#transcribed) {
      if (isManual || !transcript.isOverdue) transcript.dropReason ??= DROP_REASONS.cleared;
    }
    this.#forgetTranscripts();
  }

  /** Runs an agent's `onUserTurnCompleted`. A turn that it ignores with `StopResponse` counts as delivered. */
  async completeTurn(message: llm.ChatMessage, hook: () => Promise<void>): Promise<void> {
    if (this.#host.voice && this.#stack().isOpen) this.#host.callerWords.endTurn();
    this.#undelivered.set(message, this.#takeSoundsOf(message));
    this.#runningHooks++;
    this.#waitForEndOfTurn();
    try {
      await hook();
    } catch (error) {
      if (error instanceof voice.StopResponse) {
        this.#deliver(message);
        this.#host.ignoreTurn();
      }
      throw error;
    } finally {
      this.#runningHooks--;
      this.#waitForEndOfTurn();
    }
  }

  hangUp(): void {
    this.#recognised = [];
    this.#forgetTranscripts();
  }

  /** An `sttNode` may hold transcripts back and join them. One that it rewords is taken for the latest. */
  #receive(text: string): void {
    const quoted = this.#recognised.filter((each) => !each.isOverdue && text.includes(each.text));
    const sources = quoted.length > 0 ? quoted : this.#recognised.filter(({ isOverdue }) => !isOverdue).slice(-1);
    this.#recognised = this.#recognised.filter((each) => !each.isOverdue && !sources.includes(each));
    this.#transcribed.push({ text, sounds: sources.flatMap(({ sounds }) => sounds) });
    this.#waitForEndOfTurn();
  }

  /** A reply that was generated preemptively has a message of its own, to which LiveKit gives the turn's `metrics`. */
  #deliver(item: llm.ChatMessage): void {
    const message = [...this.#undelivered.keys()].find((each) => each === item || each.metrics === item.metrics);
    const sounds = (message && this.#undelivered.get(message)) ?? this.#takeSoundsOf(item);
    const { isOpen, top } = this.#stack();
    if (isOpen) this.#host.callerWords.deliver(sounds, top);
    if (message) this.#undelivered.delete(message);
  }

  /** A turn's text is a run of transcripts. Those before the run have been dropped. */
  #takeSoundsOf({ textContent = "" }: llm.ChatMessage): CallerSound[] {
    const transcripts = this.#interim ? [...this.#transcribed, this.#interim] : this.#transcribed;
    const runs = transcripts.flatMap((last, index) => {
      let [start, rest] = [index + 1, textContent.trim()];
      for (let text = last.text.trim(); start > 0 && rest !== "" && rest.endsWith(text); ) {
        rest = rest.slice(0, rest.length - text.length).trimEnd();
        text = transcripts[--start - 1]?.text.trim() ?? "";
      }
      return rest === "" && start <= index ? [{ start, end: index + 1, last }] : [];
    });
    // The caller may have said the same words before, and lost them.
    const run = runs.find(({ last }) => !last.isOverdue && !last.dropReason) ?? runs.at(-1);
    if (!run) return [];
    this.#recordDrops(transcripts.slice(0, run.start));
    this.#transcribed = this.#transcribed.slice(run.end);
    return transcripts.slice(run.start, run.end).flatMap(({ sounds }) => sounds);
  }

  /** Each agent starts with no transcript. */
  #forgetTranscripts(): void {
    this.#recordDrops(this.#transcribed.splice(0));
    this.#interim = undefined;
    this.#waitForEndOfTurn();
  }

  #recordDrops(transcripts: readonly Transcript[]): void {
    for (const { sounds, dropReason } of transcripts) if (dropReason) this.#host.callerWords.drop(sounds, dropReason);
  }

  #findDropReason(): void {
    const due = this.#transcribed.filter(({ isOverdue }) => !isOverdue);
    if (!this.#mayHaveEnded || this.#runningHooks > 0 || due.length === 0) return;
    const held = this.#transcribed.filter((each) => !each.isOverdue || each.dropReason === DROP_REASONS.minWords);
    const reason = this.reasons.forEndedTurn(held.map(({ text }) => text).join(" "));
    for (const transcript of due) transcript.dropReason ??= reason;
  }

  /** Starts the wait afresh, or ends it if there is nothing to wait for. */
  #waitForEndOfTurn(): void {
    const { clock } = this.#host;
    const wasPending = this.#isPending;
    this.#timer?.cancel();
    this.#mayHaveEnded = false;
    const isCommitted = clock.nowMs <= this.#committedUntilMs;
    const isInSttNode = this.#recognised.some(({ isOverdue }) => !isOverdue);
    this.#isPending = isCommitted || isInSttNode || this.#transcribed.some(({ isOverdue }) => !isOverdue);
    if (wasPending && !this.#isPending) this.#onSettled();
    const waitsForRecogniser = this.#isRecognising && this.reasons.turnDetection === "stt";
    if (!this.#isPending || waitsForRecogniser || this.#session.userState === "speaking") return;
    const { minMs, maxMs } = this.#endpointingDelays();
    const earliestMs = Math.max(clock.nowMs, this.#soundStoppedMs + minMs, this.#committedUntilMs);
    const lastMs = isInSttNode ? STT_NODE_WAIT_MS : maxMs + (this.#host.voice ? TIMER_MARGIN_MS : 0);
    this.#timer = clock.after(earliestMs - clock.nowMs, () => {
      this.#mayHaveEnded = isCommitted || this.reasons.turnDetection !== "manual";
      this.#findDropReason();
      this.#timer = clock.after(lastMs, () => this.#endWait());
    });
  }

  /** A turn that has ended waits for the `onUserTurnCompleted` of the turn before it. */
  #endWait(): void {
    if (this.#runningHooks === 0) {
      this.#recordDrops(this.#transcribed);
      for (const transcript of [...this.#recognised, ...this.#transcribed]) transcript.isOverdue = true;
    }
    this.#isPending = this.#mayHaveEnded = false;
    this.#onSettled();
  }

  /** The least that LiveKit waits after the caller's last word, and the most. */
  #endpointingDelays(): { minMs: number; maxMs: number } {
    const own = this.reasons.listener?.turnHandling;
    const { mode, minDelay, maxDelay } = this.#session.sessionOptions.turnHandling.endpointing;
    const [minMs, maxMs] = [own?.endpointing?.minDelay ?? minDelay, own?.endpointing?.maxDelay ?? maxDelay];
    if (this.#expectsMoreWords) return { minMs: maxMs, maxMs };
    // An agent's own turn detection has default delays of its own.
    const isKnown = (own?.endpointing?.mode ?? mode) === "fixed" && !own?.turnDetection;
    return { minMs, maxMs: isKnown ? minMs : maxMs };
  }
}
