/** Explores in workers, so that a perturbation which spins or kills the process is a finding like any other. */
import { availableParallelism } from "node:os";
import pLimit, { type LimitFunction } from "p-limit";
import { InputError } from "../../engine/input/errors.ts";
import { MAX_TRIALS } from "../../engine/scenario/defaults.ts";
import type { PerturbedScenarioFields } from "../../engine/scenario/perturbation.ts";
import type { PlannedCase, RunRecord } from "../../engine/store/record.ts";
import { Store } from "../../engine/store/store.ts";
import type { Failure } from "../../engine/trace/failure.ts";
import { CoverageTally, coverageOfFlows } from "../../reports/coverage/coverage.ts";
import { unknownNameMessages } from "../../reports/coverage/names.ts";
import { LocalCoordinator } from "../../simulators/live/coordinator.ts";
import type { ExplorationResult, ExploreBudget } from "../explore/explore.ts";
import { type Finding, findingFromFailedRun, mergeFindingsOfOneRun, sideEffectFailureIn } from "../explore/finding.ts";
import { FailureSignatureBuilder } from "../explore/signature.ts";
import { lostWorkerRunRecord } from "../workers/lost-record.ts";
import { WorkerPool } from "../workers/pool.ts";
import { WorkerLost } from "../workers/worker.ts";
import { withSpareWorkers } from "./explore-spare-workers.ts";
import type { SuiteOptions } from "./run-suite.ts";
import { checkNamesOfSelection, describeUnconfirmedNames } from "./unknown-names.ts";

export const DEFAULT_EXPLORE_RUNS = 2000;

export interface ExploreOptions extends SuiteOptions, Partial<ExploreBudget> {}

export interface ExploreListener {
  /** `done` and `total` count scenarios, and `runs` the runs of all searches so far. */
  onProgress(done: number, total: number, runs: number): void;
  onMessage(line: string): void;
  /** Its unperturbed run was stopped before a side effect, which `reason` names. */
  onSkipped(planned: PlannedCase, reason: string): void;
  /** `ids` are those of the stored runs: the unperturbed one, and then each finding. */
  onExplored(exploration: ExplorationResult, ids: number[]): void;
}

/** Explores each scenario of a suite, and returns the batch that holds what was found. */
export async function exploreSuite(options: ExploreOptions, listener: ExploreListener): Promise<number> {
  const { paths, seed, variants, selection, settings, runs, timeMs, modelChoices, workers, inProcess } = options;
  const spec = { options: { paths, seed, variants, selection, agentFiles: true as const }, settings };
  using pool = await WorkerPool.open(spec, { ...options, coordinator: new LocalCoordinator() });
  using store = new Store(options.db, { create: true });
  const { plan } = pool.loaded;
  const budget = { runs: runs ?? (timeMs === undefined ? DEFAULT_EXPLORE_RUNS : MAX_TRIALS), timeMs, modelChoices };
  const limit = pLimit(inProcess ? 1 : (workers ?? availableParallelism()));
  // Every run of an agent behind a URL is a real conversation, so a budget that was typed for it asks for that many.
  const repeats = ({ facts }: PlannedCase): boolean =>
    Boolean(settings.repeatSideEffects || (facts.remote && (runs ?? timeMs) !== undefined));
  await refuseUnknownNames(pool, repeats, options, listener);
  let [done, runsSoFar] = [0, 0];
  const onRun = (): void => listener.onProgress(done, plan.length, ++runsSoFar);
  const pending = plan.map((row, entry) =>
    limit(exploreInPool, pool, limit, entry, { ...budget, repeatSideEffects: repeats(row) }, onRun),
  );
  // An error is thrown when its scenario's turn comes, below.
  void Promise.allSettled(pending);
  let batch: number | undefined;
  for (const [entry, row] of plan.entries()) {
    done = entry;
    listener.onProgress(done, plan.length, runsSoFar);
    const exploration = await pending[entry];
    if (!exploration) continue;
    if (exploration.skipReason) {
      listener.onSkipped(row, exploration.skipReason);
      continue;
    }
    const records = [exploration.unperturbed, ...exploration.findings.map(({ record }) => record)];
    const ids = store.atomically(() => {
      batch ??= store.beginBatch(spec.options);
      store.addPlan(
        batch,
        records.map(({ scenario }) => ({ ...row, scenario, trials: 1 })),
      );
      return store.add(batch, records);
    });
    listener.onExplored(exploration, ids);
  }
  if (batch !== undefined) return batch;
  throw new InputError("Nothing was explored: every scenario here was skipped, or is a perturbation already.");
}

