/**
 * A world is one run's private time and randomness. Its code runs until it has nothing left to do; only then does
 * `step` move the clock to the next timer and fire it. Real work, which `io` declares or `real-io.ts` detects, holds
 * the clock still.
 */

import { AsyncLocalStorage } from "node:async_hooks";
import TinyQueue from "tinyqueue";
import type { Clock, TimerHandle } from "./clock.ts";
import { IoIdleStopwatch } from "./quiet-time.ts";
import { type Random, randomStream } from "./random.ts";
import { realTimers } from "./real.ts";

export interface WorldOptions {
  /** Every random stream derives from this and the stream's name. */
  key: string;
  /** What `Date.now()` gives when the world begins. */
  epochMs: number;
  /** How long, in real time, one piece of real work may hold the clock. */
  ioLimitMs: number;
  /** Told when the world may be able to move again. */
  wake(): void;
}

export interface WorldNetwork {
  fetch(realFetch: typeof fetch, ...request: Parameters<typeof fetch>): Promise<Response>;
  readonly allowHosts: readonly string[];
  /** Ends the run for a request that may not be sent. */
  refuse(method: string, url: URL, advice: string): Promise<never>;
  /** Gives an error, and ends the run, if it may not have a real side effect on `target`. */
  beforeSideEffect(target: string): Error | undefined;
}

export type HaltReason =
  | { kind: "done" }
  /** No timer is scheduled, or timers keep firing with no trace event. */
  | { kind: "stuck"; spinning: boolean }
  /** An uncaught exception or an unhandled rejection. */
  | { kind: "crashed"; error: unknown; rejection: boolean }
  /** Real work outlasted `ioLimitMs`. */
  | { kind: "unanswered"; what: string };

/** Where code is running: in a world, in real work that a world is waiting for, or in the bench's own work. */
interface WorldAsyncContext {
  readonly world: World | undefined;
  readonly virtual: boolean;
}

const OUTSIDE_WORLD_CONTEXT: WorldAsyncContext = { world: undefined, virtual: false };

const worldContextStorage = new AsyncLocalStorage<WorldAsyncContext | undefined>();

/** So many timers in a row without `progress()` is taken for an endless loop. */
const MAX_TIMERS_WITHOUT_PROGRESS = 200_000;
/** So is a loop that has moved the clock and used this much processor time, counted from its first check. */
const MAX_CPU_MS_WITHOUT_PROGRESS = 3000;
const TIMERS_PER_CPU_CHECK = 1000;
/** Real time to wait for undetected I/O, before a world with no timers counts as stuck. */
const STUCK_AFTER_MS = 50;
/** The bounds of a drain: virtual time, timers fired, and real time spent waiting for I/O. */
const MAX_DRAIN_VIRTUAL_MS = 60_000;
const MAX_DRAIN_TIMERS = 1000;
const MAX_DRAIN_REAL_MS = 5000;
const IDLE_TIMER_ORDER_OFFSET = 2 ** 40;

class Timer implements TimerHandle {
  readonly atMs: number;
  /** Of timers at one instant, the lowest fires first. */
  readonly order: number;
  /** Unset once cancelled. */
  callback: (() => void) | undefined;

  constructor(atMs: number, order: number, callback: () => void) {
    this.atMs = atMs;
    this.order = order;
    this.callback = callback;
  }

  cancel(): void {
    this.callback = undefined;
  }
}

export class World implements Clock {
  nowMs = 0;
  readonly options: WorldOptions;
  /** Why the world stopped. Once set, none of its timers fires. */
  halt: HaltReason | undefined;
  /** Set once its main work has returned. From then on only a crash counts as a reason to stop. */
  hasReturned = false;
  /** Rises whenever the world's code does something, which tells a whole answer on a socket from part of one. */
  activityCount = 0;
  /** Rises with each trace event. */
  progressCount = 0;
  /** Handles this world's HTTP requests. If it is unset, they go to the real network. */
  network: WorldNetwork | undefined;
  /** If set, each reading of `process.hrtime.bigint()` is a nanosecond later than the last, so that no two tie. */
  hrtimeReadings: number | undefined;
  /** Told just before each timer fires. */
  onStep: (() => void) | undefined;
  /** Asked before the world stops as stuck. It returns true if it has given the world something to do. */
  onStuck: ((spinning: boolean) => boolean) | undefined;

  readonly #inside: WorldAsyncContext = { world: this, virtual: true };
  readonly #timers = new TinyQueue<Timer>([], (a, b) => a.atMs - b.atMs || a.order - b.order);
  readonly #streams = new Map<string, Random>();
  readonly #holds = new Set<{ deadlineMs: number }>();
  #spins = 0;
  #firstCpuCheck: { cpu: NodeJS.CpuUsage; nowMs: number } | undefined;
  #drain: { untilMs: number; timersLeft: number; realDeadlineMs: number } | undefined;
  #idleTime: IoIdleStopwatch | undefined;

  constructor(options: WorldOptions) {
    this.options = options;
  }

