import { realTimers } from "./real.ts";

/** Twice the scheduler's poll. In the rest of a longer gap, this thread was busy or not scheduled. */
const MAX_COUNTED_POLL_GAP_MS = 10;

/** Real time in which this thread could have heard of I/O. Unlike wall time, it does not run on while the thread cannot. */
export class IoIdleStopwatch {
  #checkedAtMs = realTimers.nowMs();
  #countedMs = 0;

  /** Call it at each poll. */
  exceeds(limitMs: number): boolean {
    const nowMs = realTimers.nowMs();
    this.#countedMs += Math.min(nowMs - this.#checkedAtMs, MAX_COUNTED_POLL_GAP_MS);
    this.#checkedAtMs = nowMs;
    return this.#countedMs > limitMs;
  }
}
