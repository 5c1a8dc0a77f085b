/**
 * Spreads runs over workers. When a worker dies, any of the runs that it held may be to blame, so each is tried again
 * alone, and only one that kills a worker by itself becomes an error.
 */
import { availableParallelism } from "node:os";
import { InputError } from "../../engine/input/errors.ts";
import type { Perturbed } from "../../engine/scenario/perturbation.ts";
import type { PlannedCase, RunRecord } from "../../engine/store/record.ts";
import type { TraceEvent } from "../../engine/trace/events.ts";
import { LIVE_RUNS_IN_FLIGHT } from "../../simulators/live/coordinator.ts";
import { lostRecord } from "./lost-record.ts";
import type { Slot, Slots } from "./schedule.ts";
import type { BatchSpec, Finished, Loaded } from "./service.ts";
import { startWorker, type Worker, WorkerLost, type WorkerOptions } from "./worker.ts";

export interface PoolOptions extends WorkerOptions {
  /** By default one, and more once the batch is seen to gain from them. */
  workers?: number;
}

/** A worker holds this many runs, or several reports' worth if it is quick, so that it never waits for more. */
const LEAST_HELD = 32;
const REPORTS_HELD = 16;
/** A scenario whose first trials all hit the time limit would otherwise take that long for every one. */
const MOST_TIMEOUTS = 3;
/** A new worker pays for itself if the work left takes this many times as long as its start. */
const GROWTH_FACTOR = 4;

/** Whatever does the runs: workers on this machine, or a queue. */
export interface Executor {
  /** `report` says how many of the runs were new: a queue delivers some twice when a worker dies. */
  run(slots: Slots, report: (runs: Finished[]) => number): Promise<void>;
}

type Report = (runs: Finished[]) => void;

export class Pool implements Executor {
  readonly loaded: Loaded;
  readonly #spec: BatchSpec;
  readonly #options: PoolOptions;
  readonly #startupMs: number;
  readonly #idle: Worker[];
  readonly #all = new Set<Worker>();
  /** For each entry of the plan, how often it has timed out. */
  readonly #timeouts = new Map<number, number>();
  /** The entries of which some trial has finished. */
  readonly #finishedOnce = new Set<number>();
  #closed = false;

  private constructor(spec: BatchSpec, options: PoolOptions, first: Started, startupMs: number) {
    this.#spec = spec;
    this.#options = options;
    this.loaded = first.loaded;
    this.#idle = [first.worker];
    this.#all.add(first.worker);
    this.#startupMs = startupMs;
  }

  /** Starts the first worker, which loads the suite and plans the batch. */
  static async open(spec: BatchSpec, options: PoolOptions): Promise<Pool> {
    const startMs = performance.now();
    return new Pool(spec, options, await startLoaded(spec, options), performance.now() - startMs);
  }

