/** Finds a judge's ruling in its answer, and checks its quotes. */

import { z } from "zod";
import { redactedExcerptOf } from "../engine/input/redact.ts";
import { EXAMPLE_QUOTE, EXAMPLE_REASON, type RulingForm } from "./judge-forms.ts";
import type { JudgeTranscript } from "./judge-transcript.ts";
import { UnusableAnswerError } from "./models/ask-with-retry.ts";

const evidenceAndReasonSchema = z.object({
  evidence: z.union([z.string().transform((quote) => [quote]), z.array(z.string())]),
  reason: z.string().default(""),
});

export type Ruling<Grade> = z.output<typeof evidenceAndReasonSchema> & { grade: Grade };

const GRADE_STRING_PATTERN = /^"\s*(?:verdict|pass|fail|score|-?[\d.]+)\s*"$/i;
const JSON_STRING_PATTERN = /"(?:\\.|[^"\\])*"/g;
const ELLIPSIS_PATTERN = /\.{3}|…/;

export function parseJudgeRuling<Grade>(
  answer: string,
  { shown, judged }: JudgeTranscript,
  form: RulingForm<Grade>,
): Ruling<Grade> {
  const shownWords = normalizeForQuoteMatch(shown);
  const noRuling = (): UnusableAnswerError =>
    new UnusableAnswerError(`gave no ruling in the form asked for: ${JSON.stringify(redactedExcerptOf(answer))}`);
  // One that is in the transcript was written by the agents or the caller, and the judge only quotes it.
  const found = [...findRulingObjects(answer, form)].filter(
    ({ json }) => !shownWords.includes(normalizeForQuoteMatch(json)),
  );
  // What a ruling quotes or gives as its reason states no grade.
  const unquoted = found.reduce((rest, { json }) => rest.replace(json, () => maskNonGradeStrings(json)), answer);
  const [grade, ...otherGrades] = new Set(found.map(({ ruling }) => ruling.grade));
  if (grade === undefined || otherGrades.length > 0 || form.statesWorse(unquoted, grade)) throw noRuling();
  const unusable = form.describeUnusable?.(grade);
  if (unusable) throw new UnusableAnswerError(unusable);

  let problem: string | undefined;
  for (const { ruling } of found.toReversed()) {
    const evidence = ruling.evidence.filter((quote) => normalizeForQuoteMatch(quote) !== "");
    problem = copiesAnswerFormat(evidence, ruling.reason)
      ? "copied the example in place of a quote and a reason"
      : findEvidenceProblem(evidence, judged);
    if (!problem) return { ...ruling, evidence };
  }
  const hasOtherBraces = found[0]?.json !== answer.slice(answer.indexOf("{"), answer.lastIndexOf("}") + 1);
  throw hasOtherBraces ? noRuling() : new UnusableAnswerError(problem);
}

const maskNonGradeStrings = (json: string): string =>
  json.replace(JSON_STRING_PATTERN, (text) => (GRADE_STRING_PATTERN.test(text) ? text : "_"));

/** A weak model does this with the verdict "pass", and a transcript may well hold the words "a quote". */
const copiesAnswerFormat = (evidence: readonly string[], reason: string): boolean =>
  normalizeForQuoteMatch(reason) === EXAMPLE_REASON || normalizeForQuoteMatch(evidence.join(" ")) === EXAMPLE_QUOTE;

function findEvidenceProblem(evidence: readonly string[], transcript: string): string | undefined {
  if (evidence.length === 0) return "quoted no evidence";
  const transcriptWords = ` ${normalizeForQuoteMatch(transcript)} `;
  const passagesOf = (quote: string): string[] => quote.split(ELLIPSIS_PATTERN).map(normalizeForQuoteMatch);
  const invented = evidence.find((quote) =>
    passagesOf(quote).some((words) => words !== "" && !transcriptWords.includes(` ${words} `)),
  );
  return invented && `quoted words that are not in the transcript: ${JSON.stringify(invented)}`;
}

/** Each object of JSON in `answer` that has the form of a ruling, whatever surrounds it. */
function* findRulingObjects<Grade>(
  answer: string,
  { key, gradeSchema }: RulingForm<Grade>,
): Iterable<{ json: string; ruling: Ruling<Grade> }> {
  const opening = /\{\s*"/g;
  for (let start = opening.exec(answer); start; start = opening.exec(answer)) {
    const json = sliceBalancedBraces(answer, start.index);
    const parsed = json && parseJsonOrUndefined(json);
    const grade = parsed ? gradeSchema.safeParse((parsed as Record<string, unknown>)[key]).data : undefined;
    const grounds = grade === undefined ? undefined : evidenceAndReasonSchema.safeParse(parsed).data;
    if (grade === undefined || !grounds) continue;
    yield { json, ruling: { ...grounds, grade } };
    opening.lastIndex = start.index + json.length;
  }
}

/** A ruling is nearly flat. The limit keeps an answer that is full of braces from being read once for each. */
const MAX_JSON_OBJECTS_PER_RULING = 64;

/** From the brace at `start` to the one that closes it. Empty if none does. */
function sliceBalancedBraces(text: string, start: number): string {
  const token = new RegExp(`${JSON_STRING_PATTERN.source}|[{}"]`, "g");
  token.lastIndex = start;
  let [opened, closed] = [0, 0];
  for (
    let found = token.exec(text);
    found && found[0] !== '"' && opened <= MAX_JSON_OBJECTS_PER_RULING;
    found = token.exec(text)
  ) {
    if (found[0] === "{") opened++;
    else if (found[0] === "}" && ++closed === opened) return text.slice(start, token.lastIndex);
  }
  return "";
}

function parseJsonOrUndefined(json: string): unknown {
  try {
    return JSON.parse(json);
  } catch {
    return undefined;
  }
}

const UNSPACED_SCRIPTS = ["Han", "Hiragana", "Katakana", "Hangul", "Thai", "Lao", "Khmer", "Myanmar"]
  .map((name) => `\\p{sc=${name}}`)
  .join("");
/** A word, or a character of a script that puts no spaces between words. A number's decimals are part of it. */
const WORD_PATTERN = new RegExp(
  `[${UNSPACED_SCRIPTS}]|(?:(?![${UNSPACED_SCRIPTS}])[\\p{L}\\p{N}]|(?<=\\d)\\.(?=\\d))+`,
  "gu",
);
const THOUSANDS_COMMA_OR_ZERO_DECIMALS_PATTERN = /(?<=\d)(?:,(?=\d{3}\b)|\.00?\b)/g;
/** As in a tool's JSON. */
const ESCAPED_WHITESPACE_PATTERN = /\\[nrt]/g;

/** Models tidy punctuation, case and spacing as they quote. */
function normalizeForQuoteMatch(text: string): string {
  const plain = text.replace(ESCAPED_WHITESPACE_PATTERN, " ").replace(THOUSANDS_COMMA_OR_ZERO_DECIMALS_PATTERN, "");
  return (plain.toLowerCase().match(WORD_PATTERN) ?? []).join(" ");
}
