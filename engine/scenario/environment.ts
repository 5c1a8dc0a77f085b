import type { Model, Responder } from "../host/model.ts";
import type { Scope } from "../host/scope.ts";
import type { Failure } from "../scoring/failure.ts";
import { type Listener, Trace } from "../trace/trace.ts";
import type { Random } from "../world/random.ts";
import { createWorld, runWorld } from "../world/scheduler.ts";
import type { World } from "../world/world.ts";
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
  /** Opens every model of the run, whoever asks for it: the place to tape or perturb them. */
  openModel?(model: Model, scope: Scope): Responder;
  /** Called with each world before it starts: the place to give it a network. */
  furnish?(world: World, scope: Scope): void;
}

const DEFAULT_START_DATE = "2025-01-06T09:00:00Z";
const DEFAULT_IO_LIMIT_MS = 30_000;
const MAX_EVENTS = 1_000_000;
const MAX_VIRTUAL_MS = 366 * 24 * 3_600_000;

/** The scope of one run. It plays the conversation in one world, and then each check in another. */
export class RunEnvironment implements Scope {
  readonly trace: Trace;
  readonly trial: number;
  readonly failures: Failure[] = [];
  clock: World;
  readonly #options: EnvironmentOptions;
  readonly #responders = new Map<Model, Responder>();
  #aborted = false;

  constructor(scenario: Scenario, options: EnvironmentOptions) {
    const { seed, scenario: name, trial } = options.key;
    this.#options = options;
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
  }

  random(name: string): Random {
    return this.clock.random(name);
  }

  responder(model: Model): Responder {
    let responder = this.#responders.get(model);
    if (!responder) {
      responder = this.#options.openModel ? this.#options.openModel(model, this) : model.open(this);
      this.#responders.set(model, responder);
    }
    return responder;
  }

  abort(kind: "script" | "bench", message: string): void {
    this.#halt(kind, message);
  }

  /** Runs `work` in a world of its own, and says whether it got to its end. If not, `failures` says why. */
  async play(work: () => Promise<void>, waits: () => string[]): Promise<boolean> {
    if (this.clock.halt) {
      const { options, nowMs } = this.clock;
      this.clock = createWorld(options);
      this.clock.nowMs = nowMs;
      this.#aborted = false;
    }
    this.#options.furnish?.(this.clock, this);
    const halt = await runWorld(this.clock, work);
    if (halt.kind !== "done" && !this.#aborted) this.failures.push(diagnose(halt, this.trace.events, waits()));
    return halt.kind === "done" && !this.#aborted;
  }

  /** What the models' scripts had yet to say. */
  leftovers(): Failure[] {
    const messages = [...this.#responders.values()].flatMap((responder) => responder.leftovers?.() ?? []);
    return messages.map((message) => ({ kind: "script", message }));
  }

  #halt(kind: Failure["kind"], message: string): void {
    if (this.#aborted) return;
    this.#aborted = true;
    this.failures.push({ kind, message, seq: this.trace.events.length - 1 });
    this.clock.stop({ kind: "done" });
  }
}