  /** Resolves when every slot has been reported, exactly once. */
  run(slots: Slots, report: Report): Promise<void> {
    const { workers, inProcess } = this.#options;
    const total = slots.remaining;
    const most = inProcess ? 1 : Math.min(total, workers ?? availableParallelism());
    const share = Math.ceil(total / most);
    const startMs = performance.now();
    let [lanes, done] = [0, 0];
    return new Promise((resolve, reject) => {
      const addLane = (): void => {
        lanes++;
        this.#lane(slots, workers === undefined ? total : share, progress).catch(reject);
      };
      const progress: Report = (runs) => {
        done += runs.length;
        report(runs);
        const elapsedMs = performance.now() - startMs;
        const leftMs = (slots.remaining * elapsedMs) / done;
        if (done === total) resolve();
        else if (elapsedMs > this.#startupMs && leftMs > GROWTH_FACTOR * this.#startupMs)
          while (lanes < most) addLane();
      };
      if (total === 0) resolve();
      while (lanes < Math.min(most, workers ?? Math.max(1, this.#idle.length))) addLane();
    });
  }

  /** Lends a loaded worker for other work. One that is lost is replaced for the next borrower. */
  async borrow<T>(use: (worker: Worker) => Promise<T>): Promise<T> {
    const worker = this.#idle.pop() ?? (await this.#start());
    try {
      const value = await worker.watch(use(worker));
      this.#idle.push(worker);
      return value;
    } catch (error) {
      this.#all.delete(worker);
      worker.end();
      throw error;
    }
  }

  /** Runs one slot alone. If that loses the worker, the record is an error that says how far the run got. */
  async runAlone(slot: Slot, perturbed?: Perturbed): Promise<RunRecord> {
    const [entry, trial] = slot;
    const row = this.loaded.plan[entry] as PlannedCase;
    const key = { ...row, trial, seed: this.#spec.options.seed };
    if (this.#alwaysTimesOut(entry))
      return lostRecord(
        key,
        row.file,
        `was not started: ${MOST_TIMEOUTS} trials hit the time limit, and none finished`,
      );
    const events: TraceEvent[] = [];
    try {
      const record = await this.borrow((worker) => {
        worker.supervisor.onEvent = (event) => events.push(event);
        return worker.service.runWatched(slot, perturbed);
      });
      this.#finishedOnce.add(entry);
      return record;
    } catch (error) {
      if (!(error instanceof WorkerLost)) throw error;
      if (error.timedOut) this.#timeouts.set(entry, (this.#timeouts.get(entry) ?? 0) + 1);
      return lostRecord(key, row.file, error.message, events);
    }
  }

  [Symbol.dispose](): void {
    this.#closed = true;
    for (const worker of this.#all) worker.end();
  }

  #alwaysTimesOut(entry: number): boolean {
    return !this.#finishedOnce.has(entry) && (this.#timeouts.get(entry) ?? 0) >= MOST_TIMEOUTS;
  }

  async #start(): Promise<Worker> {
    const { worker, loaded } = await startLoaded(this.#spec, this.#options);
    this.#all.add(worker);
    if (this.#closed) worker.end();
    if (loaded.fingerprint === this.loaded.fingerprint) return worker;
    throw new InputError("The scenarios, or the code that they import, changed while the batch was running.");
  }

  async #lane(slots: Slots, mostHeld: number, report: Report): Promise<void> {
    while (slots.remaining > 0 && !this.#closed) {
      const held = new Map<string, Slot>();
      try {
        await this.borrow((worker) => this.#stream(worker, slots, held, mostHeld, report));
      } catch (error) {
        if (!(error instanceof WorkerLost)) throw error;
      }
      for (const slot of held.values()) {
        const record = this.#closed ? undefined : await this.runAlone(slot);
        if (record && !this.#closed) report([{ slot, record }]);
      }
    }
  }

  /** Keeps a worker supplied until no slot is left. Those that it could not finish stay in `held`. */
  #stream(worker: Worker, slots: Slots, held: Map<string, Slot>, mostHeld: number, report: Report): Promise<void> {
    const leastHeld = this.#spec.settings.tapes ? LIVE_RUNS_IN_FLIGHT : LEAST_HELD;
    return new Promise((resolve, reject) => {
      let sent = 0;
      const supply = (wanted: number): void => {
        const taken = slots.take(Math.min(wanted, mostHeld) - sent);
        for (const slot of taken) held.set(`${slot}`, slot);
        const runnable = taken.filter(([entry]) => !this.#alwaysTimesOut(entry));
        sent += runnable.length;
        if (runnable.length > 0) void worker.service.enqueue(runnable);
        if (sent === 0) resolve();
      };
      worker.supervisor.finished = (runs) => {
        sent -= runs.length;
        for (const { slot } of runs) {
          held.delete(`${slot}`);
          this.#finishedOnce.add(slot[0]);
        }
        supply(Math.max(leastHeld, REPORTS_HELD * runs.length));
        try {
          report(runs);
        } catch (error) {
          reject(error);
        }
      };
      supply(leastHeld);
    });
  }
}

interface Started {
  worker: Worker;
  loaded: Loaded;
}

async function startLoaded(spec: BatchSpec, options: WorkerOptions): Promise<Started> {
  const worker = await startWorker(options, spec.settings.tapes !== undefined);
  try {
    return { worker, loaded: await worker.watch(worker.service.load(spec), { loading: true }) };
  } catch (error) {
    worker.end();
    throw error instanceof WorkerLost ? new InputError(`Loading the scenarios ${error.message}.`) : error;
  }
}
