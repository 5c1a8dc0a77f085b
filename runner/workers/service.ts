/** What a worker does. Users' code is loaded and run only here, never in the process that owns the batch. */

import { adapterOf } from "../../engine/agents/runtime.ts";
import { errorMessageOf } from "../../engine/input/errors.ts";
import { currentSecrets } from "../../engine/input/secrets.ts";
import type { PerturbedScenarioFields } from "../../engine/scenario/perturbation.ts";
import type { Scenario } from "../../engine/scenario/scenario.ts";
import { type PlannedCase, type RunRecord, recordOf } from "../../engine/store/record.ts";
import type { BatchOptions, SkippedFile } from "../../engine/store/store.ts";
import type { TraceEvent } from "../../engine/trace/events.ts";
import { loadWithNetworkGuard } from "../../simulators/http/guarded-load.ts";
import {
  type LiveCallCoordinator,
  MAX_LIVE_RUNS_PER_WORKER,
  processCoordinator,
} from "../../simulators/live/coordinator.ts";
import type { ExplorationResult, ExploreBudget, SearchUpdate } from "../explore/explore.ts";
import type { NumberedTrial, PassedRunOutlines } from "../explore/lookahead.ts";
import { batchFingerprint } from "../load/fingerprint.ts";
import { loadSuite } from "../load/load-suite.ts";
import { largeDataChangeDetector } from "../load/modules/file-modules.ts";
import { attributeFileUseTo, type FileUse, type PackageImport, trackFileUse } from "../load/modules/file-use.ts";
import { preloadPackages } from "../load/modules/preload.ts";
import { readConfigAllowHosts } from "../run/config.ts";
import { type RunJob, type RunSettings, runsConcurrently } from "../run/execute.ts";
import { runJob } from "../run/perturbed.ts";
import {
  jobForTrial,
  type LoadedCase,
  planBatch,
  type ScenarioTapeUse,
  type SuiteEntry,
  scenarioTapeUseOf,
} from "../run/plan.ts";
import type { Explorer } from "./explorer.ts";
import { lostWorkerRunRecord } from "./lost-record.ts";
import type { Regrader } from "./regrader.ts";
import type { RemoteMethods } from "./rpc.ts";
import { RunQueue } from "./run-queue.ts";
import type { BatchLocation, RunSlot, SlotResult } from "./schedule.ts";
import { createTapeHasher } from "./tape-hashes.ts";

/** All that a worker needs in order to plan the same batch as every other. */
export interface BatchSpec {
  options: BatchOptions;
  settings: RunSettings;
  /** For each entry of the plan, its file as the coordinator knows it, if that is on another machine. */
  files?: (string | null)[];
  /** Where the runs are, if they are to be graded again and not run. */
  regrade?: { db: string; batch: number };
}

export interface LoadedBatch {
  plan: PlannedCase[];
  fingerprint: string | null;
  skipped: SkippedFile[];
  /** Every scenario that was loaded, even one that `plan` leaves out. */
  tapeUsers: ScenarioTapeUse[];
}

export interface SingleRunOptions {
  perturbed?: PerturbedScenarioFields;
  stopsAtSideEffect?: boolean;
  /** The process is new and does no other run, so the run can use the modules as they were first loaded. */
  isOnlyRun?: boolean;
}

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
  onFileUse(use: FileUse): void;
}

/** Runs in flight at once against an agent in another process. */
const MAX_REMOTE_RUNS_IN_FLIGHT = 16;
/** Runs in flight at once that each start a server. More would start too slowly, and fill the memory. */
const MAX_SERVERS_PER_WORKER = 4;
/** Each run in flight holds its own copy of all the scenarios of its file, at a kilobyte or more each. */
const MAX_SCENARIO_COPIES = 200_000;

