import type { CaseResult } from "../compare/pairing.ts";
import { describeInexcusableTrials } from "../headlines.ts";
import { caseOutcomeOf } from "../statistics/outcome.ts";
import { caseKey, caseName } from "../statistics/tally.ts";
import { colourText } from "../terminal/text.ts";
import { formatCount, formatPercent, toSingleLine } from "../text.ts";
import type { BaselineChange } from "./changes.ts";

export function formatChanges(changes: readonly BaselineChange[]): string[] {
  return changes.flatMap((change, index) => {
    const { message, baseline, now } = change;
    const previous = changes[index - 1];
    const isFirst = !previous || caseKey(previous) !== caseKey(change);
    return [
      ...(isFirst ? ["", `${colourText(["bold", "red"], "CHANGED")}  ${toSingleLine(caseName(change))}`] : []),
      `  ${toSingleLine(message)}`,
      ...(baseline === undefined
        ? []
        : [`    baseline  ${toSingleLine(baseline)}`, `    now       ${toSingleLine(now ?? "")}`]),
    ];
  });
}

/** A line for a scenario that has a floor and did not pass every trial. */
export function formatMinPassRateResult(side: CaseResult): string[] {
  const { pass, trials, inexcusable, planned } = side;
  const { minPassRate } = planned.facts;
  if (minPassRate === undefined || pass === trials) return [];
  const floor = `its floor of ${formatPercent(minPassRate)}`;
  const outcome = caseOutcomeOf(side, planned);
  const result =
    outcome === "pass"
      ? colourText("green", `which meets ${floor}`)
      : outcome === "missing"
        ? `and \`offbook merge\` will hold all ${formatCount(planned.trials)} to ${floor}`
        : inexcusable === 0 || (trials >= planned.trials && pass / trials < minPassRate)
          ? colourText("red", `which misses ${floor}`)
          : colourText("red", `but ${describeInexcusableTrials(inexcusable)}`);
  return [`Floor    ${toSingleLine(caseName(side))}: ${formatCount(pass)} of ${formatCount(trials)} passed, ${result}`];
}
