/** Runs a suite as one batch: it plans the runs, has workers do them, stores each one, and applies the gate. */
import { existsSync } from "node:fs";
import { resolve as resolvePath } from "node:path";
import { preloadSqlite } from "../../engine/store/database.ts";
import { currentCommit } from "../../engine/store/git.ts";
import type { PlannedCase, RunRow } from "../../engine/store/record.ts";
import { type BatchOptions, type SkippedFile, Store } from "../../engine/store/store.ts";
import { type CaseTally, caseKey, RunTally } from "../../reports/statistics/tally.ts";
import { LocalCoordinator } from "../../simulators/live/coordinator.ts";
import type { RunSettings } from "../run/execute.ts";
import { type PoolOptions, type RunExecutor, WorkerPool } from "../workers/pool.ts";
import { type BatchLocation, RunSchedule, type SlotResult } from "../workers/schedule.ts";
import { createTapeHasher } from "../workers/tape-hashes.ts";
import { type GateOptions, type GateResult, hasFailingCase, openGate } from "./gate.ts";
import { checkNamesInStoredRuns, planRegrade, type RegradeSource } from "./regrade.ts";
import { batchToResume } from "./resume.ts";
import { reportOrPruneUnusedTapes } from "./tape-upkeep.ts";
import { checkNamesOfSelection, describeUnconfirmedNames } from "./unknown-names.ts";

export interface SuiteOptions extends BatchOptions, Omit<PoolOptions, "coordinator">, GateOptions {
  db: string;
  settings: RunSettings;
  label?: string;
  /** Finishes the latest batch of the same suite. */
  resume?: boolean;
  /** Grades these stored runs, and runs no agent. */
  regrade?: RegradeSource;
  /** The URL of a Redis through which `offbook worker` processes do the runs. */
  queue?: string;
  /** By default the suite has provider limits and a spend total of its own. */
  coordinator?: LocalCoordinator;
  /** Stops the suite. What has finished by then is stored. */
  signal?: AbortSignal;
  /** Chooses the batch to add the runs to, in place of a new one. */
  joinBatch?(store: Store, plan: readonly PlannedCase[]): number;
}

/** A run that is safely stored. It comes without its trace if it passed, or is from before a batch was resumed. */
export type FinishedRun = RunRow & { id: number; eventsJson?: string };

export interface SuiteListener {
  /** `trials` says how many runs of each case of `plan` to expect. */
  onStart?(plan: readonly PlannedCase[], trials: readonly number[]): void;
  /** `tally` counts the runs of its case so far. */
  onRun?(run: FinishedRun, tally: CaseTally): void;
  onMessage?(line: string): void;
}

export interface SuiteResult {
  batch: number;
  tally: RunTally;
  skipped: SkippedFile[];
  /** Unset if the signal stopped the suite. */
  gate: GateResult | undefined;
  /** What was really sent to providers and written to tapes. */
  live: LocalCoordinator["totals"];
  /** What there is to say about tapes that no scenario uses. */
  tapeNotes: string[];
}

const DB_COMMIT_INTERVAL_MS = 50;
/** Time for workers to send what they had finished when the signal came. */
const INTERRUPT_GRACE_MS = 200;

