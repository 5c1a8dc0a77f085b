import type { Trace } from "../trace/trace.ts";
import type { Clock, TimerHandle } from "../world/clock.ts";
import type { Scope } from "./scope.ts";
import { speechDurationMs, textSpokenWithinMs, type Voice, wordEndsOf } from "./voice.ts";

interface QueuedUtterance {
  agent: string;
  text: string;
  done(heard: string, playedMs: number, whole: boolean): void;
  locked: boolean;
  /** Set if it is streamed: the source that may add more text until it has been played. */
  source?: object;
  /** Set if a framework has synthesised it. */
  playback?: { isOpen: boolean; onStarted(): void };
}

interface CurrentUtterance {
  utterance: QueuedUtterance;
  timer?: TimerHandle;
  startMs?: number;
  /** The audio that had been played by `playingSinceMs`. */
  playedMs: number;
  /** Unset while it is not audible. */
  playingSinceMs?: number;
}

/** One utterance whose audio a framework supplies. It plays in its turn, and pauses whenever it runs out of words. */
export interface Playback {
  /** Appends words whose audio is ready, with any space before them. */
  add(text: string): void;
  /** No more words will come. */
  end(): void;
}

export interface PlaybackListener {
  onStarted(): void;
  /** Called once, when all has been played or `cut` has dropped the rest. `playedMs` leaves pauses out. */
  onFinished(outcome: { heard: string; playedMs: number; interrupted: boolean }): void;
}

const MAX_COMPARED_WORDS = 20;
const lettersOf = (text: string): string => text.replace(/[^\p{L}\p{N}]/gu, "");

/** Plays the agents' words to the caller, one utterance at a time. Without a voice, that takes no time. */
export class Speaker {
  readonly #scope: Scope;
  readonly #clock: Clock;
  readonly #trace: Trace;
  readonly #voice: Voice | undefined;
  #queue: QueuedUtterance[] = [];
  #current: CurrentUtterance | undefined;
  #lastStarted: CurrentUtterance | undefined;
  #yielded = false;
  #paused = false;
  #isClosed = false;
  /** Each ends a running call to `synthesise`. */
  readonly #syntheses = new Set<() => void>();
  /** Without a voice: the streamed text that `flush` has yet to record. */
  #streamed: { agent: string; text: string; startMs: number } | undefined;

  constructor(scope: Scope, voice: Voice | undefined) {
    this.#scope = scope;
    this.#clock = scope.clock;
    this.#trace = scope.trace;
    this.#voice = voice;
  }

  get quiet(): boolean {
    return !this.#current && this.#queue.length === 0 && !this.#streamed;
  }

