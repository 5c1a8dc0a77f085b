import type { EndReason } from "../trace/events.ts";
import { BenchError } from "../trace/failure.ts";
import { unansweredTurn } from "../trace/unanswered-turn.ts";
import { ConditionWaiters } from "../world/conditions.ts";
import type { Adapter, Connection } from "./adapter.ts";
import type { NonTurnSound, Phrase } from "./caller-sound.ts";
import { type CallerAction, CallerVoice, type SpokenTurn, saidTextOf } from "./caller-voice.ts";
import { Host, type HostOptions } from "./host.ts";
import type { Line } from "./line.ts";
import { FrameworkTurnTaking, LineTurnTaking, type TurnTaking } from "./turn-taking.ts";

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
  /** Counted here only without a voice. */
  #typedTurns = 0;
  #ignoredTurn: number | undefined;
  readonly #callerVoice: CallerVoice | undefined;
  readonly #turnTaking: TurnTaking | undefined;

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
          this.#ignoredTurn = this.#callerVoice?.turns ?? this.#typedTurns;
        },
        end: (reason) => this.end(reason),
      },
    );
    const [host, { voice }] = [this.#host, this.#host];
    this.connection = adapter.connect(host);
    if (!voice) return;
    const { callerAudio } = this.connection;
    this.#turnTaking = callerAudio
      ? new FrameworkTurnTaking(host, this.connection, callerAudio)
      : new LineTurnTaking(host, voice, this.connection);
    this.#callerVoice = new CallerVoice(host, voice, this.#turnTaking, () => this.#conditions.notify());
  }

  say(text: string, phrases?: readonly Phrase[]): Promise<void> | undefined {
    return this.#send({ text, phrases, afterSilence: this.#afterSilence });
  }

  makeSound(sound: NonTurnSound): Promise<void> | undefined {
    return this.#play({ ...sound });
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
    this.#callerVoice?.close();
    this.#host.speaker.close();
    this.#host.trace.record({ type: "ending", reason, ...(afterSilence && { afterSilence }) });
    this.#turnTaking?.close();
    this.connection.close(reason);
    this.#conditions.notify();
  }

  get #isCallerQuiet(): boolean {
    return !this.#callerVoice?.actions.length && (this.#turnTaking?.isIdle ?? true);
  }

  get #afterSilence(): true | undefined {
    const { events } = this.#host.trace;
    const unanswered = this.isIdle ? unansweredTurn(events, events.length) : undefined;
    if (!unanswered || unanswered.turn === this.#ignoredTurn) return undefined;
    // A turn that no agent was given breaks another invariant.
    return events[unanswered.seq]?.type === "caller_turn" ? undefined : true;
  }

  #send(words: SpokenTurn): Promise<void> | undefined {
    if (this.ended || this.#callerVoice || (words.phrases?.length ?? 0) > 1) return this.#play(words);
    const { text, keys, afterSilence, phrases } = words;
    const turn = ++this.#typedTurns;
    this.#host.trace.record({ type: "caller_turn", turn, text, keys, afterSilence, said: saidTextOf(phrases) });
    this.#busy = true;
    this.connection.hear({ turn, text, keys });
    return undefined;
  }

  #play(action: CallerAction): Promise<void> | undefined {
    if (this.ended) return undefined;
    const voice = this.#callerVoice;
    if (!voice)
      throw new BenchError("A pause, a backchannel or a noise takes time. Add `voice: true` to the scenario.");
    voice.add(action);
    return this.#conditions.until(() => this.ended !== undefined || !voice.actions.includes(action));
  }
}
