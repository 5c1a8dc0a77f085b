/** Every way that Node offers to wait, on a world's clock. */
import timers from "node:timers";
import promises from "node:timers/promises";
import { replace, virtualise } from "./replace.ts";
import { Timeout, timerDelayMs } from "./timeout.ts";
import { currentWorld, type World } from "./world.ts";

type Callback = (...args: unknown[]) => void;
type TimerOptions = { signal?: AbortSignal } | undefined;

export function installTimers(): void {
  for (const owner of [globalThis, timers]) {
    virtualise(owner, "setTimeout", (world, callback: Callback, delay: unknown, ...args: unknown[]) =>
      createTimeout(world, callback, args, timerDelayMs(delay), false),
    );
    virtualise(owner, "setInterval", (world, callback: Callback, delay: unknown, ...args: unknown[]) =>
      createTimeout(world, callback, args, timerDelayMs(delay), true),
    );
    virtualise(owner, "setImmediate", (world, callback: Callback, ...args: unknown[]) =>
      createTimeout(world, callback, args, 0, false),
    );
    for (const name of ["clearTimeout", "clearInterval", "clearImmediate"]) {
      replace(owner, name, (original) => (handle) => {
        const timeout = Timeout.find(currentWorld(), handle);
        if (timeout) timeout.close();
        else original(handle);
      });
    }
  }
  virtualise(promises, "setTimeout", (world, delay: unknown, value: unknown, options: TimerOptions) =>
    promiseTimeout(world, timerDelayMs(delay), value, options),
  );
  virtualise(promises, "setImmediate", (world, value: unknown, options: TimerOptions) =>
    promiseTimeout(world, 0, value, options),
  );
  virtualise(promises, "setInterval", promiseInterval);
  virtualise(promises.scheduler, "wait", (world, delay: unknown, options: TimerOptions) =>
    promiseTimeout(world, timerDelayMs(delay), undefined, options),
  );
  virtualise(AbortSignal, "timeout", (world, delay: unknown) => {
    const controller = new AbortController();
    const abort = (): void =>
      controller.abort(new DOMException("The operation was aborted due to timeout", "TimeoutError"));
    new Timeout(world, abort, timerDelayMs(delay), false);
    return controller.signal;
  });
}

function createTimeout(world: World, callback: Callback, args: unknown[], delayMs: number, repeats: boolean): Timeout {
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
  for (let dueMs = world.nowMs + timerDelayMs(delay); ; dueMs += timerDelayMs(delay)) {
    yield await promiseTimeout(world, Math.max(0, dueMs - world.nowMs), value, options);
  }
}
