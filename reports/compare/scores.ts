/** Compares the scenarios' own scores and the judges' criteria. */
import { shortScoreName } from "../score-text.ts";
import { holmAdjustedPValues } from "../statistics/holm.ts";
import { compareByName, isSummarisedScoreName } from "../statistics/score-summary.ts";
import { minSamplesForSignificance } from "../statistics/sign-flip.ts";
import { averageScore, type ScoreTotal } from "../statistics/totals.ts";
import { listFirstNames } from "./caveats.ts";
import { areEqualButForRounding, type PairedValues } from "./estimate.ts";
import { comparisonVerdict, estimateWithMargin, type MetricComparison, type ScoreScale } from "./metric-comparison.ts";
import type { CaseResult, PairedCases } from "./pairing.ts";

/** One score in one pairing. */
interface PairedScore extends ScoreScale {
  name: string;
  pairing: PairedCases;
  /** The scenarios that have it on both sides, or would have had their runs been graded. */
  pairs: PairedCases["pairs"];
  /** Each scenario's mean on each side, where both have one. */
  values: PairedValues;
  range: [min: number, max: number];
  hasMixedDirections: boolean;
  isMissingFromRuns: boolean;
  /** Whether some scenario defines it on one side only. */
  isOneSided: boolean;
}

export interface ScoreComparisons {
  comparisons: MetricComparison[];
  notes: string[];
}

/** All the scores of all the pairings are one family for Holm's correction, since a suite may have dozens. */
export function compareScores(pairings: readonly PairedCases[], share: number): Map<PairedCases, ScoreComparisons> {
  const scores = pairings.flatMap(pairedScoresOf);
  const known = scores.filter(({ values }) => values.length > 0);
  const family = known.filter(canBeSignificant);
  const estimates = new Map(known.map((score) => [score, estimateWithMargin(score.values, score.isRate, share)]));
  const adjusted = holmAdjustedPValues(family.map((score) => estimates.get(score)?.unadjustedP ?? 1));
  const adjustedPs = new Map(family.map((score, index) => [score, adjusted[index]]));
  const compared = new Map(
    pairings.map((pairing): [PairedCases, ScoreComparisons] => {
      const own = scores.filter((score) => score.pairing === pairing);
      return [pairing, { comparisons: [], notes: scoreCaveats(own, family.length) }];
    }),
  );
  for (const [score, estimate] of estimates) {
    const { name, pairing, isRate, lowerIsBetter } = score;
    const p = adjustedPs.get(score) ?? estimate.unadjustedP;
    const verdict = comparisonVerdict(estimate, p, lowerIsBetter);
    const holdsWith = (values: PairedValues): boolean => {
      const extreme = estimateWithMargin(values, isRate, share);
      return comparisonVerdict(extreme, (extreme.unadjustedP * p) / estimate.unadjustedP, lowerIsBetter) === verdict;
    };
    const holds =
      !score.hasMixedDirections && (!score.isMissingFromRuns || valuesWithMissingAtExtremes(score).every(holdsWith));
    compared.get(pairing)?.comparisons.push({
      baseline: pairing.baseline,
      variant: pairing.variant,
      metric: name,
      ...estimate,
      p,
      verdict: holds ? verdict : "inconclusive",
      score: { isRate, lowerIsBetter },
    });
  }
  return compared;
}

/** One that differs in too few scenarios can give no finding, so it need not weaken the rest. Tarone (1990), Biometrics 46. */
const canBeSignificant = ({ values }: PairedScore): boolean =>
  values.filter(([before, after]) => !areEqualButForRounding(before, after)).length >= minSamplesForSignificance(1);

/** Only a conversation that ran to its end is held to the invariants, or given its scenario's scores. */
const hasGradedRun = ({ totals }: CaseResult): boolean => totals.has("invariants");

