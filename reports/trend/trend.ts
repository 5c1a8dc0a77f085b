/** Pass rate, scores, latency and cost over batches. */
import { mean } from "../../engine/scoring/measures.ts";
import type { PlannedCase } from "../../engine/store/record.ts";
import { type Batch, isExploreBatch } from "../../engine/store/store.ts";
import { type BatchReader, type CaseResult, caseResultsOf } from "../compare/pairing.ts";
import { summariseScores } from "../statistics/score-summary.ts";
import { caseKey, RunTally, sumVerdictCounts, type VerdictCounts } from "../statistics/tally.ts";
import { averageScore } from "../statistics/totals.ts";
import { marksOfCase, type TrendMark } from "./marks.ts";

/** One batch. Latency, cost and scores are means of the cases' means, and null is unknown. */
export interface TrendPoint extends VerdictCounts, Pick<Batch, "startedAt" | "label" | "gitCommit"> {
  batch: number;
  cases: number;
  runs: number;
  passRate: number;
  latencyMs: number | null;
  costUsd: number | null;
  /** The scenarios' own scores and the judges' criteria. */
  scores: Record<string, number>;
  /** The names of those that only pass or fail, so that the mean is a rate. */
  rateScores: string[];
  /** Set if it ran only some of the cases of that earlier batch, so that their figures do not compare. */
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
  batch: Batch;
  results: CaseResult[];
}

export function trendOf(store: BatchReader & { batches(): Batch[] }, { last, includes }: TrendOptions): Trend {
  // A merge gives earlier batches later ids.
  const batches = store.batches().sort((a, b) => a.startedAt.localeCompare(b.startedAt));
  const all = batches.flatMap((batch): BatchResults[] => {
    const plan = isExploreBatch(batch) ? [] : store.plan(batch.id).filter((row) => includes?.(row) ?? true);
    const results = plan.length > 0 ? caseResultsOf(plan, RunTally.of(store.runs(batch.id))) : [];
    return results.length > 0 ? [{ batch, results }] : [];
  });
  const shown = pointsOf(all).slice(-last);
  const marks = [...historiesOf(all)].flatMap(marksOfCase);
  return { batches: shown, marks: shown.flatMap(({ batch }) => marks.filter((mark) => mark.batch === batch)) };
}

function historiesOf(all: readonly BatchResults[]): Iterable<(CaseResult & { batch: number })[]> {
  const histories = new Map<string, (CaseResult & { batch: number })[]>();
  for (const { batch, results } of all) {
    for (const result of results) {
      const history = histories.get(caseKey(result)) ?? [];
      history.push({ ...result, batch: batch.id });
      histories.set(caseKey(result), history);
    }
  }
  return histories.values();
}

function pointsOf(all: readonly BatchResults[]): TrendPoint[] {
  let whole = { batch: 0, keys: new Set<string>() };
  return all.map(({ batch: { id, startedAt, label, gitCommit, options }, results }) => {
    const keys = results.map(caseKey);
    const isPart = keys.length < whole.keys.size && keys.every((key) => whole.keys.has(key));
    if (!isPart) whole = { batch: id, keys: new Set(keys) };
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
      passRate: counts.pass / counts.runs,
      latencyMs: meanOf("latency"),
      costUsd: meanOf("cost"),
      scores: Object.fromEntries(scores.map((score) => [score.name, score.mean])),
      rateScores: scores.flatMap(({ name, isRate }) => (isRate ? name : [])),
      partOf: isPart ? whole.batch : undefined,
      regradeOf: options.regradeOf,
    };
  });
}
