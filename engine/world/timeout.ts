import { AsyncResource } from "node:async_hooks";
import type { TimerHandle } from "./clock.ts";
import type { World } from "./world.ts";

const MAX_TIMER_DELAY_MS = 2 ** 31 - 1;
/** How often an interval fires once its world's main work has returned. */
const MAX_INTERVAL_TICKS_IN_DRAIN = 10;

/** Node's own rule: whole milliseconds, and 1 for anything out of range. */
export function normalizeTimerDelayMs(delay: unknown): number {
  const delayMs = Number(delay);
  return delayMs >= 1 && delayMs <= MAX_TIMER_DELAY_MS ? Math.trunc(delayMs) : 1;
}

/** The timeouts that were turned into numbers, which `clearTimeout` also accepts. */
const timeoutsByNumber = new WeakMap<World, Timeout[]>();

/** What `setTimeout`, `setInterval` and `setImmediate` return inside a world. It keeps its creator's async context. */
export class Timeout extends AsyncResource {
  readonly #world: World;
  readonly #callback: () => void;
  readonly #delayMs: number;
  readonly #repeats: boolean;
  #timer: TimerHandle | undefined;
  #closed = false;
  #drainedTicks = 0;
  #referenced = true;
  #number: number | undefined;

  constructor(world: World, callback: () => void, delayMs: number, repeats: boolean) {
    super("VirtualTimeout", { requireManualDestroy: true });
    this.#world = world;
    this.#callback = callback;
    this.#delayMs = delayMs;
    this.#repeats = repeats;
    this.refresh();
  }

  static find(world: World | undefined, handle: unknown): Timeout | undefined {
    if (handle instanceof Timeout) return handle;
    return world && typeof handle !== "object" ? timeoutsByNumber.get(world)?.[Number(handle) - 1] : undefined;
  }

  refresh(): this {
    if (this.#closed) return this;
    this.#timer?.cancel();
    this.#timer = this.#world.after(this.#delayMs, () => {
      this.runInAsyncScope(this.#callback, this);
      if (this.#repeats && (!this.#world.hasReturned || ++this.#drainedTicks < MAX_INTERVAL_TICKS_IN_DRAIN))
        this.refresh();
    });
    return this;
  }

  close(): this {
    this.#closed = true;
    this.#timer?.cancel();
    this.#world.activityCount++;
    return this;
  }

  ref(): this {
    this.#referenced = true;
    return this;
  }

  unref(): this {
    this.#referenced = false;
    return this;
  }

  hasRef(): boolean {
    return this.#referenced;
  }

  [Symbol.toPrimitive](): number {
    const known = timeoutsByNumber.get(this.#world) ?? [];
    timeoutsByNumber.set(this.#world, known);
    this.#number ??= known.push(this);
    return this.#number;
  }

  [Symbol.dispose](): void {
    this.close();
  }
}
