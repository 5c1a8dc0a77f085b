/** Runs a scenario's `check` or `always`. */

import { messageOf } from "../input/errors.ts";
import { userFrames } from "../input/user-frames.ts";
import { BenchError, type Failure, failure } from "../trace/failure.ts";
import type { Run } from "../trace/views.ts";
import { type CheckResult, failureOfResult } from "./check-result.ts";
import type { GradingScope, Scorer } from "./grade.ts";
import { returnKindOf } from "./return-kind.ts";

/** Fails by throwing, so any assertion library works. Returning `false` or `{ pass: false }` fails too. */
export type Check<State = Record<string, unknown>> = (
  run: Run<State>,
  scope: GradingScope,
) => CheckResult | PromiseLike<CheckResult>;

type CheckKey = "check" | "always";

export const describeUnmetCriterion = (criterion: string, reason = ""): string =>
  `The judge finds this unmet: ${criterion}\n  ${reason}`;

/** Rejects unless the check passes. */
export async function assertCheck(
  name: CheckKey,
  check: Check<unknown>,
  run: Run<unknown>,
  scope: GradingScope,
): Promise<void> {
  const returned = check(run, scope);
  const result = await returned;
  const kind = result === true ? undefined : returnKindOf(check);
  // It had nothing to assert.
  if (kind === "Promise.all" && Array.isArray(result) && result.length === 0) return;
  // A property may hold a promise, which the check only waits for.
  const found = failureOfResult(name, result, kind === "lookup" || (kind === "property" && result === returned));
  // No frame of the stack would be the user's.
  if (found) throw Object.assign(new Error(`${name} returned ${found}`), { stack: undefined });
}

/** A check runs in a fresh world, in which the conversation's leftover timers cannot fire. */
export const checkScorer = (name: CheckKey, check: Check<unknown>): Scorer => ({
  name,
  async score({ run }, scope) {
    let found: Failure | undefined;
    const attempt = async (): Promise<void> => {
      try {
        await assertCheck(name, check, run, scope);
      } catch (error) {
        const message = messageOf(error);
        found =
          error instanceof BenchError
            ? failure(error.code, { message })
            : failure(`${name}.failed`, { message, stack: userFrames(error) });
      }
    };
    const earlierScores = scope.scores.size;
    const stopped = await scope.runInWorld(attempt, () => [`The scenario waits for its ${name}`]);
    // What a check throws once the bench has stopped it, as by refusing its request, is only an effect.
    if (!stopped || (found && stopped.kind !== "bench")) return [stopped, found].filter((each) => each !== undefined);
    // A criterion that a judge had already found unmet is no such effect.
    const unmet = [...scope.scores.values()].slice(earlierScores).filter(({ pass }) => pass === false);
    const messages = unmet.map((score) => describeUnmetCriterion(score.name, score.reason));
    return [stopped, ...messages.map((message) => failure(`${name}.failed`, { message }))];
  },
});
