import type { CaseResult } from "../compare/pairing.ts";
import { describeInexcusable } from "../headlines.ts";
import { outcomeOf } from "../statistics/outcome.ts";
import { caseKey, caseName } from "../statistics/tally.ts";
import { paint } from "../terminal/text.ts";
import { count, oneLine, percent } from "../text.ts";
import type { Change } from "./changes.ts";

export function formatChanges(changes: readonly Change[]): string[] {
  return changes.flatMap((change, index) => {
    const { message, baseline, now } = change;
    const previous = changes[index - 1];
    const isFirst = !previous || caseKey(previous) !== caseKey(change);
    return [
      ...(isFirst ? ["", `${paint(["bold", "red"], "CHANGED")}  ${oneLine(caseName(change))}`] : []),
      `  ${oneLine(message)}`,
      ...(baseline === undefined ? [] : [`    baseline  ${oneLine(baseline)}`, `    now       ${oneLine(now ?? "")}`]),
    ];
  });
}

/** A line for a scenario that has a floor and did not pass every trial. */
export function formatFloor(side: CaseResult): string[] {
  const { pass, trials, inexcusable, planned } = side;
  const { minPassRate } = planned.facts;
  if (minPassRate === undefined || pass === trials) return [];
  const floor = `its floor of ${percent(minPassRate)}`;
  const outcome = outcomeOf(side, planned);
  const result =
    outcome === "pass"
      ? paint("green", `which meets ${floor}`)
      : outcome === "missing"
        ? `and \`offbook merge\` will hold all ${count(planned.trials)} to ${floor}`
        : inexcusable === 0 || (trials >= planned.trials && pass / trials < minPassRate)
          ? paint("red", `which misses ${floor}`)
          : paint("red", `but ${describeInexcusable(inexcusable)}`);
  return [`Floor    ${oneLine(caseName(side))}: ${count(pass)} of ${count(trials)} passed, ${result}`];
}
