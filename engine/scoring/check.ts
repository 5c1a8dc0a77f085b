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
  let found: Failure | undefined;
  const attempt = async (): Promise<void> => {
    try {
      await assertCheckPasses(name, check, run, scope);
    } catch (error) {
      const message = errorMessageOf(error);
      found =
        error instanceof BenchError
          ? createFailure(error.code, { message })
          : createFailure(`${name}.failed`, { message, stack: userStackFrames(error) });
    }
  };
  const earlierScores = scope.scores.size;
  const stopped = await scope.runInWorld(attempt, () => [`The scenario waits for its ${name}`]);
  // What a check throws once the bench has stopped it, as by refusing its request, is only an effect.
  if (!stopped || (found && stopped.kind !== "bench")) return [stopped, found].filter((each) => each !== undefined);
  // A criterion that a judge had already found unmet is no such effect.
  const unmet = [...scope.scores.values()].slice(earlierScores).filter(({ pass }) => pass === false);
  const messages = unmet.map((score) => describeUnmetCriterion(score.name, score.reason));
  return [stopped, ...messages.map((message) => createFailure(`${name}.failed`, { message }))];
}
