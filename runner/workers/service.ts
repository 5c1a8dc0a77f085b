/** What a worker does. Users' code is loaded and run only here, never in the process that holds the database. */

import { messageOf } from "../../engine/input/errors.ts";
import type { Perturbed } from "../../engine/scenario/perturbation.ts";
import { type PlannedCase, type RunRecord, recordOf } from "../../engine/store/record.ts";
import type { BatchOptions, SkippedFile } from "../../engine/store/store.ts";
import type { TraceEvent } from "../../engine/trace/events.ts";
import { type Coordinator, LIVE_RUNS_IN_FLIGHT } from "../../simulators/live/coordinator.ts";
import type { Budget, Exploration, SearchUpdate } from "../explore/explore.ts";
import { fingerprintOf } from "../load/fingerprint.ts";
import { loadSuite } from "../load/load-suite.ts";
import type { Settings } from "../run/execute.ts";
import { runJob } from "../run/perturbed.ts";
import { jobOf, type LoadedCase, planBatch, type SuiteEntry } from "../run/plan.ts";
import { lostRecord } from "./lost-record.ts";
import type { Remote } from "./rpc.ts";
import type { Slot } from "./schedule.ts";

/** All that a worker needs in order to plan the same batch as every other. */
export interface BatchSpec {
  options: BatchOptions;
  settings: Settings;
  /** For each entry of the plan, its file as the coordinator knows it, if that is on another machine. */
  files?: (string | null)[];
}

export interface LoadedBatch {
  plan: PlannedCase[];
  fingerprint: string | null;
  skipped: SkippedFile[];
}

export interface FinishedSlot {
  slot: Slot;
  record: RunRecord;
}

/** What a worker can ask of whoever started it. */
export interface Supervisor extends Coordinator {
  finished(runs: FinishedSlot[]): void;
  /** An event of a run that is being watched. */
  onEvent(event: TraceEvent): void;
  onSearchUpdate(update: SearchUpdate): void;
}

/** Runs in flight at once. They share turns of the event loop, and overlap while they wait for real work. */
const CONCURRENCY = 16;
/** Long runs go fewer at a time, or collecting their garbage would cost more than overlapping them gains. */
const TRACE_BYTES_IN_FLIGHT = 2_000_000;
/** Results that wait longer survive a garbage collection, which costs more than sending them. */
const REPORT_WITHIN_MS = 10;

export class Service {
  readonly #supervisor: Remote<Supervisor>;
  readonly #suite: readonly SuiteEntry[] | undefined;
  #spec: BatchSpec | undefined;
  #plan: LoadedCase[] = [];
  readonly #waiting: Slot[] = [];
  #running = 0;
  #lastTraceBytes = 0;
  #finished: FinishedSlot[] = [];
  #timer: NodeJS.Timeout | undefined;

  constructor(supervisor: Remote<Supervisor>, suite?: readonly SuiteEntry[]) {
    this.#suite = suite;
    this.#supervisor = supervisor;
  }

  async load(spec: BatchSpec): Promise<LoadedBatch> {
    const { options } = spec;
    this.#spec = spec;
    const { entries, skipped } = this.#suite ? { entries: this.#suite, skipped: [] } : await loadSuite(options.paths);
    this.#plan = planBatch(entries, options);
    const plan = this.#plan.map(({ row }) => row);
    const fingerprint = this.#suite ? null : fingerprintOf(plan, options.seed);
    for (const [entry, row] of plan.entries()) row.file = spec.files?.[entry] ?? row.file;
    return { plan, fingerprint, skipped };
  }

  /** Adds to the runs that are waiting. Their results go to `finished`. */
  enqueue(slots: Slot[]): void {
    for (const slot of slots) this.#waiting.push(slot);
    while (this.#running < this.#mostInFlight && this.#waiting.length > 0) void this.#work();
  }

  /** Sends each event as it happens, so that if this process dies it is known how far the run got. */
  async runWatched(slot: Slot, perturbed?: Perturbed): Promise<RunRecord> {
    return this.#run(slot, (event) => void this.#supervisor.onEvent(event), perturbed);
  }

  /** A scenario that is a perturbation already is not explored. */
  async explore(entry: number, budget: Budget): Promise<Exploration | undefined> {
    const { options, settings } = this.#spec as BatchSpec;
    const job = jobOf(this.#plan[entry] as LoadedCase, 1, options.seed);
    if (job.scenario.perturb || job.scenario.basedOn) return undefined;
    const { exploreScenario } = await import("../explore/explore.ts");
    return exploreScenario(job, budget, settings, (update) => void this.#supervisor.onSearchUpdate(update));
  }

  ping(): void {}

  get #mostInFlight(): number {
    if (this.#spec?.settings.tapes) return LIVE_RUNS_IN_FLIGHT;
    return Math.min(CONCURRENCY, 1 + Math.ceil(TRACE_BYTES_IN_FLIGHT / this.#lastTraceBytes));
  }

  async #work(): Promise<void> {
    this.#running++;
    while (this.#waiting.length > 0 && this.#running <= this.#mostInFlight) {
      const slot = this.#waiting.shift() as Slot;
      const record = await this.#run(slot);
      this.#lastTraceBytes = record.eventsJson.length;
      this.#finished.push({ slot, record });
      this.#timer ??= setTimeout(() => this.#report(), REPORT_WITHIN_MS);
    }
    if (--this.#running === 0) this.#report();
  }

  async #run([entry, trial]: Slot, onEvent?: (event: TraceEvent) => void, perturbed?: Perturbed): Promise<RunRecord> {
    const { options, settings } = this.#spec as BatchSpec;
    const job = jobOf(this.#plan[entry] as LoadedCase, trial, options.seed);
    // `offbook run` cannot record a test file's tapes, so a tape miss must not suggest it.
    const { file } = job;
    if (options.vitest) job.file = null;
    job.onEvent = onEvent;
    if (perturbed) job.scenario = { ...job.scenario, ...perturbed };
    try {
      return recordOf(await runJob(job, settings, this.#supervisor), file);
    } catch (error) {
      return lostRecord(job.key, file, `could not be completed: ${messageOf(error)}`);
    }
  }

  #report(): void {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    const runs = this.#finished;
    this.#finished = [];
    if (runs.length > 0) void this.#supervisor.finished(runs);
  }
}
