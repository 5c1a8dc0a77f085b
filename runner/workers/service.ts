/** What a worker does. Users' code is loaded and run only here, never in the process that holds the database. */

import { errorMessageOf } from "../../engine/input/errors.ts";
import { currentSecrets } from "../../engine/input/secrets.ts";
import type { PerturbedScenarioFields } from "../../engine/scenario/perturbation.ts";
import type { Scenario } from "../../engine/scenario/scenario.ts";
import { type PlannedCase, type RunRecord, recordOf } from "../../engine/store/record.ts";
import type { BatchOptions, SkippedFile } from "../../engine/store/store.ts";
import type { TraceEvent } from "../../engine/trace/events.ts";
import { runAsUnownedUserCode } from "../../engine/world/world.ts";
import { loadWithNetworkGuard } from "../../simulators/http/guarded-load.ts";
import { type LiveCallCoordinator, MAX_LIVE_RUNS_PER_WORKER } from "../../simulators/live/coordinator.ts";
import type { ExplorationResult, ExploreBudget, SearchUpdate } from "../explore/explore.ts";
import { batchFingerprint } from "../load/fingerprint.ts";
import { loadSuite } from "../load/load-suite.ts";
import { largeDataChangeDetector } from "../load/modules/file-modules.ts";
import { readConfigAllowHosts } from "../run/config.ts";
import { type RunJob, type RunSettings, runsConcurrently } from "../run/execute.ts";
import { runJob } from "../run/perturbed.ts";
import { jobForTrial, type LoadedCase, planBatch, type SuiteEntry } from "../run/plan.ts";
import { lostWorkerRunRecord } from "./lost-record.ts";
import type { RemoteMethods } from "./rpc.ts";
import type { RunSlot } from "./schedule.ts";

/** All that a worker needs in order to plan the same batch as every other. */
export interface BatchSpec {
  options: BatchOptions;
  settings: RunSettings;
  /** For each entry of the plan, its file as the coordinator knows it, if that is on another machine. */
  files?: (string | null)[];
}

export interface LoadedBatch {
  plan: PlannedCase[];
  fingerprint: string | null;
  skipped: SkippedFile[];
}

export interface SlotResult {
  slot: RunSlot;
  record: RunRecord;
}

interface UnsentSlotResult extends SlotResult {
  /** `largeDataChangeDetector.changeCount` when the run began. Unset if the run cannot be done again. */
  changeCount: number | undefined;
}

export interface WatchedRunOptions {
  perturbed?: PerturbedScenarioFields;
  stopsAtSideEffect?: boolean;
  /** The process is new and does no other run, so the run can use the modules as they were first loaded. */
  isOnlyRun?: boolean;
}

type JobWithSideEffectFlag = RunJob & { hadSideEffect?: boolean };

/** What a worker can ask of whoever started it. */
export interface Supervisor extends LiveCallCoordinator {
  finished(runs: SlotResult[]): void;
  /** An event of a run that is being watched. */
  onEvent(event: TraceEvent): void;
  onSearchUpdate(update: SearchUpdate): void;
  /** A run is about to have its first side effect. A worker process blocks until this is done. */
  onSideEffect(slot: RunSlot, target: string): void | Promise<void>;
  /** Code that belongs to no run was refused a host. */
  onRefusal(message: string): void;
}

/** Runs in flight at once against an agent in another process. */
const MAX_REMOTE_RUNS_IN_FLIGHT = 16;
/** Results wait for the modules' large data to be compared, and this many times as long goes on runs as on that. */
const RUN_TO_DATA_CHECK_TIME_RATIO = 20;
/** Results that wait longer survive a garbage collection, which costs more than sending them. */
const RESULT_FLUSH_DELAY_MS = 10;

export class Service {
  readonly #supervisor: RemoteMethods<Supervisor>;
  readonly #suite: readonly SuiteEntry[] | undefined;
  #spec: BatchSpec | undefined;
  #plan: LoadedCase[] = [];
  #configHosts: readonly string[] = [];
  readonly #waiting: RunSlot[] = [];
  /** Set by `explore`. A run may leave its side effect to a package's timer, so code that belongs to no run is stopped too. */
  #stopsSideEffects = false;
  #running = 0;
  #finished: UnsentSlotResult[] = [];
  #timer: NodeJS.Timeout | undefined;

  constructor(supervisor: RemoteMethods<Supervisor>, suite?: readonly SuiteEntry[]) {
    this.#suite = suite;
    this.#supervisor = supervisor;
  }

