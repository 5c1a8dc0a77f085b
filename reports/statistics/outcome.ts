import type { Failure, Verdict } from "../../engine/trace/failure.ts";

/** "missing" is a case whose verdict waits for trials that the batch does not hold. */
export type CaseOutcome = Verdict | "missing";

export interface TrialCounts extends Record<Verdict, number> {
  /** How many trials no floor excuses. The errors are among them. */
  inexcusable: number;
}

/** A floor allows for a model's bad answers, and not for a broken `always`, a crash, or a run that was not judged. */
export const failsDespiteMinPassRate = (verdict: Verdict, failures: readonly Failure[]): boolean =>
  verdict === "error" || failures.some(({ kind }) => kind === "always" || kind === "crash" || kind === "bench");

/**
 * The outcome of a case. Without a floor each trial must pass. A floor is held only to all the planned trials, so not
 * to a shard's. If errors are all that is wrong, the bench cannot tell.
 */
export function caseOutcomeOf(
  { pass, fail, error, inexcusable }: TrialCounts,
  { trials: planned, facts: { minPassRate = 1 } }: { trials: number; facts: { minPassRate?: number } },
): CaseOutcome {
  const trials = pass + fail + error;
  const waitsForTrials = trials < planned && minPassRate < 1 && fail > 0;
  if (inexcusable > error || (!waitsForTrials && (pass + error) / trials < minPassRate)) return "fail";
  if (error > 0) return "error";
  return waitsForTrials ? "missing" : "pass";
}

export const isFailing = ({ outcome }: { outcome: string }): boolean => outcome === "fail" || outcome === "error";