export class WorkerService {
  readonly #supervisor: RemoteMethods<Supervisor>;
  readonly #suite: readonly SuiteEntry[] | undefined;
  readonly #startFolder = process.cwd();
  readonly #scenarioCountsByFile = new Map<string | null, number>();
  #spec: BatchSpec | undefined;
  #plan: LoadedCase[] = [];
  #regrader: Regrader | undefined;
  #explorer: Promise<Explorer> | undefined;
  #preloading: Promise<void> | undefined;
  #configHosts: readonly string[] = [];
  readonly #queue = new RunQueue({
    maxInFlight: (slot) => this.#maxInFlight(slot),
    run: (slot, mayHaveSideEffect) => this.#run(this.#jobOf(slot, mayHaveSideEffect)),
    report: (results) => this.#report(results),
  });
  #storePassingRuns: ((results: SlotResult[]) => void) | undefined;
  /** Set by `explore`. A run may leave its side effect to a package's timer, so code that belongs to no run is stopped too. */
  #stopsSideEffects = false;

  constructor(supervisor: RemoteMethods<Supervisor>, suite?: readonly SuiteEntry[]) {
    this.#suite = suite;
    this.#supervisor = supervisor;
  }

  preload(packages: PackageImport[]): void {
    this.#preloading = preloadPackages(packages);
  }

  trackFileUse(): void {
    trackFileUse((use) => void this.#supervisor.onFileUse(use));
  }

  async load(spec: BatchSpec): Promise<LoadedBatch> {
    await this.#preloading;
    const { options } = spec;
    this.#spec = spec;
    this.#configHosts = readConfigAllowHosts();
    if (spec.regrade)
      this.#regrader = new (await import("./regrader.ts")).Regrader(spec.regrade.db, spec.regrade.batch);
    const { entries, skipped } = this.#suite
      ? { entries: this.#suite, skipped: [] }
      : await loadWithNetworkGuard({
          configHosts: this.#configHosts,
          load: () => loadSuite(options.paths, options.agentFiles),
          hostsOf: (suite) => suite.entries.flatMap(({ scenario }) => allowHostsOfEveryVariant(scenario)),
          holdsAllowedHosts: () => this.#stopsSideEffects,
          onRefusal: (message) => void this.#supervisor.onRefusal(message),
        });
    this.#regrader?.finishLoading(entries);
    for (const { file } of entries)
      this.#scenarioCountsByFile.set(file, (this.#scenarioCountsByFile.get(file) ?? 0) + 1);
    this.#plan = planBatch(entries, options);
    const plan = this.#plan.map(({ row }) => row);
    const fingerprint = this.#suite ? null : batchFingerprint(this.#plan, options);
    for (const [entry, row] of plan.entries()) row.file = spec.files?.[entry] ?? row.file;
    return { plan, fingerprint, skipped, tapeUsers: entries.map(scenarioTapeUseOf) };
  }

  /** Adds to the runs that are waiting. Their results go to `finished`. */
  enqueue(slots: RunSlot[]): void {
    this.#queue.add(slots);
  }

  /** From now on, this worker stores its passing runs itself. */
  async storeRunsIn(location: BatchLocation): Promise<void> {
    const { storePassingRuns } = await import("./store-runs.ts");
    const tapes = createTapeHasher(
      this.#plan.map(({ row }) => row),
      this.#spec?.settings.tapeDir,
    );
    this.#storePassingRuns = (results) => storePassingRuns(results, location, tapes);
  }

  /** Sends each event as it happens, so that if this process dies it is known how far the run got. */
  async runWatched(
    slot: RunSlot,
    { perturbed, stopsAtSideEffect = false, isOnlyRun }: SingleRunOptions,
  ): Promise<RunRecord> {
    const job = withLargeDataCheckBeforeRun(this.#jobOf(slot));
    job.onEvent = (event) => void this.#supervisor.onEvent(currentSecrets().blank(event));
    this.#stopsSideEffects = stopsAtSideEffect;
    if (stopsAtSideEffect) job.onSideEffect = () => false;
    if (perturbed) job.scenario = { ...job.scenario, ...perturbed };
    // A perturbed job is two runs.
    if (isOnlyRun && !job.scenario.perturb) job.modules = undefined;
    return this.#run(job);
  }

  async explore(entry: number, budget: ExploreBudget): Promise<ExplorationResult | undefined> {
    this.#stopsSideEffects = !budget.repeatSideEffects;
    return (await this.#loadExplorer()).explore(
      entry,
      budget,
      (update) => void this.#supervisor.onSearchUpdate(update),
    );
  }

  /** Runs of this worker's search, for another to do. It gives nothing if the search is over. */
  async claimRuns(entry: number, workers: number): Promise<NumberedTrial[] | undefined> {
    return (await this.#loadExplorer()).lookaheads.get(entry)?.claim(workers);
  }

  async runAhead(entry: number, trials: NumberedTrial[]): Promise<PassedRunOutlines> {
    this.#stopsSideEffects = true;
    return (await this.#loadExplorer()).runAhead(entry, trials);
  }

  async deliverRuns(entry: number, runs: PassedRunOutlines): Promise<void> {
    (await this.#loadExplorer()).lookaheads.get(entry)?.deliver(runs);
  }

  ping(): void {}

  #loadExplorer(): Promise<Explorer> {
    this.#explorer ??= import("./explorer.ts").then(
      ({ Explorer }) => new Explorer((entry) => this.#jobOf([entry, 1]), (this.#spec as BatchSpec).settings),
    );
    return this.#explorer;
  }

  #report(results: SlotResult[]): void {
    try {
      this.#storePassingRuns?.(results);
    } catch {
      // The supervisor stores whatever has no id. It can wait for a lock, and it reports a full disk.
    }
    void this.#supervisor.finished(results);
  }

  #maxInFlight([entry]: RunSlot): number {
    const { settings } = this.#spec as BatchSpec;
    const { scenario, row } = this.#plan[entry] as LoadedCase;
    if (!runsConcurrently(scenario, settings)) return 1;
    if (adapterOf(scenario).startsServer) return MAX_SERVERS_PER_WORKER;
    if (!settings.tapes) return MAX_REMOTE_RUNS_IN_FLIGHT;
    const fitting = Math.ceil(MAX_SCENARIO_COPIES / (this.#scenarioCountsByFile.get(row.file) ?? 1));
    return Math.min(MAX_LIVE_RUNS_PER_WORKER, Math.max(MAX_REMOTE_RUNS_IN_FLIGHT, fitting));
  }

  /** A replay only reads tapes. Where they are this process's own files, it need not wait for the supervisor to read them. */
  #coordinator(): LiveCallCoordinator {
    const { settings, files } = this.#spec as BatchSpec;
    const isReadOnly = (settings.tapes ?? "replay") === "replay" && !settings.prune;
    return isReadOnly && !files && process.cwd() === this.#startFolder ? processCoordinator : this.#supervisor;
  }

  #jobOf(slot: RunSlot, mayHaveSideEffect = (): boolean => true): RunJob {
    const job = jobForTrial(this.#plan[slot[0]] as LoadedCase, slot[1], (this.#spec as BatchSpec).options.seed);
    job.configHosts = this.#configHosts;
    let isAnnounced = false;
    job.onSideEffect = (target) => {
      if (isAnnounced) return true;
      isAnnounced = mayHaveSideEffect();
      if (isAnnounced) void this.#supervisor.onSideEffect(slot, target);
      return isAnnounced;
    };
    return job;
  }

  async #run(job: RunJob): Promise<RunRecord> {
    const { options, settings } = this.#spec as BatchSpec;
    // `offbook run` cannot record a test file's tapes, so a tape miss must not suggest it.
    const { file } = job;
    if (options.vitest) job.file = null;
    try {
      if (this.#regrader) return await this.#regrader.regrade(job, settings, this.#supervisor);
      return recordOf(await attributeFileUseTo(file, () => runJob(job, settings, this.#coordinator()), job), file);
    } catch (error) {
      return lostWorkerRunRecord(job.key, file, `could not be completed: ${errorMessageOf(error)}`);
    }
  }
}

/** For a job that is not done again if large data has changed. A perturbed job is two runs, and each is preceded by a check. */
function withLargeDataCheckBeforeRun(job: RunJob): RunJob {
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
