/** Time, as the agent runtime needs it. A world is a virtual clock, and a session uses the wall clock. */
export interface Clock {
  /** Milliseconds since the conversation began. */
  readonly nowMs: number;
  /** When the next timer is due. The wall clock cannot tell. */
  readonly nextTimerAtMs?: number;
  after(delayMs: number, callback: () => void): TimerHandle;
  /** Calls back at this same instant, once everything else that is due has happened. */
  whenIdle(callback: () => void): void;
  /** Runs real work. Virtual time stands still until it is done. */
  io<T>(work: () => T | PromiseLike<T>): Promise<T>;
}

export interface TimerHandle {
  cancel(): void;
}

export function sleep(clock: Clock, delayMs: number): Promise<void> {
  return new Promise((resolve) => clock.after(delayMs, resolve));
}

/** Resolves at this same instant, once everything else that is due has happened. */
export function endOfCurrentInstant(clock: Clock): Promise<void> {
  return new Promise((resolve) => clock.whenIdle(resolve));
}

export function wallClock(): Clock {
  const startMs = performance.now();
  return {
    get nowMs() {
      return Math.round(performance.now() - startMs);
    },
    after(delayMs, callback) {
      if (delayMs > 0) {
        const timeout = setTimeout(callback, delayMs);
        return { cancel: () => clearTimeout(timeout) };
      }
      const immediate = setImmediate(callback);
      return { cancel: () => clearImmediate(immediate) };
    },
    whenIdle: (callback) => void setImmediate(callback),
    io: async (work) => work(),
  };
}
