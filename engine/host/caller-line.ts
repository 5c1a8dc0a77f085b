import type { CallerTurn, EndReason } from "../trace/events.ts";
import { unansweredTurn } from "../trace/unanswered-turn.ts";
import type { TimerHandle } from "../world/clock.ts";
import { ConditionWaiters } from "../world/conditions.ts";
import type { Adapter, Connection } from "./adapter.ts";
import { Host, type HostOptions } from "./host.ts";
import type { Line } from "./line.ts";
import { speechDurationMs } from "./voice.ts";

type CallerTurnContent = Pick<CallerTurn, "text" | "keys" | "afterSilence">;

/** Connects an adapter, and passes the caller's turns to it: at once, or with a voice after they are spoken and detected. */
export class CallerLine implements Line {
  readonly connection: Connection;
  ended: EndReason | undefined;
  /** Whether the caller is inside `settled`. */
  isCallerWaiting = false;
  readonly #host: Host;
  readonly #conditions = new ConditionWaiters();
  #busy = true;
  /** The length of the trace when the agents were last found to wait for the caller. */
  #awaitedAt: number | undefined;
  #turns = 0;
  #ignoredTurn: number | undefined;
  /** What the caller has begun to say or is about to, in order. */
  readonly #saying: CallerTurnContent[] = [];
  /** Turns that have ended, and are waiting for end-of-turn detection. */
  #undetected: (CallerTurnContent & { turn: number })[] = [];
  #timer: TimerHandle | undefined;

  constructor(adapter: Adapter, options: HostOptions) {
    this.#host = new Host(
      { ...options, model: options.model ?? adapter.providerModel },
      {
        setBusy: (busy) => {
          this.#busy = busy;
          this.#conditions.notify();
        },
        awaitCaller: () => this.awaitCaller(),
        ignoreTurn: () => {
          this.#ignoredTurn = this.#turns;
        },
        end: (reason) => this.end(reason),
      },
    );
    this.connection = adapter.connect(this.#host);
  }

  say(text: string): Promise<void> | undefined {
    return this.#send({ text, afterSilence: this.#afterSilence });
  }

  press(keys: string): Promise<void> | undefined {
    return this.#send({ text: `[keypad: ${keys}]`, keys, afterSilence: this.#afterSilence });
  }

  get isIdle(): boolean {
    return this.ended !== undefined || (!this.#busy && this.#isCallerQuiet);
  }

  get isSettled(): boolean {
    return this.isIdle || (this.#awaitedAt === this.#host.trace.events.length && this.#isCallerQuiet);
  }

  get hearing(): string {
    return this.#host.speaker.saidSoFar;
  }

  settled(): Promise<void> | undefined {
    return this.#conditions.until(() => {
      this.isCallerWaiting = !this.isSettled;
      return !this.isCallerWaiting;
    });
  }

  idle(): Promise<void> | undefined {
    return this.#conditions.until(() => this.isIdle);
  }

  /** Lets the caller speak to busy agents, unless they are speaking or asking a model. It says whether it did. */
  awaitCaller(): boolean {
    const { speaker, models, trace } = this.#host;
    if (!speaker.quiet || models.running > 0) return false;
    this.#awaitedAt = trace.events.length;
    this.#conditions.notify();
    return true;
  }

  end(reason: EndReason): void {
    if (this.ended) return;
    const afterSilence = reason === "hang-up" || reason === "stop" ? this.#afterSilence : undefined;
    this.ended = reason;
    this.#timer?.cancel();
    this.#host.speaker.cut();
    this.#host.trace.record({ type: "ending", reason, ...(afterSilence && { afterSilence }) });
    for (const turn of this.#undetected.splice(0)) this.connection.hear(turn);
    this.connection.close(reason);
    this.#conditions.notify();
  }

  get #isCallerQuiet(): boolean {
    return this.#saying.length === 0 && this.#undetected.length === 0;
  }

  get #afterSilence(): true | undefined {
    const { events } = this.#host.trace;
    const unanswered = this.isIdle ? unansweredTurn(events, events.length) : undefined;
    if (!unanswered || unanswered.turn === this.#ignoredTurn) return undefined;
    // A turn that no agent was given breaks another invariant.
    return events[unanswered.seq]?.type === "delivery" ? true : undefined;
  }

  #send(words: CallerTurnContent): Promise<void> | undefined {
    if (this.ended) return undefined;
    if (!this.#host.voice) {
      this.#complete(words, undefined);
      this.#handOver();
      return undefined;
    }
    if (this.#saying.push(words) === 1) this.#speak(words);
    return this.#conditions.until(() => this.ended !== undefined || !this.#saying.includes(words));
  }

  #speak(words: CallerTurnContent): void {
    const { clock, trace, speaker, voice } = this.#host;
    if (!voice) return;
    this.#timer?.cancel();
    trace.record({ type: "caller_started" });
    speaker.yield();
    this.connection.interrupt();
    const spoken = words.keys === undefined;
    const durationMs = spoken ? speechDurationMs(words.text, voice) : 0;
    this.#timer = clock.after(durationMs, () => {
      this.#saying.shift();
      this.#complete(words, durationMs);
      if (this.#saying[0]) this.#speak(this.#saying[0]);
      else this.#timer = clock.after(spoken ? voice.detectionMs : 0, () => this.#detect());
      this.#conditions.notify();
    });
  }

  #complete({ text, keys, afterSilence }: CallerTurnContent, durationMs: number | undefined): void {
    const turn = ++this.#turns;
    this.#host.trace.record({ type: "caller_turn", turn, text, durationMs, keys, afterSilence });
    this.#undetected.push({ turn, text, keys });
  }

  #detect(): void {
    this.#host.trace.record({ type: "turn_detected" });
    this.#handOver();
    this.#host.speaker.resume();
  }

  #handOver(): void {
    const turns = this.#undetected;
    this.#busy = true;
    this.#undetected = [];
    for (const turn of turns) this.connection.hear(turn);
  }
}
