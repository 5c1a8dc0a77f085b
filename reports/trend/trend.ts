/** Pass rate, scores, latency and cost over batches. */
import { join, resolve, sep } from "node:path";
import { mean } from "../../engine/scoring/measures.ts";
import { type BatchInHistory, batchHistory } from "../../engine/store/batch-history.ts";
import type { PlannedCase } from "../../engine/store/record.ts";
import type { Batch } from "../../engine/store/store.ts";
import { type BatchReader, type CaseResult, caseResultsOf } from "../compare/pairing.ts";
import { summariseScores } from "../statistics/score-summary.ts";
import { caseKey, RunTally, sumVerdictCounts, type VerdictCounts } from "../statistics/tally.ts";
import { averageScore } from "../statistics/totals.ts";
import { type CaseInBatch, marksOfCase, type TrendMark } from "./marks.ts";

/** One batch. Latency, cost and scores are means of the cases' means, and null is unknown. */
export interface TrendPoint extends VerdictCounts, Pick<Batch, "startedAt" | "label" | "gitCommit"> {
  batch: number;
  cases: number;
  runs: number;
  /** More than `runs` for a shard, and for a batch that was interrupted. */
  plannedRuns: number;
  passRate: number;
  latencyMs: number | null;
  costUsd: number | null;
  /** The scenarios' own scores and the judges' criteria. */
  scores: Record<string, number>;
  /** The names of those that only pass or fail, so that the mean is a rate. */
  rateScores: string[];
  /** Set if it ran only a part of the suite of that earlier batch, so that their figures do not compare. */
  partOf?: number;
  /** Set if it graded the runs of that batch again. Null if a merge did not bring that batch. */
  regradeOf?: number | null;
}

export interface Trend {
  /** Oldest first. */
  batches: TrendPoint[];
  marks: TrendMark[];
}

export interface TrendOptions {
  /** How many of the latest batches to give. */
  last: number;
  includes?(planned: PlannedCase): boolean;
}

interface BatchResults {
  batch: BatchInHistory;
  results: CaseResult[];
  plannedRuns: number;
}

export function trendOf(store: BatchReader & { batches(): Batch[] }, { last, includes }: TrendOptions): Trend {
  const all = batchHistory(store.batches()).flatMap((batch): BatchResults[] => {
    const plan = store.plan(batch.id).filter((row) => includes?.(row) ?? true);
    const results = plan.length > 0 ? caseResultsOf(plan, RunTally.of(store.runs(batch.id))) : [];
    const plannedRuns = plan.reduce((sum, { trials }) => sum + trials, 0);
    return results.length > 0 ? [{ batch, results, plannedRuns }] : [];
  });
  const shown = pointsOf(all).slice(-last);
  const marks = [...caseHistoriesOf(all)].flatMap(marksOfCase);
  return { batches: shown, marks: shown.flatMap(({ batch }) => marks.filter((mark) => mark.batch === batch)) };
}

function caseHistoriesOf(all: readonly BatchResults[]): Iterable<CaseInBatch[]> {
  const histories = new Map<string, CaseInBatch[]>();
  for (const { batch, results } of all) {
    for (const result of results) {
      const history = histories.get(caseKey(result)) ?? [];
      // A regrade says nothing of conversations that came after those that it graded.
      const latest = history.at(-1)?.batch.conversationsOf ?? batch.conversationsOf;
      if (batch.options.regradeOf === undefined || latest === batch.conversationsOf) history.push({ ...result, batch });
      histories.set(caseKey(result), history);
    }
  }
  return histories.values();
}

const foldersOf = ({ options: { paths } }: Batch): string[] =>
  (paths.length > 0 ? paths : ["."]).map((path) => join(resolve(path), sep));

const isInPathsOf = (inner: Batch, outer: Batch): boolean =>
  foldersOf(inner).every((path) => foldersOf(outer).some((folder) => path.startsWith(folder)));

/** Whether it left out cases of `whole` that are still in the suite. Of Vitest's batches only the cases are known. */
function isPartialRunOfSuite({ batch, results, plannedRuns }: BatchResults, whole: BatchResults): boolean {
  const keys = new Set(results.map(caseKey));
  const sharedCount = whole.results.filter((result) => keys.has(caseKey(result))).length;
  if (sharedCount === whole.results.length) return false;
  const { selection, variants, vitest } = batch.options;
  if (vitest) return sharedCount === keys.size;
  const isNarrowed = Boolean(selection ?? variants) || sumVerdictCounts(results).runs < plannedRuns;
  return isInPathsOf(batch, whole.batch) && (isNarrowed || !isInPathsOf(whole.batch, batch));
}

function pointsOf(all: readonly BatchResults[]): TrendPoint[] {
  let whole: BatchResults | undefined;
  return all.map((each) => {
    const { batch, results, plannedRuns } = each;
    const { id, startedAt, label, gitCommit, options } = batch;
    const partOf = whole && isPartialRunOfSuite(each, whole) ? whole.batch.id : undefined;
    if (partOf === undefined && options.regradeOf === undefined) whole = each;
    const counts = sumVerdictCounts(results);
    const meanOf = (name: string): number | null => mean(results.map(({ totals }) => averageScore(totals, name)));
    const scores = summariseScores(results);
    return {
      batch: id,
      startedAt,
      label,
      gitCommit,
      cases: results.length,
      ...counts,
      plannedRuns,
      passRate: counts.pass / counts.runs,
      latencyMs: meanOf("latency"),
      costUsd: meanOf("cost"),
      scores: Object.fromEntries(scores.map((score) => [score.name, score.mean])),
      rateScores: scores.flatMap(({ name, isRate }) => (isRate ? name : [])),
      partOf,
      regradeOf: options.regradeOf,
    };
  });
}
