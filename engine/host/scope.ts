import type { FailureCode } from "../trace/failure.ts";
import type { Trace } from "../trace/trace.ts";
import { type Clock, sleep } from "../world/clock.ts";
import type { Random } from "../world/random.ts";
import type { Line } from "./line.ts";
import {
  type Middleware,
  type ModelInvocation,
  runMiddlewareChain,
  type SpeechOutcome,
  type SpeechService,
  type ToolInvocation,
} from "./middleware.ts";
import type { ModelMetadata, ModelRequest, ModelResponse, Responder, UnusedScriptSteps } from "./model.ts";
import { ScriptProgress } from "./script-progress.ts";

/** A model is an immutable value. What it must remember during one conversation lives in the `Responder` it opens. */
export interface Model extends ModelMetadata {
  open(scope: Scope): Responder;
}

/** The other end of the line. Like a model it is an immutable value, which any number of runs can use at once. */
export interface Caller {
  /** Holds one conversation. When it returns and the agents have settled, the caller hangs up. */
  call(line: Line, scope: Scope): Promise<void>;
}

/** One conversation's time, randomness, trace and middleware, as its agents, models, caller and checks get them. */
export abstract class Scope {
  abstract readonly clock: Clock;
  abstract readonly trace: Trace;
  /** Counts from 1. */
  trial = 1;
  /** The folder of the scenario's file, from the working directory. */
  scenarioFolder = ".";
  /** Shown with the agents' error, such as their server's output. It is kept out of the trace, since it varies. */
  errorDetails: string | undefined;
  middleware: readonly Middleware[] = [];
  /** By call id, what a broken tool threw. It is kept out of the trace, since its stack holds this machine's paths. */
  readonly toolBugs = new Map<number, unknown>();
  readonly scriptProgress = new ScriptProgress();
  /** By the name of each stand-in, how many calls it has caught. */
  readonly standInCalls = new Map<string, number>();
  /** By each agent or tool that may have been at work though the trace does not show its name, a sentence on why. */
  readonly unobservedNames = { agent: new Map<string, string>(), tool: new Map<string, string>() };
  /** Each describes those of its faults that were due and have not struck. */
  readonly missedFaults: (() => string[])[] = [];
  readonly #responders = new Map<ModelMetadata, Responder>();

  /** A stream of its own for each name. */
  abstract random(name: string): Random;

  /** Ends the conversation at once with that failure, past any `catch` in the agents. It never resolves. */
  abstract abort(code: FailureCode, message: string): Promise<never>;

  /** Waits as long as work may go on after the conversation is over. */
  waitGracePeriod(limitMs: number): Promise<void> {
    return sleep(this.clock, limitMs);
  }

  /** The one responder of `model` in this conversation, without the middleware. */
  open(model: Model): Responder {
    const responder = this.#responders.get(model) ?? model.open(this);
    this.#responders.set(model, responder);
    return responder;
  }

  callModel(model: Model, request: ModelRequest, by: ModelInvocation["by"]): Promise<ModelResponse> {
    const responder = this.open(model);
    const steps = this.middleware.map((each) => each.model);
    return runMiddlewareChain(steps, { model, request, by }, (call) => responder.respond(call.request));
  }

  /** For a model that wraps `model`. Its requests go through the middleware, so a live one still gets its tape. */
  responder(model: Model): Responder {
    this.open(model);
    return { respond: (request) => this.callModel(model, request, "model") };
  }

  callTool(call: ToolInvocation, tool: () => unknown): unknown {
    const steps = this.middleware.map((each) => each.tool);
    return runMiddlewareChain(steps, call, tool);
  }

  speechOutcome(service: SpeechService): SpeechOutcome {
    const steps = this.middleware.map((each) => each.speech);
    return runMiddlewareChain(steps, service, () => ({ lateMs: 0 }));
  }

  leftovers(): UnusedScriptSteps[] {
    return [...this.#responders.values()].flatMap((responder) => responder.leftovers?.() ?? []);
  }
}
