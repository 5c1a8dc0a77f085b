/**
 * An SDK tool catches its own errors and returns words for the model. It marks the current span, but gives the error
 * to nobody: `execute` and `errorFunction` are in its closure. So the error is read from the `.catch()` that takes it.
 */
import { withCustomSpan } from "@openai/agents";

/** What the SDK marks the span with. A tool may also mark it, and still succeed. */
const SWALLOWED_ERROR_MESSAGE = "Error running tool (non-fatal)";

const originalPromiseCatch = Promise.prototype.catch;
/** Set while a handler that `errorRecordingCatch` attached is being called. */
let errorBeingCaught: { error: unknown } | undefined;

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

/**
 * The SDK reads a symbol of `details` just before it attaches its handler, however the tool was wrapped.
 * `Promise.prototype.catch` is replaced from then until the next microtask.
 */
export function withCatchRecording<Details extends object>(details: Details): Details {
  return new Proxy(details, {
    get(target, key) {
      if (typeof key === "symbol" && Promise.prototype.catch === originalPromiseCatch) {
        Promise.prototype.catch = errorRecordingCatch;
        void Promise.resolve().then(() => {
          Promise.prototype.catch = originalPromiseCatch;
        });
      }
      return Reflect.get(target, key);
    },
  });
}

/** "unreadable" is for a tool that threw and was not given the details from `withCatchRecording`. */
type SwallowedToolError = { error: unknown } | "unreadable";

export function captureSwallowedError(
  invoke: () => Promise<unknown>,
): Promise<{ output: unknown; swallowed?: SwallowedToolError }> {
  return withCustomSpan(
    async (span) => {
      let swallowed: SwallowedToolError | undefined;
      // The SDK's handler calls this before its first `await`.
      span.setError = ({ message }) => {
        if (message === SWALLOWED_ERROR_MESSAGE) swallowed = errorBeingCaught ?? "unreadable";
      };
      return { output: await invoke(), swallowed };
    },
    { data: { name: "tool" } },
  );
}
