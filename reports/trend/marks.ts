/** Finds the batch in which a case broke, turned flaky or was mended. */
import type { BatchInHistory } from "../../engine/store/batch-history.ts";
import type { CaseResult } from "../compare/pairing.ts";
import { caseOutcomeOf } from "../statistics/outcome.ts";

export type CaseInBatch = CaseResult & { batch: BatchInHistory };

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

type CaseStatus = "passing" | "flaky" | "failing" | "unjudged";

const MARK_KIND_BY_STATUS = { passing: "mended", flaky: "flaky", failing: "broke", unjudged: "unjudged" } as const;

/** A case under its `minPassRate` is failing, though some of its trials pass. */
function caseStatusOf(result: CaseResult): CaseStatus {
  const { pass, fail, error, planned } = result;
  if (fail === 0) return error > 0 ? "unjudged" : "passing";
  const isUnderFloor = planned.facts.minPassRate !== undefined && caseOutcomeOf(result, planned) === "fail";
  return pass === 0 || isUnderFloor ? "failing" : "flaky";
}

/** `history` is one case's results, oldest first. */
export function marksOfCase(history: readonly CaseInBatch[]): TrendMark[] {
  const marks: TrendMark[] = [];
  // A case whose trials disagreed passes or fails a few by chance, so a change must last for as many trials.
  let marked = { health: "passing" as CaseStatus, trialsToChange: 0 };
  let change: { mark: TrendMark; trials: number } | undefined;
  let before: TrialsInBatch | null = null;
  let wasUnjudged = false;
  for (const result of history) {
    const { scenario, variant, pass, trials } = result;
    const health = caseStatusOf(result);
    const counts = { batch: result.batch.id, pass, trials };
    const mark: TrendMark = { scenario, variant, kind: MARK_KIND_BY_STATUS[health], ...counts, before };
    if (health === "unjudged" && !wasUnjudged) marks.push(mark);
    wasUnjudged = health === "unjudged";
    if (wasUnjudged) continue;
    before = counts;
    if (change?.mark.kind !== mark.kind) change = health === marked.health ? undefined : { mark, trials: 0 };
    if (!change) continue;
    change.trials += trials;
    if (change.trials < marked.trialsToChange) continue;
    marks.push(change.mark);
    marked = { health, trialsToChange: health !== "passing" && pass > 0 ? trials : 0 };
    change = undefined;
  }
  return marks;
}
