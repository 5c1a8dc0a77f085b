/** What the value that a `check` or an `always` returns means. */

import { errorMessageOf } from "../input/errors.ts";
import { redactedExcerptOf } from "../input/redact.ts";
import { BenchError } from "../trace/failure.ts";
import { describeValue } from "./match.ts";

/** What Chai's `expect(x).to.equal(y)` returns once it has held. */
type ChaiAssertionChain = { deep: unknown; equal: unknown };
// biome-ignore lint/suspicious/noConfusingVoidType: an assertion returns void, and in a union void admits nothing else.
type SingleCheckResult = void | boolean | { pass: boolean; reason?: string } | ChaiAssertionChain;

/** It leaves out what `.find()` returns, whose `undefined` would read as an assertion that held. */
export type CheckReturnValue = SingleCheckResult | readonly SingleCheckResult[];

/**
 * Why `result` fails, as words to follow "returned", or undefined if it passes. One that says neither is a `BenchError`.
 * `isLookup` is set if the check looked the value up, so that only its presence counts.
 */
export function describeFailedCheckResult(name: string, result: unknown, isLookup: boolean): string | undefined {
  if (result === undefined) return isLookup ? "undefined: what it looks for is not there." : undefined;
  // A negative number is an `indexOf` that found nothing.
  if (!result || (typeof result === "number" && result < 0)) return `${describeValue(result)}.`;
  if (result instanceof Error) return `an error: ${errorMessageOf(result)}`;
  if (result === true || typeof result === "string" || Number.isInteger(result)) return undefined;
  if (Array.isArray(result)) {
    if (result.length === 0) return "an empty list.";
    const isRegExpMatch = "index" in result;
    if (isLookup || isRegExpMatch) return undefined;
    return result.map((item) => describeFailedCheckResult(name, item, false)).find((found) => found !== undefined);
  }
  if (typeof result === "object" && "pass" in result) {
    const { pass, reason } = result as { pass: unknown; reason?: unknown };
    if (pass === true) return undefined;
    if (pass === false)
      return typeof reason === "string" && reason ? `pass: false. ${reason}` : `${describeValue(result)}.`;
  } else if (typeof result === "object" && (isLookup || /Assertion$/.test(result.constructor?.name))) {
    return undefined;
  }
  throw new BenchError(
    `${name} returned ${redactedExcerptOf(describeValue(result))}, which is neither a pass nor a failure. ` +
      "Return true, false or { pass, reason }, or assert and return nothing.",
  );
}
