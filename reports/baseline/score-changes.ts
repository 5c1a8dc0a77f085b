/** Holds a batch's scores to those of the baseline, allowing for chance where a real model's answers are new. */
import { formatScoreValue } from "../score-text.ts";
import { maxMeanDifferenceByChance } from "../statistics/sample.ts";
import { signFlipPValue } from "../statistics/sign-flip.ts";
import { caseKey, caseName } from "../statistics/tally.ts";
import { wilsonInterval } from "../statistics/wilson.ts";
import { countWithNoun, formatPercent, toSingleLine } from "../text.ts";
import type { BaselineCase } from "./baseline.ts";
import { type BaselineDifference, ROUNDING_TOLERANCE } from "./difference.ts";
import type { BaselineScore } from "./scores.ts";

/** A few trials of a score in whole numbers often agree by chance, so its spread is at least this share of its size. */
const MIN_RELATIVE_SD = 0.15;
/** Two-sided, so a score that has not changed is found worse over the suite in one new recording of 200. */
const SUITE_SIGNIFICANCE_LEVEL = 0.01;

interface ScorePair {
  entry: BaselineCase;
  was: BaselineScore;
  is: BaselineScore;
  isRate: boolean;
  /** How much worse the mean is, and how much the limit allows. */
  loss: number;
  allowedLoss: number;
  hasNewAnswers: boolean;
}

export interface ScoreChanges {
  /** By `caseKey`. */
  differences: Map<string, BaselineDifference[]>;
  /** What passed without being held to the limit. */
  notes: string[];
}

export function scoreChanges(
  baseline: readonly BaselineCase[],
  batch: readonly BaselineCase[],
  maxScoreDrop: number,
): ScoreChanges {
  const earlier = new Map(baseline.map((entry) => [caseKey(entry), entry]));
  const differences = new Map(batch.map((entry): [string, BaselineDifference[]] => [caseKey(entry), []]));
  const pairs: ScorePair[] = [];
  let unrecorded = 0;
  for (const entry of batch) {
    const before = earlier.get(caseKey(entry));
    if (!before || entry.verdict === "error") continue;
    const current = new Map(entry.scores?.map((score) => [score.name, score]));
    const hasNewAnswers = hasNewAgentAnswers(before, entry);
    for (const was of before.scores ?? []) {
      const is = current.get(was.name);
      current.delete(was.name);
      const mayBeAbsentByChance = hasNewAnswers && was.count < before.trials;
      if (is) pairs.push(scorePairOf(entry, was, is, hasNewAnswers, maxScoreDrop));
      else if (!mayBeAbsentByChance) differences.get(caseKey(entry))?.push(missingScoreDifference(was));
    }
    unrecorded += current.size;
  }
  const worseOverSuite = pairsWorseOverSuite(pairs);
  const excused: ScorePair[] = [];
  for (const pair of pairs.filter(({ loss, allowedLoss }) => loss > allowedLoss)) {
    if (pair.hasNewAnswers && !exceedsChance(pair) && !worseOverSuite.has(pair)) excused.push(pair);
    else differences.get(caseKey(pair.entry))?.push(worseScoreDifference(pair, maxScoreDrop));
  }
  const lacking = `The baseline lacks ${countWithNoun(unrecorded, "score")} of its cases, which --update-baseline adds.`;
  return {
    differences,
    notes: [...describeLossesWithinChance(excused), ...describeScoreRises(pairs), ...(unrecorded > 0 ? [lacking] : [])],
  };
}

/** A remote agent has no `recording`, so its answers may always be new. */
const hasNewAgentAnswers = (before: BaselineCase, after: BaselineCase): boolean =>
  after.realModel === true && (!after.recording || before.recording?.checksum !== after.recording.checksum);

