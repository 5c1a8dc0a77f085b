/** Says whether a variant, or a later batch, is better or worse than its baseline. */
import { InputError } from "../../engine/input/errors.ts";
import { MEASURE_NAMES, type Measure, VOICE_MEASURE_NAMES, type VoiceMeasure } from "../../engine/scoring/measures.ts";
import { unusedVariantOverrideMessages } from "../coverage/names.ts";
import { holmAdjustedPValues } from "../statistics/holm.ts";
import { minSamplesForSignificance } from "../statistics/sign-flip.ts";
import { RunTally, sumVerdictCounts } from "../statistics/tally.ts";
import { averageScore } from "../statistics/totals.ts";
import { wilsonInterval } from "../statistics/wilson.ts";
import { comparisonCaveats, correctionCaveats, isBehaviourUntested } from "./caveats.ts";
import { failedRunsCaveats, recheckWithoutFailedRuns } from "./failed-runs.ts";
import { comparisonVerdict, estimateWithMargin, type MetricComparison } from "./metric-comparison.ts";
import {
  type BatchReader,
  type CaseResult,
  caseResultsOf,
  type PairedCases,
  pairBatches,
  pairVariants,
} from "./pairing.ts";
import { compareScores } from "./scores.ts";
import { countExactlyTiedScenarios } from "./shared-ties.ts";

export const DEFAULT_EQUIVALENCE_MARGIN = 0.05;

export type BuiltInMetric = "pass" | Measure | VoiceMeasure;

/** Those between 0 and 1, whose margin is in points. */
const RATE_METRICS: readonly BuiltInMetric[] = ["pass", "cutIns", "earlyEnds"];

export interface ComparisonReport {
  comparisons: MetricComparison[];
  /** Sentences to show beside the comparisons of that baseline and variant. */
  notes: { baseline: string; variant: string; text: string }[];
}

export interface CompareOptions {
  /** A share of the baseline's figure; for the pass rate, of the runs. */
  margin?: number;
  /** The variant to set the others against. By default it is each scenario's first. */
  baseline?: string;
}

/** A batch without variants has no comparisons. */
export function compareVariants(store: BatchReader, batch: number, options: CompareOptions = {}): ComparisonReport {
  const { baseline, margin } = options;
  const plan = store.plan(batch);
  const names = new Set(plan.map(({ variant }) => variant));
  if (baseline !== undefined && !names.has(baseline)) {
    throw new InputError(`Batch ${batch} has no variant ${baseline}. It has: ${[...names].join(", ")}.`);
  }
  if (names.size < 2) return { comparisons: [], notes: [] };
  const tally = RunTally.of(store.runs(batch));
  const unusedVariants = unusedVariantOverrideMessages(plan, tally.askedModels);
  return comparePairings(pairVariants(plan, caseResultsOf(plan, tally), baseline), margin, unusedVariants);
}

export function compareBatches(store: BatchReader, baseline: number, batch: number, margin?: number): ComparisonReport {
  return comparePairings(pairBatches(store, baseline, batch), margin);
}

/** A variant in `unusedVariants` has a fault, described there, that makes a tie with it mean nothing. */
function comparePairings(
  pairings: PairedCases[],
  margin = DEFAULT_EQUIVALENCE_MARGIN,
  unusedVariants = new Map<string, string>(),
): ComparisonReport {
  const byMetric = [
    comparePassRates(pairings, margin),
    ...[...MEASURE_NAMES, ...VOICE_MEASURE_NAMES].map((of) => compareMeasure(pairings, of, margin)),
  ];
  const byScore = compareScores(pairings, margin);
  const compared: ComparisonReport = { comparisons: [], notes: [] };
  const fewest = minSamplesForSignificance(pairings.filter(({ pairs }) => pairs.length > 0).length || 1);
  for (const pairing of pairings) {
    const { baseline, variant, pairs } = pairing;
    const faults = [baseline, variant].flatMap((name) => unusedVariants.get(name) ?? []);
    const untested = pairs.some(isBehaviourUntested);
    const tied = countExactlyTiedScenarios(pairing);
    const differing = pairs.length - tied;
    const hasTooFewDiffering = tied > 0 && differing < fewest;
    // Ties narrow an interval to nothing, so they show equivalence only if they bound the share of scenarios that differ.
    const restsOnTies = hasTooFewDiffering && wilsonInterval(differing / pairs.length, pairs.length)[1] > margin;
    const { comparisons: scores = [], notes: scoreNotes = [] } = byScore.get(pairing) ?? {};
    const builtIn = byMetric.flatMap((family) => family.get(pairing) ?? []);
    for (const comparison of [...builtIn, ...scores]) {
      const { metric, score, baselineMean, variantMean } = comparison;
      // Most agents make no speculative calls.
      if (!score && metric.startsWith("discarded") && baselineMean === 0 && variantMean === 0) continue;
      const isBehaviour = metric !== "cost" && metric !== "tokens";
      const hadToTie = faults.length > 0 || restsOnTies || (untested && isBehaviour);
      if (hadToTie && comparison.verdict === "equivalent") comparison.verdict = "inconclusive";
      if (comparison.scenarios < fewest || hasTooFewDiffering) comparison.detectable = null;
      compared.comparisons.push(comparison);
    }
    const caveats = [
      ...failedRunsCaveats(builtIn, pairing),
      ...correctionCaveats([...builtIn, ...scores]),
      ...comparisonCaveats(pairing, fewest),
    ];
    compared.notes.push(...[...faults, ...caveats, ...scoreNotes].map((text) => ({ baseline, variant, text })));
  }
  return compared;
}

