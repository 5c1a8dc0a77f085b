/** A scenario's `scores`. */

import { z } from "zod";
import { errorMessageOf } from "../input/errors.ts";
import { redactedExcerptOf } from "../input/redact.ts";
import { userStackFrames } from "../input/user-frames.ts";
import { BenchError, createFailure, type Failure } from "../trace/failure.ts";
import type { Run } from "../trace/views.ts";
import type { GradingScope, Score, Scorer } from "./grade.ts";
import { describeValue } from "./match.ts";
import { isBuiltInScoreName } from "./measures.ts";

const scoreResultSchema = z.union([
  z.number().transform((value) => ({ value })),
  z.boolean().transform((pass) => ({ value: Number(pass), pass })),
  z
    .object({
      score: z.number(),
      pass: z.boolean().optional(),
      reason: z.string().optional(),
      lowerIsBetter: z.boolean().optional(),
      noisy: z.boolean().optional(),
    })
    // A misspelt `pass`, or one that is undefined, would leave a score that only measures and so can never fail.
    .strict()
    .refine((result) => !("pass" in result) || result.pass !== undefined)
    .transform(({ score, ...rest }) => ({ value: score, ...rest })),
]);

/** A bare number only measures. `false` and `pass: false` fail the run. */
export type ScoreResult = z.input<typeof scoreResultSchema>;

export type ScoreFunction<State = Record<string, unknown>> = (
  run: Run<State>,
  scope: GradingScope,
) => ScoreResult | PromiseLike<ScoreResult>;

/** A check, such as a judge, that can be an entry of `scores` too. */
export interface ScorableCheck {
  asScore: ScoreFunction<unknown>;
}

export type ScoreEntry<State> = ScoreFunction<State> | ScorableCheck;

/** `name`, or `name (2)` and so on if the run has or will have a score of that name. */
export function unusedScoreName({ scores }: GradingScope, name: string): string {
  let unused = name;
  for (let copy = 2; scores.has(unused) || isBuiltInScoreName(unused); copy++) unused = `${name} (${copy})`;
  return unused;
}

/** A scenario's score keeps its name, so a criterion that was scored under it gets another. */
function renameEarlierScore(scope: GradingScope, name: string): void {
  const earlier = scope.scores.get(name);
  if (!earlier) return;
  const unused = unusedScoreName(scope, name);
  scope.scores.set(unused, { ...earlier, name: unused });
}

const scoreNameSchema = z
  .string()
  .min(1)
  .refine((name) => !isBuiltInScoreName(name), "Offbook has a score of that name. Give yours another");

const isPlainObjectOrModule = (value: unknown): boolean =>
  /^\[object (?:Object|Module)\]$/.test(Object.prototype.toString.call(value));

/** By way of a Map, since `z.record` refuses the key "constructor" and drops "__proto__". */
export const scoresSchema = z
  .custom<object>(isPlainObjectOrModule, "Expected an object with a function for each score")
  .transform((scores) => new Map(Object.entries(scores)))
  .pipe(
    z.map(
      scoreNameSchema,
      z.custom((value) => typeof value === "function", "Expected a function"),
    ),
  )
  .transform((scores) => Object.fromEntries(scores));

/** Like a check, a score runs in a world of its own. One that throws has not judged the run. */
export const customScorer = (name: string, entry: ScoreEntry<unknown>): Scorer => ({
  name,
  hasOwnValue: true,
  async score({ run }, scope) {
    const scoreOf = "asScore" in entry ? entry.asScore : entry;
    let outcome: Omit<Score, "name"> | Failure[] = [];
    const attempt = async (): Promise<void> => {
      try {
        outcome = parseScoreResult(await scoreOf(run, scope));
      } catch (error) {
        const [code, message] = [error instanceof BenchError ? error.code : "bench.check", errorMessageOf(error)];
        outcome = [
          createFailure(code, { message: `The score ${name} broke: ${message}`, stack: userStackFrames(error) }),
        ];
      }
    };
    const stopped = await scope.runInWorld(attempt, () => [`The scenario waits for its score ${name}`]);
    renameEarlierScore(scope, name);
    return stopped ? [stopped] : outcome;
  },
});

function parseScoreResult(result: unknown): Omit<Score, "name"> {
  const { data } = scoreResultSchema.safeParse(result);
  if (data) return data;
  throw new BenchError(
    `It returned ${redactedExcerptOf(describeValue(result))}. Return a finite number, a boolean or { score, pass?, reason?, lowerIsBetter?, noisy? }.`,
  );
}
