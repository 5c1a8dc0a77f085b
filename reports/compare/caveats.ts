/** What a reader must know before acting on a comparison's figures. */
import { SIGNIFICANCE_LEVEL } from "../statistics/sign-flip.ts";
import { sumVerdictCounts } from "../statistics/tally.ts";
import { countWithNoun } from "../text.ts";
import type { MetricComparison } from "./metric-comparison.ts";
import type { PairedCases } from "./pairing.ts";
import { countExactlyTiedScenarios } from "./shared-ties.ts";

const MAX_NAMES_SHOWN = 3;

/** The first few in quotes, and the number of the rest. Empty if there are none. */
export function listFirstNames(names: readonly string[]): string {
  const shown = names.slice(0, MAX_NAMES_SHOWN).map((name) => `"${name}"`);
  return shown.join(", ") + (names.length > shown.length ? ` and ${names.length - shown.length} more` : "");
}

type CaseResultPair = PairedCases["pairs"][number];

const bothUseScriptedModel = (pair: CaseResultPair): boolean => pair.every(({ planned }) => planned.facts.fixedModel);

/** Whether two variants have scripts for models, and differ in nothing but these keys. */
function areScriptedAndDifferOnlyIn(pair: CaseResultPair, keys: readonly string[]): boolean {
  const overrides = pair.flatMap(({ planned }) => planned.facts.overrides);
  const areVariants = pair[0].variant !== pair[1].variant;
  return (
    areVariants && bothUseScriptedModel(pair) && overrides.length > 0 && overrides.every((key) => keys.includes(key))
  );
}

/** A script cannot react to a prompt, nor behave as the model that it is `like`, so a tie between two shows nothing. */
export const isBehaviourUntested = (pair: CaseResultPair): boolean =>
  areScriptedAndDifferOnlyIn(pair, ["instructions", "model", "models"]);

/** Explains an interval that excludes zero beside a p-value that finds nothing. */
export const correctionCaveats = (comparisons: readonly MetricComparison[]): string[] =>
  comparisons.some(({ p, unadjustedP }) => unadjustedP <= SIGNIFICANCE_LEVEL && p > SIGNIFICANCE_LEVEL)
    ? ["p is corrected for the number of comparisons and the intervals are not, so one can exclude 0 with no finding."]
    : [];

/** `fewest` is how many scenarios a finding takes. */
export function comparisonCaveats(pairing: PairedCases, fewest: number): string[] {
  const { baseline, variant, pairs, unpaired } = pairing;
  const tied = countExactlyTiedScenarios(pairing);
  const scenarios = (count: number): string =>
    count === pairs.length && count > 1 ? `all ${count} scenarios` : countWithNoun(count, "scenario");
  const sides = pairs.flat();
  const before = sumVerdictCounts(pairs.map(([side]) => side));
  const after = sumVerdictCounts(pairs.map(([, side]) => side));
  const untested = pairs.filter((pair) => areScriptedAndDifferOnlyIn(pair, ["instructions"])).length;
  const scripted = pairs.filter(bothUseScriptedModel).length - untested;
  const unvaried = pairs.filter((pair) => pair.every(({ trials, varied }) => trials > 1 && !varied)).length;
  const unfinished = sides.reduce((total, { trials, planned }) => total + Math.max(0, planned.trials - trials), 0);
  return [
    untested > 0 &&
      `Only the instructions differ, and the model is a fixed script in ${scenarios(untested)}. ` +
        "The prompt could not have changed behaviour there, only tokens and cost.",
    scripted > 0 &&
      `The model is a fixed script in ${scenarios(scripted)}: that tests code, and cannot test a prompt or a model.`,
    before.error + after.error > 0 &&
      `${baseline} has ${countWithNoun(before.error, "error")} in ${countWithNoun(before.runs, "run")}, and ${variant} has ` +
        `${after.error} in ${after.runs}. They count as not passing and are left out of the other metrics. ` +
        "A verdict on the pass rate is given only if it would hold had they passed.",
    unpaired.length > 0 && `Left out, for not having run on both sides: ${listFirstNames(unpaired)}.`,
    unfinished > 0 &&
      `${countWithNoun(unfinished, "planned run")} did not take place: this is a shard, or was interrupted.`,
    pairs.length < fewest &&
      `The scenario is the unit, and "better" or "worse" takes at least ${fewest}, however many trials each has. ` +
        `This comparison has ${pairs.length}.`,
    tied > 0 &&
      `The variants tie exactly in ${scenarios(tied)}, as when they share every answer because the change is not reached. ` +
        `That leaves ${pairs.length - tied} in which they differ, and "better" or "worse" takes at least ${fewest}.`,
    unvaried > 0 && `The trials of ${scenarios(unvaried)} did not vary, so they are one sample each.`,
  ].filter((caveat) => caveat !== false);
}
