/**
 * An SDK tool catches its own errors and returns words for the model. It gives the error to nobody: `execute` and
 * `errorFunction` are in its closure, and its span holds no cause. So the error is read from the `.catch()` that takes it.
 */
const originalPromiseCatch = Promise.prototype.catch;
let errorBeingCaught: { error: unknown } | undefined;

/** Set while a handler that was attached under `recordCatchesOnRead` is being called. */
export const currentCaughtError = (): { error: unknown } | undefined => errorBeingCaught;

const errorRecordingCatch = function (this: Promise<unknown>, handler?: (error: unknown) => unknown) {
  if (typeof handler !== "function") return originalPromiseCatch.call(this, handler);
  return originalPromiseCatch.call(this, (error) => {
    errorBeingCaught = { error };
    try {
      return handler(error);
    } finally {
      errorBeingCaught = undefined;
    }
  });
} as typeof originalPromiseCatch;

function recordCatchesUntilNextMicrotask(): void {
  if (Promise.prototype.catch !== originalPromiseCatch) return;
  Promise.prototype.catch = errorRecordingCatch;
  void Promise.resolve().then(() => {
    Promise.prototype.catch = originalPromiseCatch;
  });
}

/** The SDK reads a symbol of a call's `details` just before it attaches its handler, however the tool was wrapped. */
export function recordCatchesOnRead(details: object): void {
  for (const key of Object.getOwnPropertySymbols(details)) {
    const value: unknown = Reflect.get(details, key);
    const get = (): unknown => {
      recordCatchesUntilNextMicrotask();
      return value;
    };
    Reflect.defineProperty(details, key, { get });
  }
}
