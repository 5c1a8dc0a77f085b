/** Finds the batch in which a case broke, turned flaky or was mended. */
import type { CaseResult } from "../compare/pairing.ts";
import { caseOutcomeOf } from "../statistics/outcome.ts";

export interface TrialsInBatch {
  batch: number;
  pass: number;
  trials: number;
}

export interface TrendMark extends TrialsInBatch {
  scenario: string;
  variant: string;
  /** "unjudged" is for errors with no failure beside them. */
  kind: "broke" | "flaky" | "mended" | "unjudged";
  /** The last earlier batch that judged the case. Null if none did. */
  before: TrialsInBatch | null;
}

type Health = "passing" | "flaky" | "failing" | "unjudged";

const MARK_KINDS = { passing: "mended", flaky: "flaky", failing: "broke", unjudged: "unjudged" } as const;

/** A case under its `minPassRate` is failing, though some of its trials pass. */
function healthOf(result: CaseResult): Health {
  const { pass, fail, error, planned } = result;
  if (fail === 0) return error > 0 ? "unjudged" : "passing";
  const isUnderFloor = planned.facts.minPassRate !== undefined && caseOutcomeOf(result, planned) === "fail";
  return pass === 0 || isUnderFloor ? "failing" : "flaky";
}

/** `history` is one case's results, oldest first. */
export function marksOfCase(history: readonly (CaseResult & { batch: number })[]): TrendMark[] {
  const marks: TrendMark[] = [];
  let marked: { health: Health; trials: number } = { health: "passing", trials: 0 };
  let before: TrialsInBatch | null = null;
  let wasUnjudged = false;
  for (const result of history) {
    const { scenario, variant, batch, pass, trials } = result;
    const health = healthOf(result);
    // A flaky case passes or fails a few trials by chance.
    const mayBeChance = marked.health === "flaky" && trials < marked.trials;
    const isChange = health === "unjudged" ? !wasUnjudged : health !== marked.health && !mayBeChance;
    if (isChange) marks.push({ scenario, variant, kind: MARK_KINDS[health], batch, pass, trials, before });
    wasUnjudged = health === "unjudged";
    if (wasUnjudged) continue;
    if (isChange) marked = { health, trials };
    before = { batch, pass, trials };
  }
  return marks;
}
