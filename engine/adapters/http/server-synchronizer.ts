/**
 * Keeps a run's virtual time in step with a server in another process. The clock is held from anything that passes
 * between the two until the server is idle, and for as long as the run waits for the server and the server for no model.
 * What the server sent meanwhile then enters the run at one instant, in an order that real time has no part in.
 */
import { AsyncResource } from "node:async_hooks";
import type { Clock } from "../../world/clock.ts";
import { IoIdleStopwatch } from "../../world/quiet-time.ts";
import { realSleep, realTimers } from "../../world/real.ts";
import { runOutsideWorld } from "../../world/world.ts";

const POLL_INTERVAL_MS = 4;
/** A server with a thread that never rests would otherwise never count as idle. */
const MAX_BUSY_WAIT_MS = 2000;

export interface SynchronizerOptions {
  idleMs: number;
  timeoutMs: number;
  isBusy(): boolean;
  /** From then on nothing enters the run. */
  isOver(): boolean;
  /** Called in the run. */
  onTimeout(problem: string): void;
}

export class ServerSynchronizer {
  /** How many of the server's requests have entered the run, and have no complete response yet. */
  openRequests = 0;
  readonly #clock: Clock;
  readonly #options: SynchronizerOptions;
  readonly #runInConversation = AsyncResource.bind((work: () => void) => work());
  #arrivals: { sortKey: string; enter(): void }[] = [];
  /** Set while the run waits for the server. */
  #timeoutProblem: string | undefined;
  #lastActivityMs = 0;
  #idleTime = new IoIdleStopwatch();
  #isHolding = false;

  /** Construct it in the conversation's async context. */
  constructor(clock: Clock, options: SynchronizerOptions) {
    this.#clock = clock;
    this.#options = options;
  }

  /** Runs `work`, which is real and ends when the server has done something. Meanwhile the server may ask models. */
  waitFor<T>(work: () => Promise<T>, timeoutProblem: string): Promise<T> {
    this.#timeoutProblem = timeoutProblem;
    this.noteActivity();
    return new Promise((resolve) => {
      const working = runOutsideWorld(work);
      const arrive = (): void =>
        this.deliver(() => {
          this.#timeoutProblem = undefined;
          resolve(working);
        });
      working.then(arrive, arrive);
    });
  }

  /** Calls `enter` in the run, once the server is idle. Those that wait together are called in the order of `sortKey`. */
  deliver(enter: () => void, sortKey = ""): void {
    this.#arrivals.push({ sortKey, enter });
    this.noteActivity();
  }

  /** Something has passed to or from the server, so the clock is held until it is idle again. */
  noteActivity(): void {
    this.#lastActivityMs = realTimers.nowMs();
    this.#idleTime = new IoIdleStopwatch();
    if (this.#isHolding || this.#options.isOver()) return;
    this.#isHolding = true;
    this.#runInConversation(() => void this.#hold());
  }

  /** Whether only the server can move the run on. */
  get #isServerAwaited(): boolean {
    return this.#timeoutProblem !== undefined && this.openRequests === 0 && this.#arrivals.length === 0;
  }

  async #hold(): Promise<void> {
    const hasTimedOut = await this.#clock.io(() => runOutsideWorld(() => this.#untilIdleOrTimeout()));
    if (this.#options.isOver()) return;
    if (hasTimedOut) return this.#options.onTimeout(this.#timeoutProblem as string);
    this.#isHolding = false;
    const arrivals = this.#arrivals.sort((a, b) => Number(a.sortKey > b.sortKey) - Number(a.sortKey < b.sortKey));
    this.#arrivals = [];
    for (const { enter } of arrivals) enter();
    if (this.#isServerAwaited) this.noteActivity();
  }

  /** Gives true for a timeout. */
  async #untilIdleOrTimeout(): Promise<boolean> {
    const { idleMs, timeoutMs, isBusy, isOver } = this.#options;
    while (!isOver()) {
      await realSleep(POLL_INTERVAL_MS);
      const waitedMs = realTimers.nowMs() - this.#lastActivityMs;
      if (this.#isServerAwaited) {
        if (waitedMs > timeoutMs) return true;
      } else if (waitedMs < MAX_BUSY_WAIT_MS && isBusy()) this.#idleTime = new IoIdleStopwatch();
      else if (this.#idleTime.exceeds(idleMs)) break;
    }
    return false;
  }
}
