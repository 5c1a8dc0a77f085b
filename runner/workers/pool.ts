/**
 * Spreads runs over workers. When a worker dies, any of the runs that it held may be to blame, so each is tried again
 * alone, and only one that kills a worker by itself becomes an error. So does one that had a side effect, which is not tried again.
 * A run whose modules cannot be evaluated a second time is given a new process.
 */
import { availableParallelism } from "node:os";
import { InputError } from "../../engine/input/errors.ts";
import type { PlannedCase, RunRecord } from "../../engine/store/record.ts";
import type { TraceEvent } from "../../engine/trace/events.ts";
import { caseKey } from "../../reports/statistics/tally.ts";
import { MAX_LIVE_RUNS_PER_WORKER } from "../../simulators/live/coordinator.ts";
import { lostWorkerRunRecord, notRetriedMessage } from "./lost-record.ts";
import type { BatchLocation, RunSlot, RunSlotQueue, SlotResult } from "./schedule.ts";
import type { BatchSpec, LoadedBatch, SingleRunOptions } from "./service.ts";
import { startWorker, type Worker, WorkerLost, type WorkerOptions } from "./worker.ts";

export interface PoolOptions extends WorkerOptions {
  /** By default one, and more once the batch is seen to gain from them. */
  workers?: number;
  /** A run's first side effect waits for this. If it rejects, the worker is ended. */
  beforeSideEffect?(slot: RunSlot, target: string): Promise<void>;
}

/** A worker is sent this many runs ahead, or several reports' worth if it is quick, so that it never waits. */
const MIN_RUNS_SENT_AHEAD = 32;
const RUNS_SENT_AHEAD_PER_FINISHED = 3;
/** The command keeps up with a smaller batch, whose workers then need not load SQLite. */
const MIN_RUNS_FOR_WORKER_DB_WRITES = 2000;
/** A scenario whose first trials all hit the time limit would otherwise take that long for every one. */
const MAX_TIMEOUTS_PER_CASE = 3;
/** A new worker pays for itself if the work left takes this many times as long as its start. */
const MIN_WORK_TO_STARTUP_RATIO = 4;

/** Whatever does the runs: workers on this machine, or a queue. */
export interface RunExecutor {
  /** `report` says how many of the runs were new: a queue delivers some twice when a worker dies. */
  run(slots: RunSlotQueue, report: (runs: SlotResult[]) => number, location?: BatchLocation): Promise<void>;
}

type FinishedRunsListener = (runs: SlotResult[]) => void;

export class WorkerPool implements RunExecutor {
  readonly loaded: LoadedBatch;
  readonly #spec: BatchSpec;
  readonly #options: PoolOptions;
  readonly #startupMs: number;
  readonly #idle: Worker[];
  readonly #all = new Set<Worker>();
  /** For each entry of the plan, how often it has timed out. */
  readonly #timeouts = new Map<number, number>();
  /** The entries of which some trial has finished. */
  readonly #finishedOnce = new Set<number>();
  /** For each unfinished slot that has had a side effect, its target. */
  readonly #sideEffects = new Map<string, string>();
  /** Set if workers may store their own runs. */
  #location: BatchLocation | undefined;
  #closed = false;

  private constructor(spec: BatchSpec, options: PoolOptions, first: StartedWorker, startupMs: number) {
    this.#spec = spec;
    this.#options = options;
    this.loaded = first.loaded;
    this.#idle = [first.worker];
    this.#all.add(first.worker);
    this.#startupMs = startupMs;
  }

  /** Starts the first worker, which loads the suite and plans the batch. */
  static async open(spec: BatchSpec, options: PoolOptions): Promise<WorkerPool> {
    const startMs = performance.now();
    return new WorkerPool(spec, options, await startWorkerAndLoadSuite(spec, options), performance.now() - startMs);
  }

