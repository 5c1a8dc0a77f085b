import type { Middleware } from "../host/middleware.ts";
import { Scope } from "../host/scope.ts";
import { standInMiddleware } from "../host/stand-in.ts";
import type { Failure } from "../scoring/failure.ts";
import { type Listener, Trace } from "../trace/trace.ts";
import type { Random } from "../world/random.ts";
import { createWorld, runWorld } from "../world/scheduler.ts";
import type { World, WorldNetwork } from "../world/world.ts";
import { diagnose } from "./diagnosis.ts";
import type { Scenario } from "./scenario.ts";

/** All that a run depends on, beside the code and its tapes. */
export interface RunKey {
  scenario: string;
  variant: string;
  /** Counts from 1. */
  trial: number;
  seed: number;
}

export interface EnvironmentOptions {
  key: RunKey;
  /** How long, in real time, one piece of real I/O may take. */
  ioLimitMs?: number;
  onEvent?: Listener;
  middleware(scope: Scope): Middleware[];
  /** What the run's HTTP requests meet. */
  network(scope: Scope): WorldNetwork;
}

const DEFAULT_START_DATE = "2025-01-06T09:00:00Z";
const DEFAULT_IO_LIMIT_MS = 30_000;
const MAX_EVENTS = 1_000_000;
const MAX_VIRTUAL_MS = 366 * 24 * 3_600_000;

/** The scope of one run. It plays the conversation in one world, and then each check in another. */
export class RunEnvironment extends Scope {
  readonly trace: Trace;
  readonly failures: Failure[] = [];
  clock: World;
  readonly #network: WorldNetwork;
  #aborted = false;

  constructor(scenario: Scenario, options: EnvironmentOptions) {
    super();
    const { seed, scenario: name, trial } = options.key;
    this.trial = trial;
    // The variant is no part of the key, so that variants meet the same callers and the same latencies.
    this.clock = createWorld({
      key: `${seed}\0${name}\0${trial}`,
      epochMs: Date.parse(scenario.startDate ?? DEFAULT_START_DATE),
      ioLimitMs: options.ioLimitMs ?? DEFAULT_IO_LIMIT_MS,
    });
    this.trace = new Trace(() => this.clock.nowMs);
    if (options.onEvent) this.trace.subscribe(options.onEvent);
    this.trace.subscribe(({ atMs }) => {
      this.clock.progress();
      if (this.trace.events.length > MAX_EVENTS) this.#halt("stuck", `The run went on for over ${MAX_EVENTS} events.`);
      else if (atMs > MAX_VIRTUAL_MS) this.#halt("stuck", "The run went on for over a year of virtual time.");
    });
    this.middleware = [...options.middleware(this), ...(scenario.tools ? standInMiddleware(scenario.tools, this) : [])];
    this.#network = options.network(this);
  }

  random(name: string): Random {
    return this.clock.random(name);
  }

  abort(kind: "script" | "bench", message: string): Promise<never> {
    this.#halt(kind, message);
    return new Promise(() => {});
  }

  /** Runs `work` in a world of its own, and says whether it got to its end. If not, `failures` says why. */
  async play(work: () => Promise<void>, waits: () => string[]): Promise<boolean> {
    if (this.clock.halt) {
      const { options, nowMs } = this.clock;
      this.clock = createWorld(options);
      this.clock.nowMs = nowMs;
      this.#aborted = false;
    }
    this.clock.network = this.#network;
    this.clock.onStep = () => {
      for (const each of this.middleware) each.onTimer?.();
    };
    const halt = await runWorld(this.clock, work);
    if (halt.kind !== "done" && !this.#aborted) this.failures.push(diagnose(halt, this.trace.events, waits()));
    return halt.kind === "done" && !this.#aborted;
  }

  #halt(kind: Failure["kind"], message: string): void {
    if (this.#aborted) return;
    this.#aborted = true;
    this.failures.push({ kind, message, seq: this.trace.events.length - 1 });
    this.clock.stop({ kind: "done" });
  }
}
