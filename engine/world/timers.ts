/** Every way that Node offers to wait, on a world's clock. */
import timers from "node:timers";
import promises from "node:timers/promises";
import { replaceFunction, virtualiseFunction } from "./replace.ts";
import { normalizeTimerDelayMs, Timeout } from "./timeout.ts";
import { currentWorld, type World } from "./world.ts";

type TimerCallback = (...args: unknown[]) => void;
type TimerOptions = { signal?: AbortSignal } | undefined;

export function installVirtualTimers(): void {
  for (const owner of [globalThis, timers]) {
    virtualiseFunction(owner, "setTimeout", (world, callback: TimerCallback, delay: unknown, ...args: unknown[]) =>
      createTimeout(world, callback, args, normalizeTimerDelayMs(delay), false),
    );
    virtualiseFunction(owner, "setInterval", (world, callback: TimerCallback, delay: unknown, ...args: unknown[]) =>
      createTimeout(world, callback, args, normalizeTimerDelayMs(delay), true),
    );
    virtualiseFunction(owner, "setImmediate", (world, callback: TimerCallback, ...args: unknown[]) =>
      createTimeout(world, callback, args, 0, false),
    );
    for (const name of ["clearTimeout", "clearInterval", "clearImmediate"]) {
      replaceFunction(owner, name, (original) => (handle) => {
        const timeout = Timeout.find(currentWorld(), handle);
        if (timeout) timeout.close();
        else original(handle);
      });
    }
  }
  virtualiseFunction(promises, "setTimeout", (world, delay: unknown, value: unknown, options: TimerOptions) =>
    promiseTimeout(world, normalizeTimerDelayMs(delay), value, options),
  );
  virtualiseFunction(promises, "setImmediate", (world, value: unknown, options: TimerOptions) =>
    promiseTimeout(world, 0, value, options),
  );
  virtualiseFunction(promises, "setInterval", promiseInterval);
  virtualiseFunction(promises.scheduler, "wait", (world, delay: unknown, options: TimerOptions) =>
    promiseTimeout(world, normalizeTimerDelayMs(delay), undefined, options),
  );
  virtualiseFunction(AbortSignal, "timeout", (world, delay: unknown) => {
    const controller = new AbortController();
    const abort = (): void =>
      controller.abort(new DOMException("The operation was aborted due to timeout", "TimeoutError"));
    new Timeout(world, abort, normalizeTimerDelayMs(delay), false);
    return controller.signal;
  });
}

function createTimeout(
  world: World,
  callback: TimerCallback,
  args: unknown[],
  delayMs: number,
  repeats: boolean,
): Timeout {
  if (typeof callback !== "function") throw new TypeError('The "callback" argument must be of type function');
  return new Timeout(world, args.length > 0 ? () => callback(...args) : callback, delayMs, repeats);
}

function promiseTimeout(world: World, delayMs: number, value: unknown, options: TimerOptions): Promise<unknown> {
  const signal = options?.signal;
  return new Promise((resolve, reject) => {
    const timer = world.after(delayMs, () => {
      signal?.removeEventListener("abort", abort);
      resolve(value);
    });
    const abort = (): void => {
      timer.cancel();
      const error = new Error("The operation was aborted", { cause: signal?.reason });
      reject(Object.assign(error, { name: "AbortError", code: "ABORT_ERR" }));
    };
    if (signal?.aborted) abort();
    else signal?.addEventListener("abort", abort, { once: true });
  });
}

async function* promiseInterval(
  world: World,
  delay: unknown,
  value: unknown,
  options: TimerOptions,
): AsyncGenerator<unknown> {
  for (let dueMs = world.nowMs + normalizeTimerDelayMs(delay); ; dueMs += normalizeTimerDelayMs(delay)) {
    yield await promiseTimeout(world, Math.max(0, dueMs - world.nowMs), value, options);
  }
}