export async function runSuite(options: SuiteOptions, listener: SuiteListener = {}): Promise<SuiteResult> {
  const { paths, seed, trials, variants, selection, shard, vitest, settings, timeoutMs } = options;
  const { coordinator = new LocalCoordinator(), regrade } = options;
  const spec = {
    options: { paths, seed, trials, variants, selection, shard, vitest },
    settings,
    regrade: regrade && { db: options.db, batch: regrade.batch.id },
  };
  const applyGate = await openGate(options);
  // Asked now, while the first worker is still booting. A batch that is joined has its commit already.
  const gitCommit = options.joinBatch ? null : currentCommit();
  // The database is checked now too. A new one is made later, so that a suite which cannot load leaves nothing behind.
  using existingStore = existsSync(options.db) ? new Store(options.db, { create: true }) : undefined;
  if (!existingStore) preloadSqlite();
  using pool = await WorkerPool.open(spec, { ...options, coordinator });
  using store = existingStore ?? new Store(options.db, { create: true });
  const regrading = regrade && planRegrade(regrade, pool.loaded, selection);
  const loaded = regrading?.loaded ?? pool.loaded;
  const schedule = new RunSchedule(regrading?.workersPlan ?? loaded.plan, shard);
  const tally = new RunTally();
  const missedTapes = new Set<string>();
  const onRun = (run: FinishedRun): void => {
    if (run.summary.failures.some(({ code }) => code === "bench.tape-miss")) missedTapes.add(run.scenario);
    const counts = tally.add(run);
    listener.onRun?.(run, counts);
  };
  listener.onStart?.(pool.loaded.plan, schedule.trials);
  const say = (line: string): void => listener.onMessage?.(line);
  const queue = options.queue
    ? await (await import("../workers/queue/dispatcher.ts")).openDispatcherOutsideWorld(
        options.queue,
        { spec, loaded, timeoutMs, coordinator },
        say,
      )
    : undefined;
  const tapes = createTapeHasher(loaded.plan, settings.tapeDir);
  const onlyReplays = (settings.tapes ?? "replay") === "replay" && !settings.prune;
  const stored: BatchOptions = {
    ...spec.options,
    skipped: loaded.skipped.length > 0 ? loaded.skipped : undefined,
    withoutTapes: settings.tapes === "live" || undefined,
    tapesHash: shard && onlyReplays ? tapes.hashOfAll(seed) : undefined,
    ...regrading?.options,
  };
  const resumed = options.resume ? batchToResume(store, loaded.fingerprint, stored, tapes) : undefined;
  const batch =
    resumed ??
    options.joinBatch?.(store, loaded.plan) ??
    store.beginBatch(stored, loaded.plan, { fingerprint: loaded.fingerprint, label: options.label, gitCommit });
  const countStoredRuns = (): void => {
    const entries = new Map(pool.loaded.plan.map((row, entry) => [caseKey(row), entry]));
    for (const run of store.runs(batch)) if (schedule.settle([entries.get(caseKey(run)) ?? -1, run.trial])) onRun(run);
  };
  if (resumed !== undefined) countStoredRuns();

  const keep = (results: SlotResult[]): void => {
    const records = results.filter(({ id }) => id === undefined).map(({ record }) => record);
    tapes.addHashesTo(records);
    const add = (): number[] => {
      // A lost worker may have stored a pass that it never reported. The database must agree with the tally.
      store.removePasses(
        batch,
        records.filter(({ verdict }) => verdict !== "pass"),
      );
      return store.add(batch, records);
    };
    const newIds = (records.length > 0 ? store.atomically(add) : []).values();
    for (const { record, id = newIds.next().value as number } of results) onRun(Object.assign(record, { id }));
  };
  const judgeBatch = async (): Promise<GateResult> => {
    // A run that went wrong may simply not have got as far as a name.
    if (!stored.selection || hasFailingCase(loaded.plan, tally)) return applyGate(store, batch, loaded.plan, tally);
    const ran = loaded.plan.filter((row) => tally.cases.has(caseKey(row)));
    const names = regrade
      ? checkNamesInStoredRuns(ran, store, regrade)
      : await checkNamesOfSelection(ran, store.runs(batch), options);
    if (names.unknown.length > 0) store.setUnknownNames(batch, names.unknown);
    const result = applyGate(store, batch, loaded.plan, tally);
    return { ...result, lines: [...describeUnconfirmedNames(names), ...result.lines] };
  };
  const location = { db: resolvePath(options.db), batch };
  const finished = await collectRuns(queue ?? pool, schedule, location, keep, options.signal).finally(() =>
    queue?.close(),
  );
  if (!finished) {
    // A worker may be storing runs that it has not reported yet.
    await pool.close();
    countStoredRuns();
  }
  // A suite that is given in code is only a part of those that share its tape folder.
  const looksForUnused = finished && !options.suite && !regrade && (settings.prune || missedTapes.size > 0);
  const outcome = { tally, missedTapes, prunes: Boolean(settings.prune), isSelection: Boolean(selection), coordinator };
  const tapeNotes = looksForUnused ? await reportOrPruneUnusedTapes(loaded.tapeUsers, paths, outcome) : [];
  const gate = finished ? await judgeBatch() : undefined;
  gate?.lines.unshift(...(regrading?.notes ?? []));
  return {
    batch,
    tapeNotes,
    tally,
    skipped: loaded.skipped,
    gate,
    live: coordinator.totals,
  };
}

/** Passes finished runs to `keep` in groups, and says whether they all finished before `signal`. */
async function collectRuns(
  executor: RunExecutor,
  schedule: RunSchedule,
  location: BatchLocation,
  keep: (results: SlotResult[]) => void,
  signal?: AbortSignal,
): Promise<boolean> {
  const finished: SlotResult[] = [];
  const commit = (): void => {
    finished.sort(({ slot: a }, { slot: b }) => a[0] - b[0] || a[1] - b[1]);
    if (finished.length > 0) keep(finished.splice(0));
  };
  let isCollecting = true;
  const add = (runs: SlotResult[]): number => {
    if (!isCollecting) return 0;
    const before = finished.length;
    for (const run of runs) if (schedule.settle(run.slot)) finished.push(run);
    return finished.length - before;
  };
  let timer: NodeJS.Timeout | undefined;
  try {
    return await new Promise((resolve, reject) => {
      if (signal?.aborted) return resolve(false);
      signal?.addEventListener("abort", () => setTimeout(resolve, INTERRUPT_GRACE_MS, false));
      timer = setInterval(() => Promise.resolve().then(commit).catch(reject), DB_COMMIT_INTERVAL_MS);
      executor.run(schedule, add, location).then(() => resolve(true), reject);
    });
  } finally {
    clearInterval(timer);
    isCollecting = false;
    commit();
  }
}