function pairedScoresOf(pairing: PairedCases): PairedScore[] {
  const byName = new Map<string, PairedCases["pairs"]>();
  for (const pair of pairing.pairs) {
    for (const name of new Set(pair.flatMap(({ totals }) => [...totals.keys()].filter(isSummarisedScoreName)))) {
      if (!byName.has(name)) byName.set(name, []);
      byName.get(name)?.push(pair);
    }
  }
  const scores = Array.from(byName, ([name, having]) => pairedScoreOf(name, pairing, having));
  return scores.sort((a, b) => b.values.length - a.values.length || compareByName(a, b));
}

function pairedScoreOf(name: string, pairing: PairedCases, having: PairedCases["pairs"]): PairedScore {
  const pairs = having.filter((pair) => pair.every((side) => side.totals.has(name) || !hasGradedRun(side)));
  const totalsOf = (sides: CaseResult[]): ScoreTotal[] => sides.flatMap(({ totals }) => totals.get(name) ?? []);
  const totals = totalsOf(pairs.flat());
  const isRate = totals.every((total) => total.isRate);
  // The later side decides, so that adding `lowerIsBetter` applies against earlier batches.
  const directions = new Set(totalsOf(pairs.map(([, after]) => after)).map((total) => total.lowerIsBetter));
  return {
    name,
    pairing,
    pairs,
    values: pairs
      .map((pair) => pair.map((side) => averageScore(side.totals, name)))
      .filter((means): means is [number, number] => !means.includes(null)),
    range: isRate ? [0, 1] : [Math.min(...totals.map(({ min }) => min)), Math.max(...totals.map(({ max }) => max))],
    isRate,
    lowerIsBetter: directions.has(true),
    hasMixedDirections: directions.size > 1,
    isMissingFromRuns: pairs.flat().some((side) => side.totals.get(name)?.runs !== side.trials),
    isOneSided: pairs.length < having.length,
  };
}

/** The values had each run without the score got one end of its range on one side, and the other end on the other. */
function valuesWithMissingAtExtremes({ name, pairs, range: [min, max] }: PairedScore): PairedValues[] {
  const meanWith = ({ totals, trials }: CaseResult, missingValue: number): number => {
    const { sum = 0, runs = 0 } = totals.get(name) ?? {};
    return (sum + (trials - runs) * missingValue) / trials;
  };
  return [
    pairs.map(([before, after]) => [meanWith(before, min), meanWith(after, max)]),
    pairs.map(([before, after]) => [meanWith(before, max), meanWith(after, min)]),
  ];
}

function scoreCaveats(scores: readonly PairedScore[], familySize: number): string[] {
  const namesOf = (matches: (score: PairedScore) => boolean): string =>
    listFirstNames(scores.filter(matches).map(({ name }) => shortScoreName(name)));
  const missing = namesOf(({ isMissingFromRuns }) => isMissingFromRuns);
  const oneSided = namesOf(({ isOneSided }) => isOneSided);
  const mixed = namesOf(({ hasMixedDirections }) => hasMixedDirections);
  const takenAsHigher = namesOf((score) => !score.isRate && !score.lowerIsBetter && canBeSignificant(score));
  return [
    takenAsHigher &&
      `Higher is taken as better for ${takenAsHigher}. If lower is, return { score, lowerIsBetter: true }.`,
    missing &&
      `Some runs have no value for ${missing}, as after a crash or an error. A verdict on a score is given only if it ` +
        "would hold had those runs got its lowest or its highest value.",
    oneSided && `Scenarios in which only one side has the score are left out of ${oneSided}.`,
    mixed && `Lower is better in only some scenarios of ${mixed}, so there is no verdict. Give each its own name.`,
    familySize > 1 && scores.length > 1
      ? `The p-values of scores are corrected for ${familySize} comparisons, so "better" or "worse" may take ` +
        `${minSamplesForSignificance(familySize)} scenarios that differ.`
      : "",
  ].filter(Boolean);
}
