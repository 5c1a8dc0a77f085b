import { hash } from "node:crypto";
import { matchSecretPlaceholders } from "../input/placeholders.ts";
import { cachedSecrets } from "../input/secrets.ts";
import type { TraceEvent } from "./events.ts";

type WithoutTime<Event> = Event extends unknown ? Omit<Event, "atMs"> : never;
export type UntimedEvent = WithoutTime<TraceEvent>;
export type TraceEventListener = (event: TraceEvent) => void;

/** The events of one conversation, as they are being written. */
export class Trace {
  readonly events: TraceEvent[] = [];
  /** By the position of an `error` event, what was thrown. */
  readonly thrownErrors = new Map<number, unknown>();
  /** Once set, `record` keeps nothing. */
  closed = false;
  readonly #nowMs: () => number;
  #listeners: readonly TraceEventListener[] = [];
  #lastId = 0;

  constructor(nowMs: () => number) {
    this.#nowMs = nowMs;
  }

  /** Stamps `draft` with the time, and keeps it. */
  record(draft: UntimedEvent): void {
    if (this.closed) return;
    const event = draft as TraceEvent;
    event.atMs = this.#nowMs();
    this.events.push(event);
    for (const listener of this.#listeners) listener(event);
  }

  /** Listeners run in the middle of the agents' work: one that wants to act should do so from a timer or promise. */
  subscribe(listener: TraceEventListener): () => void {
    this.#listeners = [...this.#listeners, listener];
    return () => {
      this.#listeners = this.#listeners.filter((other) => other !== listener);
    };
  }

  /** A fresh id for a model request or a tool call. */
  nextId(): number {
    return ++this.#lastId;
  }
}

/** Two runs with the same digest had the same events. */
export function traceDigestOf(eventsJson: string): string {
  return hash("sha256", eventsJson).slice(0, 32);
}

/** The position of the first event that differs, other than by a secret that is unset here, or -1 if none does. */
export function firstDifferingEventIndex(stored: readonly TraceEvent[], replayed: readonly TraceEvent[]): number {
  const secrets = cachedSecrets();
  for (let seq = 0; seq < Math.max(stored.length, replayed.length); seq++) {
    const [before = "", after = ""] = [JSON.stringify(stored[seq]), JSON.stringify(replayed[seq])];
    if (before !== after && !matchSecretPlaceholders(before, after, secrets)) return seq;
  }
  return -1;
}
