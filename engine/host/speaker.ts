import type { Trace } from "../trace/trace.ts";
import type { Clock, TimerHandle } from "../world/clock.ts";
import { speechDurationMs, textSpokenWithinMs, type Voice } from "./voice.ts";

interface QueuedUtterance {
  agent: string;
  text: string;
  done(heard: string): void;
  locked: boolean;
  /** More text may be added until it has been played. */
  streamed?: true;
}

/** Plays the agents' words to the caller, one utterance at a time. Without a voice, that takes no time. */
export class Speaker {
  readonly #clock: Clock;
  readonly #trace: Trace;
  readonly #voice: Voice | undefined;
  #queue: QueuedUtterance[] = [];
  #current: { utterance: QueuedUtterance; timer: TimerHandle; startMs?: number } | undefined;
  #yielded = false;
  /** Without a voice: the streamed text that `flush` has yet to record. */
  #streamed: { agent: string; text: string; startMs: number } | undefined;

  constructor(clock: Clock, trace: Trace, voice: Voice | undefined) {
    this.#clock = clock;
    this.#trace = trace;
    this.#voice = voice;
  }

  get quiet(): boolean {
    return !this.#current && this.#queue.length === 0 && !this.#streamed;
  }

  /** The words of the current utterance that are out so far. */
  get saidSoFar(): string {
    const current = this.#current;
    if (current?.startMs === undefined || !this.#voice) return this.#streamed?.text ?? "";
    return textSpokenWithinMs(current.utterance.text, this.#clock.nowMs - current.startMs, this.#voice);
  }

  /** `done` gets the words that the caller heard, which may be none. */
  say(agent: string, text: string, done: (heard: string) => void): void {
    if (this.#voice) {
      this.#queue.push({ agent, text, done, locked: false });
      this.#playNext();
    } else {
      this.#trace.record({ type: "speech", agent, text });
      done(text);
    }
  }

  /** Adds `text` to the agent's streamed utterance, or starts one. `done` is called once it has been played or cut off. */
  stream(agent: string, text: string, done: () => void): void {
    if (!this.#voice) {
      if (this.#streamed?.agent !== agent) this.flush();
      if (!this.#streamed) this.#trace.record({ type: "speech_started", agent, streamed: true });
      this.#streamed ??= { agent, text: "", startMs: this.#clock.nowMs };
      this.#streamed.text += text;
      done();
      return;
    }
    const last = this.#queue.at(-1) ?? this.#current?.utterance;
    if (last?.streamed && last.agent === agent) Object.assign(last, { text: last.text + text, done });
    else this.#queue.push({ agent, text: text.trimStart(), done, locked: false, streamed: true });
    this.#playNext();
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

  #drop(unwanted: (utterance: QueuedUtterance) => boolean): void {
    const dropped = this.#queue.filter(unwanted);
    this.#queue = this.#queue.filter((utterance) => !unwanted(utterance));
    if (this.#current && unwanted(this.#current.utterance)) this.#finish(false);
    for (const utterance of dropped) utterance.done("");
  }

  #playNext(): void {
    const voice = this.#voice;
    const utterance = this.#current || this.#yielded ? undefined : this.#queue.shift();
    if (!voice || !utterance) return;
    const { agent, streamed } = utterance;
    const playRest = (startMs: number): void => {
      const { text } = utterance;
      const leftMs = Math.max(0, startMs + speechDurationMs(text, voice) - this.#clock.nowMs);
      const timer = this.#clock.after(leftMs, () => (utterance.text === text ? this.#finish(true) : playRest(startMs)));
      this.#current = { utterance, timer, startMs };
    };
    const play = (): void => {
      playRest(this.#clock.nowMs);
      this.#trace.record({ type: "speech_started", agent, ...(streamed && { streamed }) });
    };
    this.#current = { utterance, timer: this.#clock.after(voice.synthesisMs, play) };
    this.#trace.record({ type: "synthesis_started", agent });
  }

  #finish(whole: boolean): void {
    if (!this.#current || !this.#voice) return;
    const { utterance, timer, startMs = this.#clock.nowMs } = this.#current;
    timer.cancel();
    this.#current = undefined;
    const durationMs = this.#clock.nowMs - startMs;
    const text = whole ? utterance.text : textSpokenWithinMs(utterance.text, durationMs, this.#voice);
    const unheard = utterance.text.slice(text.length).trim() || undefined;
    this.#trace.record({ type: "speech", agent: utterance.agent, text, durationMs, unheard });
    this.#playNext();
    utterance.done(text);
  }
}
