import { real } from "./real.ts";

/** Twice the scheduler's poll. In the rest of a longer gap, this thread was busy or not scheduled. */
const MOST_COUNTED_GAP_MS = 10;

/** Real time in which this thread could have heard of I/O. Unlike wall time, it does not run on while the thread cannot. */
export class QuietTime {
  #checkedAtMs = real.nowMs();
  #countedMs = 0;

  /** Call it at each poll. */
  exceeds(limitMs: number): boolean {
    const nowMs = real.nowMs();
    this.#countedMs += Math.min(nowMs - this.#checkedAtMs, MOST_COUNTED_GAP_MS);
    this.#checkedAtMs = nowMs;
    return this.#countedMs > limitMs;
  }
}
