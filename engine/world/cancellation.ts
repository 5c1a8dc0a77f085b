/** What `delegate` and `spawn` reject with, and `ctx.signal` aborts with, when their work is no longer wanted. */
export class Cancelled extends Error {
  override readonly name = "AbortError";
  /** Such as "hang-up", "stop" or "hard switch". */
  readonly reason: string;

  constructor(reason: string) {
    super(`Cancelled: ${reason}.`);
    this.reason = reason;
  }
}

/** An `AbortController` that is made only if somebody asks for its signal, since making one is slow. */
export class Cancellation {
  reason: string | undefined;
  #controller: AbortController | undefined;
  #listeners: (() => void)[] | undefined;

  get signal(): AbortSignal {
    this.#controller ??= new AbortController();
    if (this.reason !== undefined) this.#controller.abort(new Cancelled(this.reason));
    return this.#controller.signal;
  }

  /** `listener` is called at once if it is cancelled already. */
  onCancel(listener: () => void): void {
    this.#listeners ??= [];
    if (this.reason === undefined) this.#listeners.push(listener);
    else listener();
  }

  cancel(reason: string): void {
    if (this.reason !== undefined) return;
    this.reason = reason;
    this.#controller?.abort(new Cancelled(reason));
    if (this.#listeners) for (const listener of this.#listeners) listener();
  }
}

const CANCELLATION_KEY = Symbol("cancellation");

const LAZY_SIGNAL_PROPERTY: PropertyDescriptor & ThisType<{ [CANCELLATION_KEY]: Cancellation }> = {
  enumerable: true,
  configurable: true,
  get() {
    return this[CANCELLATION_KEY].signal;
  },
};

/**
 * Gives `target` a `signal` that is made when it is read. A getter in an object literal would do the same, but V8 puts
 * each such getter in the old generation, where it keeps its whole run alive until a full collection.
 */
export function withLazySignal<Target extends object>(
  target: Target,
  cancellation: Cancellation,
): Target & { readonly signal: AbortSignal } {
  Object.defineProperty(target, CANCELLATION_KEY, { value: cancellation });
  return Object.defineProperty(target, "signal", LAZY_SIGNAL_PROPERTY) as Target & { signal: AbortSignal };
}
