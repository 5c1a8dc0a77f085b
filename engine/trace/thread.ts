import type { Json } from "./json.ts";

export interface Call {
  /** The trace's own id. Providers reuse theirs. */
  readonly id: number;
  readonly name: string;
  /** The arguments, or the raw text where it was not JSON. */
  readonly input: Json;
  /** Provider metadata that must go back with this call. */
  readonly native?: Json;
}

/** One item of what a model is shown. */
export type Message =
  | { readonly role: "user"; readonly text: string }
  | {
      readonly role: "assistant";
      readonly text: string;
      readonly calls?: readonly Call[];
      /** Reasoning items and provider metadata that must go back with this message. */
      readonly native?: Json;
    }
  | {
      readonly role: "tool";
      readonly text: string;
      /** The id of the call that this answers. */
      readonly call: number;
      readonly name: string;
      readonly failed?: true;
    };

/**
 * An immutable list of messages that shares its past with the list it grew from. Appending, and keeping an old
 * version, cost the same however long the conversation is.
 */
export class Thread {
  readonly length: number;
  readonly previous: Thread | undefined;
  /** Shared along a line of threads; each reads only its own first `length` items. */
  readonly #items: Message[];

  private constructor(previous: Thread | undefined, items: Message[]) {
    this.previous = previous;
    this.#items = items;
    this.length = items.length;
  }

  static empty(): Thread {
    return new Thread(undefined, []);
  }

  get last(): Message | undefined {
    return this.#items[this.length - 1];
  }

  append(message: Message): Thread {
    const items = this.#items.length === this.length ? this.#items : this.slice();
    items.push(message);
    return new Thread(this, items);
  }

  concat(messages: readonly Message[]): Thread {
    let thread: Thread = this;
    for (const message of messages) thread = thread.append(message);
    return thread;
  }

  /** The messages from position `start` on, as a new array. */
  slice(start = 0): Message[] {
    return this.#items.slice(start, this.length);
  }

  /** This thread as it was at `length` messages. */
  rewind(length: number): Thread {
    let thread: Thread = this;
    while (thread.length > length) thread = thread.previous as Thread;
    return thread;
  }

  /** How many messages this thread and `other` had when they diverged. */
  sharedLength(other: Thread): number {
    let mine = this.rewind(other.length);
    let theirs = other.rewind(this.length);
    while (mine !== theirs && mine.previous && theirs.previous) {
      mine = mine.previous;
      theirs = theirs.previous;
    }
    return mine.length;
  }
}

/** Makes a fold over threads (a token count, a hash) that visits each message once, however often it is asked. */
export function createCachedThreadReducer<T>(
  initial: T,
  add: (total: T, message: Message) => T,
): (thread: Thread) => T {
  const totals = new WeakMap<Thread, T>();
  return (thread) => {
    const unseen: Thread[] = [];
    let known = thread;
    for (; known.previous && !totals.has(known); known = known.previous) unseen.push(known);
    let total = known.previous ? (totals.get(known) as T) : initial;
    for (const next of unseen.reverse()) {
      total = add(total, next.last as Message);
      totals.set(next, total);
    }
    return total;
  };
}

const isToolCallOrResult = (message: Message): boolean => message.role === "tool" || "calls" in message;

/** What a task that began at `start` leaves. It shares the longest prefix with `thread`, so that the next request's trace entry is small. */
export function withoutToolCalls(thread: Thread, start: number): Thread {
  const own = thread.slice(start);
  const first = own.findIndex(isToolCallOrResult);
  if (first < 0) return thread;
  return thread.rewind(start + first).concat(own.slice(first).filter((message) => !isToolCallOrResult(message)));
}