  /** Resolves when every slot has been reported, exactly once. */
  run(slots: RunSlotQueue, report: FinishedRunsListener, location?: BatchLocation): Promise<void> {
    const { workers, inProcess } = this.#options;
    const total = slots.remaining;
    this.#location = total >= MIN_RUNS_FOR_WORKER_DB_WRITES && !inProcess ? location : undefined;
    const most = inProcess ? 1 : Math.min(total, workers ?? availableParallelism());
    const share = Math.ceil(total / most);
    const startMs = performance.now();
    let [started, done] = [0, 0];
    return new Promise((resolve, reject) => {
      const addWorker = (): void => {
        started++;
        this.#workerLoop(slots, workers === undefined ? total : share, progress).catch(reject);
      };
      const progress: FinishedRunsListener = (runs) => {
        done += runs.length;
        report(runs);
        const elapsedMs = performance.now() - startMs;
        const leftMs = (slots.remaining * elapsedMs) / done;
        // A refusal that came just before the last result is still on its way to `reject`.
        if (done === total) setImmediate(resolve);
        else if (elapsedMs > this.#startupMs && leftMs > MIN_WORK_TO_STARTUP_RATIO * this.#startupMs)
          while (started < most) addWorker();
      };
      if (total === 0) resolve();
      while (started < Math.min(most, workers ?? Math.max(1, this.#idle.length))) addWorker();
    });
  }

  /** Calls `use` with a loaded worker, which is new and is then ended if `singleUse`. One that is lost is replaced on the next call. */
  async withWorker<T>(use: (worker: Worker) => Promise<T>, singleUse = false): Promise<T> {
    const worker = (singleUse ? undefined : this.#idle.pop()) ?? (await this.#start());
    let isReusable = false;
    worker.supervisor.onSideEffect = (slot, target) => {
      if (this.#spec.settings.repeatSideEffects) return;
      this.#sideEffects.set(`${slot}`, target);
      return this.#options.beforeSideEffect?.(slot, target);
    };
    try {
      const value = await worker.watch(use(worker));
      isReusable = !singleUse;
      return value;
    } finally {
      if (isReusable) this.#idle.push(worker);
      else if (this.#all.delete(worker)) void worker.end();
    }
  }

  /** Runs one slot alone. If that loses the worker, the record is an error that says how far the run got. */
  async runAlone(slot: RunSlot, options: SingleRunOptions = {}): Promise<RunRecord> {
    const [entry] = slot;
    if (this.#alwaysTimesOut(entry))
      return this.lostRecordOf(
        slot,
        `was not started: ${MAX_TIMEOUTS_PER_CASE} trials hit the time limit, and none finished`,
      );
    const events: TraceEvent[] = [];
    try {
      const record = await this.withWorker((worker) => {
        worker.supervisor.onEvent = (event) => events.push(event);
        return worker.service.runWatched(slot, options);
      }, options.isOnlyRun);
      if (!options.isOnlyRun && this.#needsNewProcess(record))
        return await this.runAlone(slot, { ...options, isOnlyRun: true });
      this.#finishedOnce.add(entry);
      return record;
    } catch (error) {
      if (!(error instanceof WorkerLost)) throw error;
      this.#countTimeout(entry, error);
      return this.lostRecordOf(slot, error.message, events);
    } finally {
      this.#sideEffects.delete(`${slot}`);
    }
  }

  lostRecordOf([entry, trial]: RunSlot, problem: string, events?: TraceEvent[]): RunRecord {
    const row = this.loaded.plan[entry] as PlannedCase;
    const { options } = this.#spec;
    const { seed } = options.selection?.failed?.find((failure) => caseKey(failure) === caseKey(row)) ?? options;
    return lostWorkerRunRecord({ ...row, trial, seed }, row.file, problem, events);
  }

  /** Ends the workers, and resolves when they have exited. */
  async close(): Promise<void> {
    this.#closed = true;
    await Promise.all(Array.from(this.#all, (worker) => worker.end()));
  }

  [Symbol.dispose](): void {
    void this.close();
  }

  #needsNewProcess({ summary }: RunRecord): boolean {
    return summary.failures[0]?.code === "bench.reload" && !this.#options.inProcess;
  }

  #countTimeout(entry: number, loss: WorkerLost): void {
    if (loss.timedOut) this.#timeouts.set(entry, (this.#timeouts.get(entry) ?? 0) + 1);
  }

  #alwaysTimesOut(entry: number): boolean {
    return !this.#finishedOnce.has(entry) && (this.#timeouts.get(entry) ?? 0) >= MAX_TIMEOUTS_PER_CASE;
  }

  async #start(): Promise<Worker> {
    const { worker, loaded } = await startWorkerAndLoadSuite(this.#spec, this.#options);
    this.#all.add(worker);
    if (this.#closed) void worker.end();
    if (loaded.fingerprint === this.loaded.fingerprint) return worker;
    throw new InputError("The scenarios, or the code that they import, changed while the batch was running.");
  }

  async #workerLoop(slots: RunSlotQueue, mostAssigned: number, report: FinishedRunsListener): Promise<void> {
    while (slots.remaining > 0 && !this.#closed) {
      const assigned = new Map<string, RunSlot>();
      try {
        await this.withWorker((worker) => this.#stream(worker, slots, assigned, mostAssigned, report));
      } catch (error) {
        if (!(error instanceof WorkerLost)) throw error;
        for (const [key, slot] of this.#closed ? [] : assigned) {
          const target = this.#sideEffects.get(key);
          if (target === undefined) continue;
          assigned.delete(key);
          this.#countTimeout(slot[0], error);
          report([{ slot, record: this.lostRecordOf(slot, notRetriedMessage(target, error.message)) }]);
        }
      }
      for (const slot of assigned.values()) {
        const record = this.#closed ? undefined : await this.runAlone(slot);
        if (record && !this.#closed) report([{ slot, record }]);
      }
    }
  }

  /** Sends slots to a worker until none is left. Those that it could not finish stay in `assigned`. */
  #stream(
    worker: Worker,
    slots: RunSlotQueue,
    assigned: Map<string, RunSlot>,
    mostAssigned: number,
    report: FinishedRunsListener,
  ): Promise<void> {
    const leastAssigned = this.#spec.settings.tapes ? MAX_LIVE_RUNS_PER_WORKER : MIN_RUNS_SENT_AHEAD;
    if (this.#location) worker.service.storeRunsIn(this.#location).catch(() => {});
    return new Promise((resolve, reject) => {
      let sent = 0;
      const assign = (wanted: number): void => {
        const taken = slots.take(Math.min(wanted, mostAssigned) - sent);
        for (const slot of taken) assigned.set(`${slot}`, slot);
        const runnable = taken.filter(([entry]) => !this.#alwaysTimesOut(entry));
        sent += runnable.length;
        if (runnable.length > 0) void worker.service.enqueue(runnable);
        if (sent === 0) resolve();
      };
      worker.supervisor.finished = (runs) => {
        sent -= runs.length;
        for (const { slot } of runs) this.#sideEffects.delete(`${slot}`);
        const completed = runs.filter(({ record }) => !this.#needsNewProcess(record));
        for (const { slot } of completed) {
          assigned.delete(`${slot}`);
          this.#finishedOnce.add(slot[0]);
        }
        assign(Math.max(leastAssigned, RUNS_SENT_AHEAD_PER_FINISHED * runs.length));
        try {
          if (completed.length > 0) report(completed);
        } catch (error) {
          reject(error);
        }
      };
      assign(leastAssigned);
    });
  }
}

interface StartedWorker {
  worker: Worker;
  loaded: LoadedBatch;
}

async function startWorkerAndLoadSuite(spec: BatchSpec, options: WorkerOptions): Promise<StartedWorker> {
  const worker = await startWorker(options, spec.settings.tapes !== undefined);
  try {
    return { worker, loaded: await worker.watch(worker.service.load(spec), { loading: true }) };
  } catch (error) {
    void worker.end();
    throw error instanceof WorkerLost ? new InputError(`Loading the scenarios ${error.message}.`) : error;
  }
}