type ComparisonsByPairing = Map<PairedCases, MetricComparison>;

function comparePassRates(pairings: PairedCases[], margin: number): ComparisonsByPairing {
  const rate = ({ pass, error, trials }: CaseResult, errorsPass: boolean): number =>
    (errorsPass ? pass + error : pass) / trials;
  const withErrorsPassing = (side?: 0 | 1): ComparisonsByPairing =>
    compareMetric(pairings, "pass", margin, ({ pairs }) =>
      pairs.map(([before, after]) => [rate(before, side === 0), rate(after, side === 1)]),
    );
  const family = withErrorsPassing();
  // An error is a run that the bench could not judge, so a verdict must hold whichever way those would have gone.
  const hasErrors = pairings.some(({ pairs }) => pairs.flat().some(({ error }) => error > 0));
  const extremes = hasErrors ? [withErrorsPassing(0), withErrorsPassing(1)] : [];
  for (const [pairing, comparison] of family) {
    if (extremes.some((other) => other.get(pairing)?.verdict !== comparison.verdict)) {
      comparison.verdict = "inconclusive";
    }
    comparison.baselineInterval = wilsonInterval(comparison.baselineMean, comparison.scenarios);
    comparison.variantInterval = wilsonInterval(comparison.variantMean, comparison.scenarios);
    comparison.baselineErrors = sumVerdictCounts(pairing.pairs.map(([before]) => before)).error;
    comparison.variantErrors = sumVerdictCounts(pairing.pairs.map(([, after]) => after)).error;
  }
  return family;
}

function compareMeasure(
  pairings: PairedCases[],
  measure: Measure | VoiceMeasure,
  margin: number,
): ComparisonsByPairing {
  const family = compareMetric(pairings, measure, margin, ({ pairs }) =>
    pairs
      .map((pair) => pair.map(({ totals }) => averageScore(totals, measure)))
      .filter((values): values is [number, number] => !values.includes(null)),
  );
  return new Map(
    Array.from(family, ([pairing, comparison]) => [pairing, recheckWithoutFailedRuns(comparison, pairing)]),
  );
}

/** Judges one metric for all the pairings at once, since each one's p-value is corrected for the others. */
function compareMetric(
  pairings: PairedCases[],
  metric: BuiltInMetric,
  share: number,
  valuesOf: (pairing: PairedCases) => [before: number, after: number][],
): ComparisonsByPairing {
  const isRate = RATE_METRICS.includes(metric);
  const known = pairings.flatMap((pairing) => {
    const values = valuesOf(pairing);
    return values.length === 0 ? [] : [{ pairing, found: estimateWithMargin(values, isRate, share) }];
  });
  const ps = holmAdjustedPValues(known.map(({ found }) => found.unadjustedP));
  return new Map(
    known.map(({ pairing, found }, index) => {
      const { baseline, variant } = pairing;
      const p = ps[index] as number;
      const verdict = comparisonVerdict(found, p, metric !== "pass");
      return [pairing, { baseline, variant, metric, ...found, p, verdict }];
    }),
  );
}
