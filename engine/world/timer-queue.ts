export interface QueuedTimer {
  readonly atMs: number;
  /** Breaks ties between appointments at one instant: the lowest goes first. */
  readonly order: number;
  /** Unset once cancelled. */
  callback: (() => void) | undefined;
}

const before = (a: QueuedTimer, b: QueuedTimer): boolean => a.atMs < b.atMs || (a.atMs === b.atMs && a.order < b.order);

/** What a world has yet to do, soonest first: a binary heap. */
export class TimerQueue {
  readonly #heap: QueuedTimer[] = [];

  add(timer: QueuedTimer): void {
    const heap = this.#heap;
    let index = heap.length;
    while (index > 0) {
      const parentIndex = (index - 1) >> 1;
      const parent = heap[parentIndex] as QueuedTimer;
      if (!before(timer, parent)) break;
      heap[index] = parent;
      index = parentIndex;
    }
    heap[index] = timer;
  }

  /** Removes and returns the soonest timer that still stands. */
  take(): QueuedTimer | undefined {
    for (;;) {
      const first = this.#pop();
      if (!first || first.callback) return first;
    }
  }

  #pop(): QueuedTimer | undefined {
    const heap = this.#heap;
    const first = heap[0];
    const last = heap.pop();
    if (!last || last === first) return first;
    let index = 0;
    for (;;) {
      const left = heap[2 * index + 1];
      const right = heap[2 * index + 2];
      const child = left && right && before(right, left) ? right : left;
      if (!child || !before(child, last)) break;
      heap[index] = child;
      index = 2 * index + (child === left ? 1 : 2);
    }
    heap[index] = last;
    return first;
  }
}
