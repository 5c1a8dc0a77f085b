/** The two forms in which a judge answers: a verdict, or a number on a scale. */
import { z } from "zod";

export type Scale = readonly [lowest: number, highest: number];

export const EXAMPLE_QUOTE = "a quote";
export const EXAMPLE_REASON = "one sentence";

export interface RulingForm<Grade> {
  /** The key of the grade in a ruling's JSON. */
  key: string;
  gradeSchema: z.ZodType<Grade>;
  /** Tells the model how to grade. */
  instruction: string;
  answerFormat: string;
  /** Whether `text`, which may be prose or broken JSON, states a worse grade than this one. */
  statesWorse(text: string, grade: Grade): boolean;
  /** Completes "The judge ..." for a grade that cannot be used. */
  describeUnusable?(grade: Grade): string | undefined;
}

const answerFormatWith = (grade: string): string =>
  `{"evidence": ["${EXAMPLE_QUOTE}"], "reason": "${EXAMPLE_REASON}", ${grade}}`;

/** It does not match where the answer repeats the form that was asked for. */
const STATED_FAIL_PATTERN = /verdict\W{0,8}(?:is\W{1,4})?fail(?!\W+or\W+(?:pass|fail))/i;
const STATED_SCORE_PATTERN = /score\W{0,8}?(?:(?:is|of)\W{1,4}?)?(-?\d+(?:\.\d+)?)/gi;

export const VERDICT_FORM: RulingForm<"pass" | "fail"> = {
  key: "verdict",
  gradeSchema: z
    .string()
    .trim()
    .toLowerCase()
    .pipe(z.enum(["pass", "fail"])),
  instruction: 'Give "pass" only if the transcript shows that the criterion is met.',
  answerFormat: answerFormatWith('"verdict": "pass" or "fail"'),
  statesWorse: (text, verdict) => verdict === "pass" && STATED_FAIL_PATTERN.test(text),
};

const numericStringSchema = z
  .string()
  .trim()
  .regex(/^-?\d+(?:\.\d+)?$/)
  .transform(Number);

export const scaleForm = ([lowest, highest]: Scale): RulingForm<number> => ({
  key: "score",
  gradeSchema: z.union([z.number(), numericStringSchema]),
  instruction: `Score how far the transcript shows that the criterion is met, from ${lowest} for not at all to ${highest} for fully.`,
  answerFormat: answerFormatWith(`"score": a number from ${lowest} to ${highest}`),
  statesWorse: (text, score) =>
    [...text.matchAll(STATED_SCORE_PATTERN)].some(([, stated]) => Number(stated) < score) ||
    (score > (lowest + highest) / 2 && STATED_FAIL_PATTERN.test(text)),
  describeUnusable: (score) =>
    score < lowest || score > highest
      ? `gave ${score}, which is off the scale from ${lowest} to ${highest}`
      : undefined,
});
