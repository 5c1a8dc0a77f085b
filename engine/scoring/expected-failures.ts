/** `expect.failures`: failures that a scenario requires, and that then do not fail its run. */

import { createFailure, type Failure, type FailureCode } from "../trace/failure.ts";

/** None of these may stop a run: a run that is stopped is not checked against the rest of its `expect`. */
export const EXPECTABLE_CODES = [
  "agent.call-dropped",
  "agent.reply-cut-off",
  "agent.reply-filtered",
  "agent.reply-refused",
  "agent.step-cap",
  "invariant.turn-unanswered",
  "script.left-over",
  "script.lines-unsaid",
  "script.fault-missed",
] as const satisfies readonly FailureCode[];

const EXPECTABLE_CODE_SET = new Set<FailureCode>(EXPECTABLE_CODES);

/** Whether an `expect` can ask for it: by its `failures`, or by `calls` that name an `error`. */
export const isExpectable = (code: FailureCode): boolean =>
  EXPECTABLE_CODE_SET.has(code) || code === "agent.tool-bug" || code === "agent.bad-call";

/** Adds how to expect `found` to its message, if it can be expected. */
export function withExpectFailureHint(found: Failure): Failure {
  if (!EXPECTABLE_CODE_SET.has(found.code)) return found;
  return { ...found, message: `${found.message}\nIf that is intended, add expect: { failures: "${found.code}" }.` };
}

export const missingExpectedFailure = (code: FailureCode): Failure =>
  createFailure("expectation.failures", { message: `The failure ${code} was expected, and did not occur.` });