/** Runs the cases once each until their names are confirmed, so that no search repeats a tool whose stand-in is misspelt. */
async function refuseUnknownNames(
  pool: WorkerPool,
  repeats: (row: PlannedCase) => boolean,
  options: ExploreOptions,
  listener: ExploreListener,
): Promise<void> {
  const cases = new Set(pool.loaded.plan);
  const tally = new CoverageTally();
  const problems = (): string[] => unknownNameMessages([...cases], tally.coverage());
  const failures: string[] = [];
  const records: RunRecord[] = [];
  for (const [entry, row] of pool.loaded.plan.entries()) {
    if (problems().length === 0) return;
    const record = await pool.runAlone([entry, 1], { stopsAtSideEffect: !repeats(row) });
    const { summary, reason } = record;
    records.push(record);
    if (sideEffectFailureIn(summary.failures)) cases.delete(row);
    tally.add(summary.flow);
    if (reason) failures.push(`"${row.scenario}" did not pass, so it may have stopped before that name: ${reason}`);
  }
  if (problems().length === 0) return;
  const names = options.selection
    ? await checkNamesOfSelection([...cases], records, options)
    : { unknown: problems(), unconfirmed: [] };
  if (names.unknown.length > 0) throw new InputError([...names.unknown, ...failures.slice(0, 3)].join("\n"));
  for (const line of describeUnconfirmedNames(names)) listener.onMessage(line);
}

/** It returns nothing for a scenario that is a perturbation already. */
async function exploreInPool(
  pool: WorkerPool,
  limit: LimitFunction,
  entry: number,
  budget: ExploreBudget,
  onRun: () => void,
): Promise<ExplorationResult | undefined> {
  const findings: Finding[] = [];
  let running: PerturbedScenarioFields | undefined;
  let runs = 0;
  try {
    return await pool.withWorker((worker) => {
      worker.supervisor.onSearchUpdate = (update) => {
        if ("found" in update) findings.push(update.found);
        else {
          [running, runs] = [update.next, runs + 1];
          onRun();
        }
      };
      return withSpareWorkers(pool, limit, { worker, entry, budget, result: worker.service.explore(entry, budget) });
    });
  } catch (error) {
    if (!(error instanceof WorkerLost)) throw error;
    const unperturbed = await pool.runAlone([entry, 1], { stopsAtSideEffect: !budget.repeatSideEffects });
    const broken = unperturbed.verdict === "error" && !sideEffectFailureIn(unperturbed.summary.failures);
    if (running && !broken) {
      const again = await pool.runAlone([entry, 1], {
        perturbed: running,
        stopsAtSideEffect: !budget.repeatSideEffects,
      });
      const repeatable = again.verdict !== "pass" && !sideEffectFailureIn(again.summary.failures);
      const record = repeatable ? again : lostWorkerRunRecord(again, again.file, error.message);
      const [failure, events] = [record.summary.failures[0] as Failure, JSON.parse(record.eventsJson)];
      const found = new FailureSignatureBuilder().identify(failure, events);
      findings.push({ ...findingFromFailedRun(record, running, found), firstRun: runs, repeatable });
    }
    const coverage = coverageOfFlows(
      [unperturbed, ...findings.map(({ record }) => record)].map(({ summary }) => summary.flow),
    );
    return { unperturbed, broken, runs, search: null, findings: mergeFindingsOfOneRun(findings), coverage };
  }
}