  async load(spec: BatchSpec): Promise<LoadedBatch> {
    const { options } = spec;
    this.#spec = spec;
    this.#configHosts = readConfigAllowHosts();
    const { entries, skipped } = this.#suite
      ? { entries: this.#suite, skipped: [] }
      : await loadWithNetworkGuard({
          configHosts: this.#configHosts,
          load: () => loadSuite(options.paths),
          hostsOf: (suite) => suite.entries.flatMap(({ scenario }) => allowHostsOfEveryVariant(scenario)),
          holdsAllowedHosts: () => this.#stopsSideEffects,
          onRefusal: (message) => void this.#supervisor.onRefusal(message),
        });
    this.#plan = planBatch(entries, options);
    const plan = this.#plan.map(({ row }) => row);
    const fingerprint = this.#suite ? null : batchFingerprint(plan, options.seed);
    for (const [entry, row] of plan.entries()) row.file = spec.files?.[entry] ?? row.file;
    return { plan, fingerprint, skipped };
  }

  /** Adds to the runs that are waiting. Their results go to `finished`. */
  enqueue(slots: RunSlot[]): void {
    for (const slot of slots) this.#waiting.push(slot);
    this.#startWork();
  }

  /** Sends each event as it happens, so that if this process dies it is known how far the run got. */
  async runWatched(
    slot: RunSlot,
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
  async explore(entry: number, budget: ExploreBudget): Promise<ExplorationResult | undefined> {
    const { settings } = this.#spec as BatchSpec;
    const job = this.#jobOf([entry, 1]);
    if (job.scenario.perturb || job.scenario.basedOn) return undefined;
    this.#stopsSideEffects = !budget.repeatSideEffects;
    job.onSideEffect = () => {
      job.hadSideEffect = true;
      return true;
    };
    const { exploreScenario } = await import("../explore/explore.ts");
    for (largeDataChangeDetector.check(); ; ) {
      const found = await exploreScenario(
        job,
        budget,
        settings,
        (update) => void this.#supervisor.onSearchUpdate(update),
      );
      // If its runs changed a module's large data, the search is done again with a copy of that module for each run.
      if (!largeDataChangeDetector.check() || job.hadSideEffect) return found;
    }
  }

  ping(): void {}

  #startWork(): void {
    const { settings } = this.#spec as BatchSpec;
    const mostConcurrent = settings.tapes ? MAX_LIVE_RUNS_PER_WORKER : MAX_REMOTE_RUNS_IN_FLIGHT;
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
  async #work(slot: RunSlot, repeatable: boolean): Promise<void> {
    this.#running++;
    if (!repeatable) largeDataChangeDetector.check();
    const changeCount = repeatable ? largeDataChangeDetector.changeCount : undefined;
    const job = this.#jobOf(slot, changeCount);
    const record = await this.#run(job);
    this.#finished.push({ slot, record, changeCount: job.hadSideEffect ? undefined : changeCount });
    this.#running--;
    // The run is not tried again, so the next one must not take its result with it in a crash.
    if (job.hadSideEffect) this.#report();
    const waitMs = Math.max(RESULT_FLUSH_DELAY_MS, RUN_TO_DATA_CHECK_TIME_RATIO * largeDataChangeDetector.checkMs);
    this.#timer ??= setTimeout(() => this.#report(), waitMs);
    this.#startWork();
  }

  #jobOf(slot: RunSlot, changeCount?: number): JobWithSideEffectFlag {
    const job: JobWithSideEffectFlag = jobForTrial(
      this.#plan[slot[0]] as LoadedCase,
      slot[1],
      (this.#spec as BatchSpec).options.seed,
    );
    job.configHosts = this.#configHosts;
    job.onSideEffect = (target) => {
      if (job.hadSideEffect) return true;
      // A run that may have read changed data is stopped while it can still be done again.
      if (changeCount === largeDataChangeDetector.changeCount)
        runAsUnownedUserCode(() => largeDataChangeDetector.check());
      if (changeCount !== undefined && changeCount !== largeDataChangeDetector.changeCount) return false;
      void this.#supervisor.onSideEffect(slot, target);
      job.hadSideEffect = true;
      return true;
    };
    return job;
  }

  async #run(job: RunJob): Promise<RunRecord> {
    const { options, settings } = this.#spec as BatchSpec;
    // `offbook run` cannot record a test file's tapes, so a tape miss must not suggest it.
    const { file } = job;
    if (options.vitest) job.file = null;
    try {
      return recordOf(await runJob(job, settings, this.#supervisor), file);
    } catch (error) {
      return lostWorkerRunRecord(job.key, file, `could not be completed: ${errorMessageOf(error)}`);
    }
  }

  #report(): void {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    if (this.#finished.length === 0) return;
    largeDataChangeDetector.check();
    const [runs, stale]: [SlotResult[], RunSlot[]] = [[], []];
    for (const { slot, record, changeCount = largeDataChangeDetector.changeCount } of this.#finished.splice(0)) {
      if (changeCount === largeDataChangeDetector.changeCount) runs.push({ slot, record });
      else stale.push(slot);
    }
    if (runs.length > 0) void this.#supervisor.finished(runs);
    if (stale.length > 0) this.enqueue(stale);
  }
}

/** For a job that is not done again if large data has changed. A perturbed job is two runs, and each is preceded by a check. */
function checkingLargeDataFirst(job: JobWithSideEffectFlag): JobWithSideEffectFlag {
  const { modules } = job;
  job.modules = modules && {
    ...modules,
    reloader(concurrent) {
      largeDataChangeDetector.check();
      return modules.reloader(concurrent);
    },
  };
  return job;
}

const allowHostsOfEveryVariant = (scenario: Scenario): string[] =>
  [scenario, ...Object.values(scenario.variants ?? {})].flatMap(({ allowHosts = [] }) => allowHosts);
