/** Runs a scenario's `check` or `always`. */

import { errorMessageOf } from "../input/errors.ts";
import { userStackFrames } from "../input/user-frames.ts";
import { BenchError, createFailure, type Failure } from "../trace/failure.ts";
import type { Run } from "../trace/views.ts";
import { type CheckReturnValue, describeFailedCheckResult } from "./check-result.ts";
import type { GradingScope, Scorer } from "./grade.ts";
import { returnKindOfCheck } from "./return-kind.ts";

/** Fails by throwing, so any assertion library works. Returning `false` or `{ pass: false }` fails too. */
export type Check<State = Record<string, unknown>> = (
  run: Run<State>,
  scope: GradingScope,
) => CheckReturnValue | PromiseLike<CheckReturnValue>;

type CheckOptionName = "check" | "always";

export const describeUnmetCriterion = (criterion: string, reason = ""): string =>
  `The judge finds this unmet: ${criterion}\n  ${reason}`;

/** Thrown by a check that has several parts, each with a failure of its own. */
export class CheckFailuresError extends Error {
  readonly failures: Failure[];

  constructor(failures: Failure[]) {
    super(failures.map(({ message }) => message).join("\n"));
    this.failures = failures;
  }
}

export function failuresOfCheckError(name: CheckOptionName, error: unknown): Failure[] {
  if (error instanceof CheckFailuresError) return error.failures;
  const message = errorMessageOf(error);
  if (error instanceof BenchError) return [createFailure(error.code, { message })];
  return [createFailure(`${name}.failed`, { message, stack: userStackFrames(error) })];
}

/** Rejects unless the check passes. */
export async function assertCheckPasses(
  name: CheckOptionName,
  check: Check<unknown>,
  run: Run<unknown>,
  scope: GradingScope,
): Promise<void> {
  const returned = check(run, scope);
  const result = await returned;
  const kind = result === true ? undefined : returnKindOfCheck(check);
  // It had nothing to assert.
  if (kind === "Promise.all" && Array.isArray(result) && result.length === 0) return;
  // A property may hold a promise, which the check only waits for.
  const found = describeFailedCheckResult(
    name,
    result,
    kind === "lookup" || (kind === "property" && result === returned),
  );
  // No frame of the stack would be the user's.
  if (found) throw Object.assign(new Error(`${name} returned ${found}`), { stack: undefined });
}

export const checkScorer = (name: CheckOptionName, check: Check<unknown>): Scorer => ({
  name,
  score: ({ run }, scope) => failuresOfCheck(name, check, run, scope),
});

/** A check runs in a fresh world, in which the conversation's leftover timers cannot fire. */
export async function failuresOfCheck(
  name: CheckOptionName,
  check: Check<unknown>,
  run: Run<unknown>,
  scope: GradingScope,
): Promise<Failure[]> {
  let found: Failure[] = [];
  const attempt = async (): Promise<void> => {
    try {
      await assertCheckPasses(name, check, run, scope);
    } catch (error) {
      found = failuresOfCheckError(name, error);
    }
  };
  const earlierScores = scope.scores.size;
  const stopped = await scope.runInWorld(attempt, () => [`The scenario waits for its ${name}`]);
  // What a check throws once the bench has stopped it, as by refusing its request, is only an effect.
  if (!stopped) return found;
  if (found.length > 0 && stopped.kind !== "bench") return [stopped, ...found];
  // A criterion that a judge had already found unmet is no such effect.
  const unmet = [...scope.scores.values()].slice(earlierScores).filter(({ pass }) => pass === false);
  const messages = unmet.map((score) => describeUnmetCriterion(score.name, score.reason));
  return [stopped, ...messages.map((message) => createFailure(`${name}.failed`, { message }))];
}
