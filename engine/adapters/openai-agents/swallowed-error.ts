/**
 * An SDK tool catches its own errors and returns words for the model. It marks the current span, but gives the error
 * to nobody: `execute` and `errorFunction` are in its closure. So the error is read from the `.catch()` that takes it.
 */
import { withCustomSpan } from "@openai/agents";

const plainCatch = Promise.prototype.catch;
let lastCaught: unknown;

const recordingCatch = function (this: Promise<unknown>, handler?: (error: unknown) => unknown) {
  if (typeof handler !== "function") return plainCatch.call(this, handler);
  return plainCatch.call(this, (error) => {
    lastCaught = error;
    return handler(error);
  });
} as typeof plainCatch;

/**
 * The SDK reads a symbol of `details` just before it attaches its handler, however the tool was wrapped.
 * `Promise.prototype.catch` is replaced from then until the next microtask.
 */
export function withCatchRecording<Details extends object>(details: Details): Details {
  return new Proxy(details, {
    get(target, key) {
      if (typeof key === "symbol" && Promise.prototype.catch === plainCatch) {
        Promise.prototype.catch = recordingCatch;
        void Promise.resolve().then(() => {
          Promise.prototype.catch = plainCatch;
        });
      }
      return Reflect.get(target, key);
    },
  });
}

/** `invoke` must give the tool details from `withCatchRecording`. */
export function withSwallowedError(
  invoke: () => Promise<unknown>,
): Promise<{ output: unknown; swallowed?: { error: unknown } }> {
  return withCustomSpan(
    async (span) => {
      let swallowed: { error: unknown } | undefined;
      // The SDK's handler calls this before its first `await`.
      span.setError = () => {
        swallowed = { error: lastCaught };
        lastCaught = undefined;
      };
      return { output: await invoke(), swallowed };
    },
    { data: { name: "tool" } },
  );
}
