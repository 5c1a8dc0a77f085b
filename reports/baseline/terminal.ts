import type { CaseResult } from "../compare/pairing.ts";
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
      `  ${message}`,
      ...(baseline === undefined ? [] : [`    baseline  ${oneLine(baseline)}`, `    now       ${oneLine(now ?? "")}`]),
    ];
  });
}

/** A line for a scenario that has a floor and did not pass every trial. */
export function formatFloor(side: CaseResult): string[] {
  const { pass, trials, planned } = side;
  const floor = planned.facts.minPassRate;
  if (floor === undefined || pass === trials) return [];
  const met = outcomeOf(side, floor) === "pass";
  const result = paint(met ? "green" : "red", `${met ? "meets" : "misses"} its floor of ${percent(floor)}`);
  return [`Floor    ${oneLine(caseName(side))}: ${count(pass)} of ${count(trials)} passed, which ${result}`];
}
