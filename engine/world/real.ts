/** Node's own timers and clock, saved before any global is replaced. */
export const realTimers = {
  setTimeout: globalThis.setTimeout,
  clearTimeout: globalThis.clearTimeout,
  setImmediate: globalThis.setImmediate,
  nowMs: performance.now.bind(performance),
};

export const realSleep = (delayMs: number): Promise<void> =>
  new Promise((resolve) => realTimers.setTimeout(resolve, delayMs));
