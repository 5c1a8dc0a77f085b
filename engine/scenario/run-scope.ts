import type { Middleware } from "../host/middleware.ts";
import { Scope } from "../host/scope.ts";
import { standInMiddleware } from "../host/stand-in.ts";
import type { GradingScope, Score } from "../scoring/grade.ts";
import type { Usage } from "../trace/events.ts";
import { createBenchError, createFailure, type Failure, type FailureCode } from "../trace/failure.ts";
import { Trace, type TraceEventListener } from "../trace/trace.ts";
import type { Random } from "../world/random.ts";
import { createSuccessorWorld, createWorld, drainWorld, runSetupInWorld, runWorld } from "../world/scheduler.ts";
import type { World } from "../world/world.ts";
import { diagnoseCrash, diagnoseHalt } from "./diagnosis.ts";
import { scenarioIdOf } from "./lineage.ts";
import { misspeltStandInGuard } from "./names.ts";
import type { Observations } from "./observations.ts";
import type { Scenario } from "./scenario.ts";
import type { StallDetector } from "./stall.ts";

/** All that a run depends on, beside the code and its tapes. */
export interface RunKey {
  scenario: string;
  variant: string;
  /** Counts from 1. */
  trial: number;
  seed: number;
}

export interface RunScopeOptions {
  key: RunKey;
  /** How long, in real time, one piece of real I/O may take. */
  ioLimitMs?: number;
  onEvent?: TraceEventListener;
}

const DEFAULT_START_DATE = "2025-01-06T09:00:00Z";
const DEFAULT_IO_LIMIT_MS = 30_000;
const LEFT_RUNNING_NOTE = "It came from work that was left running.";
const MAX_EVENTS = 1_000_000;
const MAX_VIRTUAL_MS = 366 * 24 * 3_600_000;

/** The scope of one run. The conversation runs in one world, and then each check in another. */
export class RunScope extends Scope implements GradingScope {
  readonly trace: Trace;
  readonly scores = new Map<string, Score>();
  readonly judgeUsage: Usage[] = [];
  readonly observed: Observations = {};
  clock: World;
  /** The agents' state, once the conversation has begun. */
  state: unknown;
  stalls: StallDetector | undefined;
  readonly #conversationWorld: World;
  #aborted: Failure | undefined;

  constructor(scenario: Scenario, options: RunScopeOptions) {
    super();
    const { seed, trial } = options.key;
    this.trial = trial;
    // The variant is no part of the key, so that variants meet the same callers and the same latencies.
    this.clock = createWorld({
      key: `${seed}\0${scenarioIdOf(scenario)}\0${trial}`,
      epochMs: Date.parse(scenario.startDate ?? DEFAULT_START_DATE),
      ioLimitMs: options.ioLimitMs ?? DEFAULT_IO_LIMIT_MS,
    });
    this.#conversationWorld = this.clock;
    this.trace = new Trace(() => this.clock.nowMs);
    if (options.onEvent) this.trace.subscribe(options.onEvent);
    this.trace.subscribe(({ atMs }) => {
      this.clock.progress();
      if (this.trace.events.length > MAX_EVENTS)
        void this.abort("stuck.limit", `The run went on for over ${MAX_EVENTS} events.`);
      else if (atMs > MAX_VIRTUAL_MS)
        void this.abort("stuck.limit", "The run went on for over a year of virtual time.");
    });
  }

  /** Loads users' modules in the conversation's world, so that their timers and sockets are this run's. */
  async load<T>(work: () => Promise<T>): Promise<T> {
    let loaded: T | undefined;
    const halt = await runSetupInWorld(this.clock, async () => {
      loaded = await work();
    });
    const stopped = this.#aborted ?? (halt.kind === "done" ? undefined : diagnoseHalt(halt, [], []));
    if (stopped) throw createBenchError(stopped.kind === "bench" ? stopped.code : "bench.reload", stopped.message);
    return loaded as T;
  }

  /** Puts `middleware`, and then the scenario's stand-ins, between the agents and the outside. */
  install(scenario: Scenario, middleware: readonly Middleware[]): void {
    this.middleware = [
      ...middleware,
      ...(scenario.tools ? [misspeltStandInGuard(scenario, this), ...standInMiddleware(scenario.tools, this)] : []),
    ];
  }

  random(name: string): Random {
    return this.clock.random(name);
  }

  abort(code: FailureCode, message: string): Promise<never> {
    this.#aborted ??= createFailure(code, { message, seq: this.trace.events.length - 1 });
    this.clock.stop({ kind: "done" });
    return new Promise(() => {});
  }

  /** Runs the conversation, and returns why it stopped early, if it did. What it leaves running waits for `drain`. */
  async runConversation(work: () => Promise<void>, waits: () => string[]): Promise<Failure | undefined> {
    const stopped = await this.#run(work, waits);
    this.trace.closed = true;
    return stopped;
  }

  async runInWorld(work: () => Promise<void>, waits: () => string[]): Promise<Failure | undefined> {
    const before = this.clock;
    this.clock = createSuccessorWorld(before);
    const stopped = await this.#run(work, waits);
    const late = await this.#drainClock();
    // A check between two steps of `start()` takes none of the conversation's time.
    if (!this.trace.closed) this.clock = before;
    return stopped ?? late;
  }

  async drain(): Promise<Failure | undefined> {
    this.clock = this.#conversationWorld;
    const failure = await this.#drainClock();
    if (failure) this.observed.drainFailure = failure;
    return failure;
  }

  async #run(work: () => Promise<void>, waits: () => string[]): Promise<Failure | undefined> {
    this.clock.onStep = () => {
      for (const each of this.middleware) each.onTimer?.();
    };
    const halt = await runWorld(this.clock, work);
    return this.#takeAbort() ?? (halt.kind === "done" ? undefined : diagnoseHalt(halt, this.trace.events, waits()));
  }

  #takeAbort(): Failure | undefined {
    const aborted = this.#aborted;
    this.#aborted = undefined;
    return aborted;
  }

  async #drainClock(): Promise<Failure | undefined> {
    if (!this.clock.hasReturned) return undefined;
    const halt = await drainWorld(this.clock);
    const aborted = this.#takeAbort();
    if (halt.kind === "crashed") return diagnoseCrash(halt, this.trace.events, LEFT_RUNNING_NOTE);
    // A side effect that is not repeated here has cut nothing of the conversation short.
    if (!aborted || aborted.code === "bench.side-effect") return undefined;
    return { ...aborted, message: `${aborted.message}\n${LEFT_RUNNING_NOTE}` };
  }
}
