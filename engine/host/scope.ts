import type { Trace } from "../trace/trace.ts";
import type { Clock } from "../world/clock.ts";
import type { Random } from "../world/random.ts";
import type { Model, Responder } from "./model.ts";

/** What one conversation lends to its models, its caller and its other stand-ins. */
export interface Scope {
  readonly clock: Clock;
  readonly trace: Trace;
  /** Counts from 1. */
  readonly trial: number;
  /** A stream of its own for each name. */
  random(name: string): Random;
  /** The one responder of `model` in this conversation. Going through here lets the bench tape or perturb it. */
  responder(model: Model): Responder;
  /**
   * Ends the conversation on the spot, past any `catch` in the agents. "script" is a script that does not fit what the
   * agents did, which fails a run; "bench" is the bench's own trouble, which makes it an error.
   */
  abort(kind: "script" | "bench", message: string): void;
}
