/** Gathers why the trials of each case failed. */

import type { StoredRunSummary } from "../../engine/store/record.ts";
import type { Failure } from "../../engine/trace/failure.ts";
import type { FailureCause } from "../failure-causes.ts";
import { caseKey } from "../statistics/tally.ts";
import type { ByteBudget } from "./budget.ts";
import { clipFailure } from "./clip-failure.ts";
import type { CaseCause } from "./data.ts";

const MAX_FAILURE_TEXT_CHARS = 1500;
const MAX_CAUSES_OF_A_CASE = 20;
const MAX_REASONS_OF_A_CAUSE = 20;

export class CaseCauseTally {
  /** How many failed runs have a reason that was not kept. */
  runsWithOmittedReasons = 0;
  readonly #byCase = new Map<string, CaseCause[]>();
  /** For all but the first reason of each cause. */
  readonly #budget: ByteBudget;

  constructor(budget: ByteBudget) {
    this.#budget = budget;
  }

  add(run: StoredRunSummary, cause: FailureCause): void {
    const causes = this.#byCase.get(caseKey(run)) ?? [];
    this.#byCase.set(caseKey(run), causes);
    let own = causes.find(({ id }) => id === cause.id);
    if (!own) {
      own = { ...cause, runs: 0, reasons: [] };
      if (causes.length < MAX_CAUSES_OF_A_CASE) causes.push(own);
    }
    own.runs++;
    const kept = run.summary.failures.map((failure) => causes.includes(own) && this.#keep(own, run.id, failure));
    if (kept.includes(false)) this.runsWithOmittedReasons++;
  }

  #keep({ reasons }: CaseCause, runId: number, failure: Failure): boolean {
    const reason = { runId, ...clipFailure(failure, MAX_FAILURE_TEXT_CHARS) };
    const { message, expected, received } = reason;
    if (reasons.some((kept) => kept.message === message && kept.expected === expected && kept.received === received))
      return true;
    const hasRoom = reasons.length === 0 || (reasons.length < MAX_REASONS_OF_A_CAUSE && this.#budget.admits(reason));
    if (hasRoom) reasons.push(reason);
    return hasRoom;
  }

  causesOf(each: { scenario: string; variant: string }): CaseCause[] {
    return this.#byCase.get(caseKey(each)) ?? [];
  }
}
