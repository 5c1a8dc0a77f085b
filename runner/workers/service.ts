/** What a worker does. Users' code is loaded and run only here, never in the process that holds the database. */

import { messageOf } from "../../engine/input/errors.ts";
import { currentSecrets } from "../../engine/input/secrets.ts";
import type { Perturbed } from "../../engine/scenario/perturbation.ts";
import type { Scenario } from "../../engine/scenario/scenario.ts";
import { type PlannedCase, type RunRecord, recordOf } from "../../engine/store/record.ts";
import type { BatchOptions, SkippedFile } from "../../engine/store/store.ts";
import type { TraceEvent } from "../../engine/trace/events.ts";
import { inNoRun } from "../../engine/world/world.ts";
import { guardedLoad } from "../../simulators/http/guarded-load.ts";
import { type Coordinator, LIVE_RUNS_IN_FLIGHT } from "../../simulators/live/coordinator.ts";
import type { Budget, Exploration, SearchUpdate } from "../explore/explore.ts";
import { fingerprintOf } from "../load/fingerprint.ts";
import { loadSuite } from "../load/load-suite.ts";
import { largeData } from "../load/modules/file-modules.ts";
import { readConfigHosts } from "../run/config.ts";
import { type Job, runsConcurrently, type Settings } from "../run/execute.ts";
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

interface UnreportedSlot extends FinishedSlot {
  /** `largeData.changeCount` when the run began. Unset if the run cannot be done again. */
  changeCount: number | undefined;
}

export interface WatchedRunOptions {
  perturbed?: Perturbed;
  stopsAtSideEffect?: boolean;
  /** The process is new and does no other run, so the run can use the modules as they were first loaded. */
  isOnlyRun?: boolean;
}

type SlotJob = Job & { hadSideEffect?: boolean };

/** What a worker can ask of whoever started it. */
export interface Supervisor extends Coordinator {
  finished(runs: FinishedSlot[]): void;
  /** An event of a run that is being watched. */
  onEvent(event: TraceEvent): void;
  onSearchUpdate(update: SearchUpdate): void;
  /** A run is about to have its first side effect. A worker process blocks until this is done. */
  onSideEffect(slot: Slot, target: string): void | Promise<void>;
  /** Code that belongs to no run was refused a host. */
  onRefusal(message: string): void;
}

/** Runs in flight at once against an agent in another process. */
const REMOTE_RUNS_IN_FLIGHT = 16;
/** Results wait for the modules' large data to be compared, and this many times as long goes on runs as on that. */
const RUN_TIME_PER_LARGE_DATA_CHECK = 20;
/** Results that wait longer survive a garbage collection, which costs more than sending them. */
const REPORT_WITHIN_MS = 10;

export class Service {
  readonly #supervisor: Remote<Supervisor>;
  readonly #suite: readonly SuiteEntry[] | undefined;
  #spec: BatchSpec | undefined;
  #plan: LoadedCase[] = [];
  #configHosts: readonly string[] = [];
  readonly #waiting: Slot[] = [];
  /** Set by `explore`. A run may leave its side effect to a package's timer, so code that belongs to no run is stopped too. */
  #stopsSideEffects = false;
  #running = 0;
  #finished: UnreportedSlot[] = [];
  #timer: NodeJS.Timeout | undefined;

  constructor(supervisor: Remote<Supervisor>, suite?: readonly SuiteEntry[]) {
    this.#suite = suite;
    this.#supervisor = supervisor;
  }

