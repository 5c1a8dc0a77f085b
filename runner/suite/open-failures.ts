/** Finds the stored failures that no later run has mended, for `--failed` and `--watch`. */
import { resolve, sep } from "node:path";
import { type BatchInHistory, batchHistory } from "../../engine/store/batch-history.ts";
import type { PlannedCase } from "../../engine/store/record.ts";
import type { FailedCase } from "../../engine/store/selection.ts";
import type { Batch, Store } from "../../engine/store/store.ts";
import { caseOutcomeOf, isFailing } from "../../reports/statistics/outcome.ts";
import { caseKey, RunTally } from "../../reports/statistics/tally.ts";

/** A case's failure under one seed. It is mended once each trial that failed has passed, or met its floor, under that seed. */
export interface OpenFailure extends FailedCase {
  /** The latest batch in which it failed. */
  batch: number;
  /** The batch that ran those conversations, which differs for a regrade. */
  conversationsOf: number;
  /** It failed under `--live`, which a replay of tapes cannot mend. */
  isLive: boolean;
  /** Absolute. */
  file: string;
  /** For each trial that failed, whether it only lacked a recording. Any later pass of the case mends those. */
  failedTrials: Map<number, boolean>;
}

/** By case, and then by seed and `isLive`, with the latest last. */
type FailuresByCase = Map<string, Map<string, OpenFailure>>;

/** Oldest first. */
export function findOpenFailures(store: Store): OpenFailure[] {
  const open: FailuresByCase = new Map();
  const batches = batchHistory(store.batches());
  for (const batch of batches) {
    const { vitest, shard, selection } = batch.options;
    // Every shard of `--failed` must find the same cases, so theirs count once they are merged.
    if (vitest || (shard && selection?.failed)) continue;
    if (open.size === 0 && !store.hasFailedRun(batch.id)) continue;
    const plan = store.plan(batch.id);
    forgetRemovedCases(open, batch, plan);
    updateOpenFailuresFromBatch(open, store, batch, plan);
  }
  const order = new Map(batches.map(({ id }, index) => [id, index]));
  const failures = [...open.values()].flatMap((bySeed) => [...bySeed.values()]);
  return failures.sort((a, b) => (order.get(a.batch) ?? 0) - (order.get(b.batch) ?? 0));
}

/** A batch of all the cases in some paths shows which of them are gone. */
function forgetRemovedCases(open: FailuresByCase, { directory, options }: Batch, plan: readonly PlannedCase[]): void {
  if (options.selection || options.variants || options.regradeOf !== undefined) return;
  const planned = new Set(plan.map(caseKey));
  const skipped = new Set(options.skipped?.map(({ file }) => resolve(directory, file)));
  const wasLoaded = ({ file }: OpenFailure): boolean =>
    !skipped.has(file) && options.paths.some((path) => `${file}${sep}`.startsWith(`${resolve(directory, path)}${sep}`));
  for (const [key, bySeed] of open) if (!planned.has(key) && [...bySeed.values()].every(wasLoaded)) open.delete(key);
}

function updateOpenFailuresFromBatch(
  open: FailuresByCase,
  store: Store,
  batch: BatchInHistory,
  plan: readonly PlannedCase[],
): void {
  const { conversationsOf } = batch;
  const tally = new RunTally();
  const trialsByCase = new Map<string, { seed: number; passed: number[]; failed: Map<number, boolean> }>();
  for (const run of store.runs(batch.id)) {
    tally.add(run);
    const trials = trialsByCase.get(caseKey(run)) ?? { seed: run.seed, passed: [] as number[], failed: new Map() };
    trialsByCase.set(caseKey(run), trials);
    if (run.verdict === "pass") trials.passed.push(run.trial);
    else trials.failed.set(run.trial, run.summary.failures[0]?.code === "bench.tape-miss");
  }
  for (const row of plan) {
    const key = caseKey(row);
    const [counts, trials] = [tally.cases.get(key), trialsByCase.get(key)];
    if (!counts || !trials) continue;
    const outcome = caseOutcomeOf(counts, row);
    if (outcome === "missing") continue;
    const bySeed = open.get(key) ?? new Map<string, OpenFailure>();
    const { seed, passed, failed } = trials;
    const isLive = Boolean(batch.options.withoutTapes) && !row.facts.fixedModel && !row.facts.remote;
    const seedKey = `${seed} ${isLive}`;
    const earlier = bySeed.get(seedKey);
    const { regradeOf } = batch.options;
    // A regrade says nothing of conversations that came after those that it graded.
    if (regradeOf !== undefined && [...bySeed.values()].some((each) => each.conversationsOf !== conversationsOf))
      continue;
    for (const trial of passed) earlier?.failedTrials.delete(trial);
    if (isFailing({ outcome })) {
      bySeed.delete(seedKey);
      bySeed.set(seedKey, {
        scenario: row.scenario,
        variant: row.variant,
        seed,
        trials: Math.max(row.trials, earlier?.trials ?? 0),
        batch: batch.id,
        conversationsOf,
        isLive,
        file: resolve(batch.directory, row.file ?? ""),
        // Of two results of a trial, the real failure is kept.
        failedTrials: new Map(
          [...failed, ...(earlier?.failedTrials ?? [])].sort(([, a], [, b]) => Number(b) - Number(a)),
        ),
      });
    } else {
      // A floor excuses failed trials only among as many as it was held to before.
      if (earlier && counts.trials >= earlier.trials) earlier.failedTrials.clear();
      for (const [each, { failedTrials }] of bySeed)
        if ([...failedTrials.values()].every((isTapeMiss) => isTapeMiss)) bySeed.delete(each);
    }
    if (bySeed.size > 0) open.set(key, bySeed);
    else open.delete(key);
  }
}
