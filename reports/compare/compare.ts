/** Says whether a variant, or a later batch, is better or worse than its baseline. */
import { InputError } from "../../engine/input/errors.ts";
import { MEASURES, type Measure } from "../../engine/scoring/measures.ts";
import { unusedInstructions } from "../coverage/names.ts";
import { holm } from "../statistics/holm.ts";
import { ALPHA, fewestDifferences, type Interval } from "../statistics/sign-flip.ts";
import { countsOf, Tally } from "../statistics/tally.ts";
import { averageOf } from "../statistics/totals.ts";
import { wilson } from "../statistics/wilson.ts";
import { caveatsOf, isBehaviourUntested } from "./caveats.ts";
import { type Estimate, estimate, estimateRate } from "./estimate.ts";
import { type Batches, type CaseResult, caseResultsOf, type Pairing, pairBatches, pairVariants } from "./pairing.ts";

export const DEFAULT_MARGIN = 0.05;

export type Metric = "pass" | Measure;

export interface Comparison extends Estimate {
  baseline: string;
  variant: string;
  metric: Metric;
  /** After Holm's correction across the variants. */
  p: number;
  /** The largest difference that counts as none, in the metric's unit. */
  margin: number;
  verdict: "better" | "worse" | "equivalent" | "inconclusive";
  /** For "pass": Wilson's 95% interval for each side's rate, with the scenarios as the samples. */
  baselineInterval?: Interval;
  variantInterval?: Interval;
  /** For "pass": how many runs of each side were errors. */
  baselineErrors?: number;
  variantErrors?: number;
}

export interface Compared {
  comparisons: Comparison[];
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
export function compareVariants(store: Batches, batch: number, options: CompareOptions = {}): Compared {
  const { baseline, margin } = options;
  const plan = store.plan(batch);
  const names = new Set(plan.map(({ variant }) => variant));
  if (baseline !== undefined && !names.has(baseline)) {
    throw new InputError(`Batch ${batch} has no variant ${baseline}. It has: ${[...names].join(", ")}.`);
  }
  if (names.size < 2) return { comparisons: [], notes: [] };
  const tally = Tally.of(store.runs(batch));
  const unusedVariants = unusedInstructions(plan, tally.askedModels);
  return compare(pairVariants(plan, caseResultsOf(plan, tally), baseline), margin, unusedVariants);
}

export function compareBatches(store: Batches, baseline: number, batch: number, margin?: number): Compared {
  return compare(pairBatches(store, baseline, batch), margin);
}

/** A variant in `unusedVariants` has a fault, described there, that makes a tie with it mean nothing. */
function compare(pairings: Pairing[], margin = DEFAULT_MARGIN, unusedVariants = new Map<string, string>()): Compared {
  const byMetric = [comparePassRates(pairings, margin), ...MEASURES.map((of) => compareMeasure(pairings, of, margin))];
  const compared: Compared = { comparisons: [], notes: [] };
  const fewest = fewestDifferences(pairings.filter(({ pairs }) => pairs.length > 0).length || 1);
  for (const pairing of pairings) {
    const { baseline, variant, pairs } = pairing;
    const faults = [baseline, variant].flatMap((name) => unusedVariants.get(name) ?? []);
    const untested = pairs.some(isBehaviourUntested);
    for (const comparison of byMetric.flatMap((family) => family.get(pairing) ?? [])) {
      const isBehaviour = comparison.metric !== "cost" && comparison.metric !== "tokens";
      const hadToTie = faults.length > 0 || (untested && isBehaviour);
      if (hadToTie && comparison.verdict === "equivalent") comparison.verdict = "inconclusive";
      if (comparison.scenarios < fewest) comparison.detectable = null;
      compared.comparisons.push(comparison);
    }
    compared.notes.push(...[...faults, ...caveatsOf(pairing, fewest)].map((text) => ({ baseline, variant, text })));
  }
  return compared;
}

type ComparisonsByPairing = Map<Pairing, Comparison>;

function comparePassRates(pairings: Pairing[], margin: number): ComparisonsByPairing {
  const rate = ({ pass, error, trials }: CaseResult, errorsPass: boolean): number =>
    (errorsPass ? pass + error : pass) / trials;
  const withErrorsPassing = (side?: 0 | 1): ComparisonsByPairing =>
    judge(pairings, "pass", margin, ({ pairs }) =>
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
    comparison.baselineInterval = wilson(comparison.baselineMean, comparison.scenarios);
    comparison.variantInterval = wilson(comparison.variantMean, comparison.scenarios);
    comparison.baselineErrors = countsOf(pairing.pairs.map(([before]) => before)).error;
    comparison.variantErrors = countsOf(pairing.pairs.map(([, after]) => after)).error;
  }
  return family;
}

function compareMeasure(pairings: Pairing[], measure: Measure, margin: number): ComparisonsByPairing {
  return judge(pairings, measure, margin, ({ pairs }) =>
    pairs
      .map((pair) => pair.map(({ totals }) => averageOf(totals, measure)))
      .filter((values): values is [number, number] => !values.includes(null)),
  );
}

/** Judges one metric for all the pairings at once, since each one's p-value is corrected for the others. */
function judge(
  pairings: Pairing[],
  metric: Metric,
  share: number,
  valuesOf: (pairing: Pairing) => [before: number, after: number][],
): ComparisonsByPairing {
  const isRate = metric === "pass";
  const known = pairings.flatMap((pairing) => {
    const values = valuesOf(pairing);
    return values.length === 0 ? [] : [{ pairing, found: isRate ? estimateRate(values) : estimate(values) }];
  });
  const ps = holm(known.map(({ found }) => found.unadjustedP));
  return new Map(
    known.map(({ pairing, found }, index) => {
      const { baseline, variant } = pairing;
      const p = ps[index] as number;
      const margin = isRate ? share : share * found.baselineMean;
      const verdict = verdictOf(isRate ? found.difference : -found.difference, found.interval, p, margin);
      return [pairing, { baseline, variant, metric, ...found, p, margin, verdict }];
    }),
  );
}

function verdictOf(gain: number, interval: Interval | null, p: number, margin: number): Comparison["verdict"] {
  if (p <= ALPHA) return gain > 0 ? "better" : "worse";
  return interval?.every((end) => Math.abs(end) <= margin) ? "equivalent" : "inconclusive";
}