  async load(spec: BatchSpec): Promise<LoadedBatch> {
    const { options } = spec;
    this.#spec = spec;
    this.#configHosts = readConfigHosts();
    const { entries, skipped } = this.#suite
      ? { entries: this.#suite, skipped: [] }
      : await guardedLoad({
          configHosts: this.#configHosts,
          load: () => loadSuite(options.paths),
          hostsOf: (suite) => suite.entries.flatMap(({ scenario }) => allowHostsOfEveryVariant(scenario)),
          holdsAllowedHosts: () => this.#stopsSideEffects,
          onRefusal: (message) => void this.#supervisor.onRefusal(message),
        });
    this.#plan = planBatch(entries, options);
    const plan = this.#plan.map(({ row }) => row);
    const fingerprint = this.#suite ? null : fingerprintOf(plan, options.seed);
    for (const [entry, row] of plan.entries()) row.file = spec.files?.[entry] ?? row.file;
    return { plan, fingerprint, skipped };
  }

  /** Adds to the runs that are waiting. Their results go to `finished`. */
  enqueue(slots: Slot[]): void {
    for (const slot of slots) this.#waiting.push(slot);
    this.#startWork();
  }

  /** Sends each event as it happens, so that if this process dies it is known how far the run got. */
  async runWatched(
    slot: Slot,
    { perturbed, stopsAtSideEffect = false, isOnlyRun }: WatchedRunOptions,
  ): Promise<RunRecord> {
    const job = checkingLargeDataFirst(this.#jobOf(slot));
    job.onEvent = (event) => void this.#supervisor.onEvent(currentSecrets().blank(event));
    this.#stopsSideEffects = stopsAtSideEffect;
    if (stopsAtSideEffect) job.onSideEffect = () => false;
    if (perturbed) job.scenario = { ...job.scenario, ...perturbed };
    // A perturbed job is two runs.
    if (isOnlyRun && !job.scenario.perturb) job.modules = undefined;
    return this.#run(job);
  }

  /** A scenario that is a perturbation already is not explored. */
  async explore(entry: number, budget: Budget): Promise<Exploration | undefined> {
    const { settings } = this.#spec as BatchSpec;
    const job = this.#jobOf([entry, 1]);
    if (job.scenario.perturb || job.scenario.basedOn) return undefined;
    this.#stopsSideEffects = !budget.repeatSideEffects;
    job.onSideEffect = () => {
      job.hadSideEffect = true;
      return true;
    };
    const { exploreScenario } = await import("../explore/explore.ts");
    for (largeData.check(); ; ) {
      const found = await exploreScenario(
        job,
        budget,
        settings,
        (update) => void this.#supervisor.onSearchUpdate(update),
      );
      // If its runs changed a module's large data, the search is done again with a copy of that module for each run.
      if (!largeData.check() || job.hadSideEffect) return found;
    }
  }

  ping(): void {}

  #startWork(): void {
    const { settings } = this.#spec as BatchSpec;
    const mostConcurrent = settings.tapes ? LIVE_RUNS_IN_FLIGHT : REMOTE_RUNS_IN_FLIGHT;
    for (let [slot] = this.#waiting; slot; [slot] = this.#waiting) {
      const { scenario } = this.#plan[slot[0]] as LoadedCase;
      const isConcurrent = runsConcurrently(scenario, settings);
      if (this.#running >= (isConcurrent ? mostConcurrent : 1)) return;
      this.#waiting.shift();
      void this.#work(slot, !isConcurrent);
    }
    if (this.#running === 0) this.#report();
  }

  /** A run that may call a provider is not `repeatable`. Any other is, until its first side effect. */
  async #work(slot: Slot, repeatable: boolean): Promise<void> {
    this.#running++;
    if (!repeatable) largeData.check();
    const changeCount = repeatable ? largeData.changeCount : undefined;
    const job = this.#jobOf(slot, changeCount);
    const record = await this.#run(job);
    this.#finished.push({ slot, record, changeCount: job.hadSideEffect ? undefined : changeCount });
    this.#running--;
    // The run is not tried again, so the next one must not take its result with it in a crash.
    if (job.hadSideEffect) this.#report();
    const waitMs = Math.max(REPORT_WITHIN_MS, RUN_TIME_PER_LARGE_DATA_CHECK * largeData.checkMs);
    this.#timer ??= setTimeout(() => this.#report(), waitMs);
    this.#startWork();
  }

  #jobOf(slot: Slot, changeCount?: number): SlotJob {
    const job: SlotJob = jobOf(this.#plan[slot[0]] as LoadedCase, slot[1], (this.#spec as BatchSpec).options.seed);
    job.configHosts = this.#configHosts;
    job.onSideEffect = (target) => {
      if (job.hadSideEffect) return true;
      // A run that may have read changed data is stopped while it can still be done again.
      if (changeCount === largeData.changeCount) inNoRun(() => largeData.check());
      if (changeCount !== undefined && changeCount !== largeData.changeCount) return false;
      void this.#supervisor.onSideEffect(slot, target);
      job.hadSideEffect = true;
      return true;
    };
    return job;
  }

  async #run(job: Job): Promise<RunRecord> {
    const { options, settings } = this.#spec as BatchSpec;
    // `offbook run` cannot record a test file's tapes, so a tape miss must not suggest it.
    const { file } = job;
    if (options.vitest) job.file = null;
    try {
      return recordOf(await runJob(job, settings, this.#supervisor), file);
    } catch (error) {
      return lostRecord(job.key, file, `could not be completed: ${messageOf(error)}`);
    }
  }

  #report(): void {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    if (this.#finished.length === 0) return;
    largeData.check();
    const [runs, stale]: [FinishedSlot[], Slot[]] = [[], []];
    for (const { slot, record, changeCount = largeData.changeCount } of this.#finished.splice(0)) {
      if (changeCount === largeData.changeCount) runs.push({ slot, record });
      else stale.push(slot);
    }
    if (runs.length > 0) void this.#supervisor.finished(runs);
    if (stale.length > 0) this.enqueue(stale);
  }
}

/** For a job that is not done again if large data has changed. A perturbed job is two runs, and each is preceded by a check. */
function checkingLargeDataFirst(job: SlotJob): SlotJob {
  const { modules } = job;
  job.modules = modules && {
    ...modules,
    reloader(concurrent) {
      largeData.check();
      return modules.reloader(concurrent);
    },
  };
  return job;
}

const allowHostsOfEveryVariant = (scenario: Scenario): string[] =>
  [scenario, ...Object.values(scenario.variants ?? {})].flatMap(({ allowHosts = [] }) => allowHosts);