  /** Runs `work` with this world's globals. */
  enter<T>(work: () => T): T {
    return worldContextStorage.run(this.#inside, work);
  }

  random(name: string): Random {
    let stream = this.#streams.get(name);
    if (!stream) {
      stream = randomStream(`${this.options.key}\0${name}`);
      this.#streams.set(name, stream);
    }
    return stream;
  }

  after(delayMs: number, callback: () => void): TimerHandle {
    const timer = new Timer(this.nowMs + delayMs, this.activityCount++, callback);
    this.#timers.push(timer);
    return timer;
  }

  whenIdle(callback: () => void): void {
    this.#timers.push(new Timer(this.nowMs, IDLE_TIMER_ORDER_OFFSET + this.activityCount++, callback));
  }

  /** Whether work that was given to `io` is still running. */
  get isHeld(): boolean {
    return this.#holds.size > 0;
  }

  get nextTimerAtMs(): number | undefined {
    while (this.#timers.length > 0 && !this.#timers.peek()?.callback) this.#timers.pop();
    return this.#timers.peek()?.atMs;
  }

  async io<T>(work: () => T | PromiseLike<T>, limitMs: number = this.options.ioLimitMs): Promise<T> {
    const hold = { deadlineMs: realTimers.nowMs() + limitMs };
    this.#holds.add(hold);
    try {
      return await worldContextStorage.run({ world: this, virtual: false }, work);
    } finally {
      this.#holds.delete(hold);
      this.options.wake();
    }
  }

  /** Resets the count of timers that fired with no trace event. */
  progress(): void {
    this.#spins = 0;
    this.activityCount++;
    this.progressCount++;
  }

  /** Stops the world. The first reason stands, except that a crash outranks an abort of its main work. */
  stop(halt: HaltReason): void {
    if (this.hasReturned) this.halt ??= halt.kind === "crashed" ? halt : { kind: "done" };
    else if (!this.halt || (this.halt.kind === "done" && halt.kind === "crashed")) this.halt = halt;
    this.options.wake();
  }

  /** Makes `step` stop the world once the work that was left running has finished, or has reached a bound. */
  beginDrain(): void {
    const [untilMs, realDeadlineMs] = [this.nowMs + MAX_DRAIN_VIRTUAL_MS, realTimers.nowMs() + MAX_DRAIN_REAL_MS];
    this.#drain = { untilMs, timersLeft: MAX_DRAIN_TIMERS, realDeadlineMs };
    this.#spins = 0;
    this.onStep = undefined;
  }

  /** Fires the next timer, if the world may move. Call it only when no promise or tick is pending. */
  step(): boolean {
    if (this.#holds.size > 0) return this.#waitForWork();
    let next = this.#timers.pop();
    while (next && !next.callback) next = this.#timers.pop();
    if (this.#drain && (!next || next.atMs > this.#drain.untilMs || this.#drain.timersLeft-- === 0)) {
      this.stop({ kind: "done" });
      return true;
    }
    if (!next) return this.#waitForUnseenWork();
    this.#idleTime = undefined;
    if (++this.#spins % TIMERS_PER_CPU_CHECK === 0 && this.#isSpinning()) {
      this.#timers.push(next);
      this.#stopAsStuck(true);
      return true;
    }
    this.nowMs = next.atMs;
    this.onStep?.();
    try {
      this.enter(next.callback as () => void);
    } catch (error) {
      this.stop({ kind: "crashed", error, rejection: false });
    }
    return true;
  }

  /** Time spent waiting for real work is not idleness. */
  pause(): void {
    this.restartCpuCount();
    this.#idleTime = undefined;
    if (this.#drain && realTimers.nowMs() > this.#drain.realDeadlineMs) this.stop({ kind: "done" });
  }

  /** The process's time is not this world's while another runs. */
  restartCpuCount(): void {
    this.#firstCpuCheck = undefined;
  }

  #isSpinning(): boolean {
    if (this.#spins === TIMERS_PER_CPU_CHECK) this.restartCpuCount();
    this.#firstCpuCheck ??= { cpu: process.cpuUsage(), nowMs: this.nowMs };
    const { cpu, nowMs } = this.#firstCpuCheck;
    const isCostly = this.nowMs !== nowMs && process.cpuUsage(cpu).user / 1000 > MAX_CPU_MS_WITHOUT_PROGRESS;
    return isCostly || this.#spins > MAX_TIMERS_WITHOUT_PROGRESS;
  }

  #waitForWork(): false {
    this.pause();
    const nowMs = realTimers.nowMs();
    for (const hold of this.#holds) {
      if (nowMs > hold.deadlineMs)
        this.stop({ kind: "unanswered", what: "work given to ctx.io, or a request to an allowed host" });
    }
    return false;
  }

  #waitForUnseenWork(): false {
    this.#idleTime ??= new IoIdleStopwatch();
    if (this.#idleTime.exceeds(STUCK_AFTER_MS)) this.#stopAsStuck(false);
    return false;
  }

  #stopAsStuck(spinning: boolean): void {
    if (!this.enter(() => this.onStuck?.(spinning))) this.stop({ kind: "stuck", spinning });
    this.#spins = 0;
    this.#idleTime = undefined;
  }
}

/** The world whose clock and randomness the running code sees. */
export function currentWorld(): World | undefined {
  const context = worldContextStorage.getStore();
  return context?.virtual ? context.world : undefined;
}

/** The world that the running code belongs to, even while it does real work. */
export function owningWorld(): World | undefined {
  return worldContextStorage.getStore()?.world;
}

/** Runs the bench's own work with the real clock, randomness and network. */
export function runOutsideWorld<T>(work: () => T): T {
  return worldContextStorage.run(OUTSIDE_WORLD_CONTEXT, work);
}

/** Runs users' code as code that belongs to no run, as their modules do when they are first loaded. */
export function runAsUnownedUserCode<T>(work: () => T): T {
  return worldContextStorage.run(undefined, work);
}

/** Whether the running code was started by `runOutsideWorld`. No `allowHosts` applies to it. */
export const isOutsideWorldContext = (): boolean => worldContextStorage.getStore() === OUTSIDE_WORLD_CONTEXT;
