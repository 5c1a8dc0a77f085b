/** A `state` pattern that matched still does in a regrade, even where the snapshot lost what it reads. */
import { hash } from "node:crypto";
import { inspect } from "node:util";
import type { Expectation } from "../scoring/expect/schema.ts";
import type { FinishedConversation } from "../scoring/grade.ts";
import type { Failure } from "../trace/failure.ts";

const WHOLE_VALUE_INSPECT_OPTIONS = { depth: null, maxArrayLength: null, maxStringLength: null };

const hashesByExpectation = new WeakMap<Expectation, Map<string, string>>();

/** By turn, or by "" for the end of the run. */
function statePatternHashes(expect: Expectation): Map<string, string> {
  const known = hashesByExpectation.get(expect);
  if (known) return known;
  const hashes = new Map<string, string>();
  for (const [turn, { state }] of Object.entries({ ...expect.afterTurn, "": expect })) {
    if (state === undefined) continue;
    hashes.set(turn, hash("sha256", inspect([turn, state], WHOLE_VALUE_INSPECT_OPTIONS), "base64url").slice(0, 22));
  }
  hashesByExpectation.set(expect, hashes);
  return hashes;
}

/** Undefined unless all the patterns matched, and a snapshot may lack what they read. */
export function matchedStateHashes(
  expect: Expectation | undefined,
  { snapshots, stopped }: FinishedConversation,
  failures: readonly Failure[],
): string[] | undefined {
  if (!expect || stopped || snapshots.every(({ whole, types }) => whole && !types)) return undefined;
  const hashes = [...statePatternHashes(expect).values()];
  const hasMismatch = failures.some(({ code }) => code === "expectation.state" || code === "expectation.afterTurn");
  return hasMismatch || hashes.length === 0 ? undefined : hashes;
}

export function withoutMatchedStates(expect: Expectation, matched: readonly string[]): Expectation {
  const hashes = statePatternHashes(expect);
  const without = <Window extends object>(turn: string, window: Window): Window =>
    matched.includes(hashes.get(turn) ?? "") ? { ...window, state: undefined } : window;
  const turns = Object.entries(expect.afterTurn ?? {}).map(([turn, window]) => [turn, without(turn, window)]);
  return { ...without("", expect), afterTurn: expect.afterTurn && Object.fromEntries(turns) };
}
