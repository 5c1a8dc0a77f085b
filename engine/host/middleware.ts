/**
 * All that passes between the agents and the outside goes through the run's middleware, first to last. A step may
 * answer a call itself, pass it on with `next`, or act before and after. Tapes, stand-ins, faults and mishearing are
 * all middleware.
 */
import type { Line } from "./line.ts";
import type { ModelMetadata, ModelRequest, ModelResponse } from "./model.ts";

export interface ModelInvocation {
  readonly model: ModelMetadata;
  readonly request: ModelRequest;
  /** Who asks. "model" is a wrapper that passes on a request which the middleware has seen once already. */
  readonly by: "agent" | "caller" | "judge" | "model";
  /** Answers a request that its tape lacks, which would otherwise end the run. */
  readonly onTapeMiss?: () => Promise<ModelResponse>;
}

export interface ToolInvocation {
  readonly agent: string;
  readonly name: string;
  readonly input: unknown;
  /** The context that the real tool gets from its framework. */
  readonly ctx: unknown;
}

/** A request with its body read. A `Request` takes longer to make than a scripted model takes to answer it. */
export interface HttpRequest {
  readonly url: URL;
  readonly method: string;
  readonly headers: Headers;
  readonly body: Buffer<ArrayBuffer> | undefined;
  readonly signal: AbortSignal | undefined;
}

export type SpeechService = "recognition" | "synthesis";

/** How one call to a speech service goes. `lateMs` is added to its delay in `voice`. */
export interface SpeechOutcome {
  readonly lateMs: number;
  readonly error?: string;
}

export type MiddlewareStep<Call, Result> = (call: Call, next: (call: Call) => Result) => Result;

export interface Middleware {
  model?: MiddlewareStep<ModelInvocation, Promise<ModelResponse>>;
  tool?: MiddlewareStep<ToolInvocation, unknown>;
  speech?: MiddlewareStep<SpeechService, SpeechOutcome>;
  /** A request that gets no response goes to the network, if its host is allowed. */
  http?: MiddlewareStep<HttpRequest, Promise<Response | undefined>>;
  /** Wraps the caller's whole conversation. The caller gets the line that is passed to `next`. */
  line?: MiddlewareStep<Line, Promise<void>>;
  /** Called just before each of the run's timers fires. */
  onTimer?(): void;
}

/** Runs `call` through `steps`, and then `last`. */
export function runMiddlewareChain<Call, Result>(
  steps: readonly (MiddlewareStep<Call, Result> | undefined)[],
  call: Call,
  last: (call: Call) => Result,
  from = 0,
): Result {
  if (from === steps.length) return last(call);
  const step = steps[from];
  return step
    ? step(call, (passed) => runMiddlewareChain(steps, passed, last, from + 1))
    : runMiddlewareChain(steps, call, last, from + 1);
}