  /** The words of the current utterance that are out so far. */
  get saidSoFar(): string {
    const current = this.#current;
    if (current?.startMs === undefined || !this.#voice) return this.#streamed?.text ?? "";
    return textSpokenWithinMs(current.utterance.text, this.#playedMs(current), this.#voice);
  }

  /** With a voice: whether the latest utterance to be heard began after `sinceMs`, mostly with words of `text`. */
  hasBegunToSay(text: string, sinceMs: number): boolean {
    const { utterance, startMs = -1 } = this.#lastStarted ?? {};
    if (!utterance || startMs < sinceMs) return false;
    // An app may strip markup from a model's text, and respell words, before it is spoken.
    const ends = wordEndsOf(utterance.text).slice(0, MAX_COMPARED_WORDS);
    const words = ends.map((end, index) => lettersOf(utterance.text.slice(ends[index - 1] ?? 0, end)));
    const letters = lettersOf(text);
    return 2 * words.filter((word) => letters.includes(word)).join("").length > words.join("").length;
  }

  /** `done` gets the words that the caller heard, which may be none. */
  say(agent: string, text: string, done: (heard: string) => void): void {
    if (this.#voice) {
      this.#queue.push({ agent, text, done: (heard) => done(heard), locked: false });
      this.#playNext();
    } else {
      this.#trace.record({ type: "speech", agent, text });
      done(text);
    }
  }

  /** Adds `text` to the utterance that `source` is streaming, or starts one. Only the last `done` of each is called. */
  stream(source: object, agent: string, text: string, done: QueuedUtterance["done"]): void {
    if (!this.#voice) {
      if (this.#streamed?.agent !== agent) this.flush();
      if (!this.#streamed) this.#trace.record({ type: "speech_started", agent, streamed: true });
      this.#streamed ??= { agent, text: "", startMs: this.#clock.nowMs };
      this.#streamed.text += text;
      done(text, 0, true);
      return;
    }
    const last = this.#queue.at(-1) ?? this.#current?.utterance;
    if (last?.source === source && last.agent === agent) Object.assign(last, { text: last.text + text, done });
    else this.#queue.push({ agent, text: text.trimStart(), done, locked: false, source });
    this.#playNext();
  }

  /**
   * With a voice: one call of a framework to its synthesis service, which may overlap speech and other calls. It takes
   * `synthesisMs`, and rejects if a fault fails it. Aborting `signal` resolves it at once.
   */
  synthesise(agent: string, signal?: AbortSignal): Promise<void> {
    if (signal?.aborted || this.#isClosed) return Promise.resolve();
    const id = this.#trace.nextId();
    const { lateMs, error } = this.#scope.speechOutcome("synthesis");
    this.#trace.record({ type: "synthesis_started", agent, id });
    return new Promise((resolve, reject) => {
      const end = (): void => {
        if (!this.#syntheses.delete(end)) return;
        timer.cancel();
        signal?.removeEventListener("abort", end);
        this.#trace.record({ type: "synthesis_ended", id });
        resolve();
      };
      const timer = this.#clock.after((this.#voice?.synthesisMs ?? 0) + lateMs, () => {
        if (error !== undefined) {
          this.#trace.record({ type: "synthesis_failed", agent, error });
          reject(new Error(error));
        }
        end();
      });
      this.#syntheses.add(end);
      signal?.addEventListener("abort", end);
    });
  }

  /** With a voice: begins an utterance whose words come from `synthesise`, and so are heard with no further delay. */
  open(agent: string, listener: PlaybackListener): Playback {
    const playback = { isOpen: true, onStarted: () => listener.onStarted() };
    const done: QueuedUtterance["done"] = (heard, playedMs, whole) =>
      listener.onFinished({ heard, playedMs, interrupted: !whole });
    const utterance: QueuedUtterance = { agent, text: "", done, locked: false, playback };
    if (this.#isClosed) queueMicrotask(() => done("", 0, false));
    else this.#queue.push(utterance);
    this.#playNext();
    const update = (): void => {
      if (this.#current?.utterance === utterance) this.#updatePlayback();
    };
    return {
      add: (text) => {
        utterance.text = (utterance.text + text).trimStart();
        update();
      },
      end: () => {
        playback.isOpen = false;
        utterance.text = utterance.text.trimEnd();
        update();
      },
    };
  }

  /** Holds or releases what `open` began, and what it begins later. A pause loses no word. */
  setPaused(paused: boolean): void {
    this.#paused = paused;
    if (this.#current?.utterance.playback) this.#updatePlayback();
  }

  /** Without a voice, ends the streamed utterance. */
  flush(): void {
    if (!this.#streamed) return;
    const { agent, text, startMs } = this.#streamed;
    this.#streamed = undefined;
    this.#trace.record({ type: "speech", agent, text, durationMs: this.#clock.nowMs - startMs });
  }

  /** Lets what has been said so far play to its end, even if the caller talks over it. */
  lock(): void {
    if (this.#current) this.#current.utterance.locked = true;
    for (const utterance of this.#queue) utterance.locked = true;
  }

  /** The caller began to speak: stop, and start nothing until `resume`. */
  yield(): void {
    if (this.#yielded) return;
    this.#yielded = true;
    this.#drop((utterance) => !utterance.locked);
  }

  resume(): void {
    this.#yielded = false;
    this.#playNext();
  }

  /** Stops everything, locked or not. */
  cut(): void {
    this.flush();
    this.#drop(() => true);
  }

  /** The conversation is over. */
  close(): void {
    this.#isClosed = true;
    for (const end of this.#syntheses) end();
    this.cut();
  }

  #drop(unwanted: (utterance: QueuedUtterance) => boolean): void {
    const dropped = this.#queue.filter(unwanted);
    this.#queue = this.#queue.filter((utterance) => !unwanted(utterance));
    if (this.#current && unwanted(this.#current.utterance)) this.#finish(false);
    for (const utterance of dropped) utterance.done("", 0, false);
  }

  #playNext(): void {
    const voice = this.#voice;
    const utterance = this.#current || this.#yielded ? undefined : this.#queue.shift();
    if (!voice || !utterance) return;
    const current: CurrentUtterance = { utterance, playedMs: 0 };
    this.#current = current;
    if (utterance.playback) {
      this.#updatePlayback();
      return;
    }
    const { agent } = utterance;
    const { lateMs, error } = this.#scope.speechOutcome("synthesis");
    current.timer = this.#clock.after(voice.synthesisMs + lateMs, () => {
      if (error === undefined) return this.#updatePlayback();
      this.#trace.record({ type: "synthesis_failed", agent, error });
      this.#finish(false);
    });
    this.#trace.record({ type: "synthesis_started", agent });
  }

  #playedMs({ playedMs, playingSinceMs }: CurrentUtterance): number {
    return playedMs + (playingSinceMs === undefined ? 0 : this.#clock.nowMs - playingSinceMs);
  }

  /** Starts, pauses, resumes or finishes the current utterance, as its words and `setPaused` now require. */
  #updatePlayback(): void {
    const current = this.#current;
    if (!current || !this.#voice) return;
    const { agent, text, source, playback } = current.utterance;
    const [hasStarted, wasPlaying] = [current.startMs !== undefined, current.playingSinceMs !== undefined];
    const totalMs = speechDurationMs(text, this.#voice);
    current.timer?.cancel();
    current.playedMs = Math.min(totalMs, this.#playedMs(current));
    current.playingSinceMs = undefined;
    const hasAudio = current.playedMs < totalMs || (!hasStarted && !playback);
    if (!hasAudio && !playback?.isOpen) {
      this.#finish(true);
    } else if (hasAudio && !(playback && this.#paused)) {
      current.playingSinceMs = this.#clock.nowMs;
      current.startMs ??= this.#clock.nowMs;
      current.timer = this.#clock.after(totalMs - current.playedMs, () => this.#updatePlayback());
      if (!hasStarted) {
        this.#lastStarted = current;
        this.#trace.record({ type: "speech_started", agent, ...(source && { streamed: true }) });
        playback?.onStarted();
      } else if (!wasPlaying) this.#trace.record({ type: "speech_resumed" });
    } else if (wasPlaying) this.#trace.record({ type: "speech_paused", ...(!hasAudio && { starved: true }) });
  }

  #finish(whole: boolean): void {
    if (!this.#current || !this.#voice) return;
    const { utterance, timer, startMs = this.#clock.nowMs } = this.#current;
    const playedMs = this.#playedMs(this.#current);
    timer?.cancel();
    this.#current = undefined;
    const durationMs = this.#clock.nowMs - startMs;
    const text = whole ? utterance.text : textSpokenWithinMs(utterance.text, playedMs, this.#voice);
    const unheard = utterance.text.slice(text.length).trim() || undefined;
    if (!utterance.playback || utterance.text !== "") {
      this.#trace.record({ type: "speech", agent: utterance.agent, text, durationMs, unheard });
    }
    this.#playNext();
    utterance.done(text, playedMs, whole);
  }
}