function scorePairOf(
  entry: BaselineCase,
  was: BaselineScore,
  is: BaselineScore,
  hasNewAnswers: boolean,
  limit: number,
): ScorePair {
  const isRate = Boolean(was.isRate && is.isRate);
  const loss = is.lowerIsBetter ? is.mean - was.mean : was.mean - is.mean;
  const allowedLoss = (limit + ROUNDING_TOLERANCE) * (isRate ? 1 : Math.abs(was.mean));
  return { entry, was, is, isRate, loss, allowedLoss, hasNewAnswers: hasNewAnswers || is.noisy === true };
}

function exceedsChance({ was, is, isRate, loss }: ScorePair): boolean {
  if (isRate) return wilsonInterval(is.mean, is.count)[1] < wilsonInterval(was.mean, was.count)[0];
  const minSd = MIN_RELATIVE_SD * Math.max(Math.abs(was.mean), Math.abs(is.mean));
  return loss > (maxMeanDifferenceByChance(was, is, minSd) ?? Number.POSITIVE_INFINITY);
}

/** One trial shows no spread, but a score that worsens in scenario after scenario is no chance. */
function pairsWorseOverSuite(pairs: readonly ScorePair[]): Set<ScorePair> {
  const groups = new Map<string, ScorePair[]>();
  for (const pair of pairs.filter(({ hasNewAnswers }) => hasNewAnswers)) {
    const key = JSON.stringify([pair.entry.variant, pair.is.name]);
    if (!groups.has(key)) groups.set(key, []);
    groups.get(key)?.push(pair);
  }
  const isWorse = (group: ScorePair[]): boolean =>
    group.reduce((total, { loss, allowedLoss }) => total + loss - allowedLoss, 0) > 0 &&
    signFlipPValue(group.map(({ loss }) => loss)) <= SUITE_SIGNIFICANCE_LEVEL;
  return new Set([...groups.values()].filter(isWorse).flat());
}

const missingScoreDifference = ({ name, mean, isRate }: BaselineScore): BaselineDifference => ({
  kind: "score",
  score: name,
  message: `No trial has the score "${toSingleLine(name)}" any more.`,
  baseline: formatScoreValue(mean, isRate),
  now: "none",
});

function worseScoreDifference({ was, is, isRate, loss }: ScorePair, limit: number): BaselineDifference {
  const formatShare = (share: number): string => formatPercent(share).replace("%", isRate ? " points" : "%");
  const size =
    was.mean === 0
      ? "from 0"
      : `by ${formatShare(isRate ? loss : loss / Math.abs(was.mean))}, past the limit of ${formatShare(limit)}`;
  return {
    kind: "score",
    score: is.name,
    message: `The score "${toSingleLine(is.name)}" ${is.lowerIsBetter ? "rose" : "fell"} ${size}.`,
    baseline: formatScoreValue(was.mean, isRate),
    now: formatScoreValue(is.mean, isRate),
  };
}

/** A number is taken as better when higher, which is wrong for a count of words or errors that does not say otherwise. */
function describeScoreRises(pairs: readonly ScorePair[]): string[] {
  const risen = pairs.filter(
    ({ is, isRate, loss, allowedLoss }) => !isRate && !is.lowerIsBetter && -loss > allowedLoss,
  );
  return Array.from(
    new Map(risen.map((pair) => [pair.is.name, pair])).values(),
    ({ entry, was, is }) =>
      `The score "${toSingleLine(is.name)}" rose from ${formatScoreValue(was.mean, false)} to ${formatScoreValue(is.mean, false)} in ${toSingleLine(caseName(entry))}, ` +
      "which passes. If lower is better, return { score, lowerIsBetter: true }.",
  );
}

function describeLossesWithinChance(excused: readonly ScorePair[]): string[] {
  if (!excused[0]) return [];
  const { entry, was, is, isRate } = excused[0];
  const [from, to] = [formatScoreValue(was.mean, isRate), formatScoreValue(is.mean, isRate)];
  return [
    `${countWithNoun(excused.length, "score")} worsened past the limit, but by no more than a model's new answers may explain, ` +
      `as "${toSingleLine(is.name)}" did in ${toSingleLine(caseName(entry))}, from ${from} to ${to}. More trials would tell.`,
  ];
}
