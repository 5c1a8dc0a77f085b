/** Finds a judge's ruling in its answer, and checks its quotes. */

import { z } from "zod";
import { excerptOf } from "../engine/input/redact.ts";
import { UnusableAnswer } from "./models/ask-with-retry.ts";

const rulingSchema = z.object({
  evidence: z.union([z.string().transform((quote) => [quote]), z.array(z.string())]),
  reason: z.string().default(""),
  verdict: z
    .string()
    .trim()
    .toLowerCase()
    .pipe(z.enum(["pass", "fail"])),
});

export type Ruling = z.output<typeof rulingSchema>;

/** Also in prose or in broken JSON, but not where the answer repeats the form that was asked for. */
const STATED_VERDICT = /verdict\W{0,8}(?:is\W{1,4})?(pass|fail)(?!\W+or\W+(?:pass|fail))/gi;
const JSON_STRING = /"(?:\\.|[^"\\])*"/g;

/** The messages of its errors are part of the next request, so a change to them makes users' tapes miss. */
export function readRuling(answer: string, transcript: string): Ruling {
  const transcriptWords = wordsOf(transcript);
  const noRuling = (): UnusableAnswer =>
    new UnusableAnswer(`gave no ruling in the form asked for: ${JSON.stringify(excerptOf(answer))}`);
  // One that is in the transcript was written by the agents or the caller, and the judge only quotes it.
  const found = [...rulingsIn(answer)].filter(({ json }) => !transcriptWords.includes(wordsOf(json)));
  // What a ruling quotes or gives as its reason states no verdict.
  const unquoted = found.reduce((rest, { json }) => rest.replace(json, () => withoutQuotes(json)), answer);
  const stated = [...unquoted.matchAll(STATED_VERDICT)].map(([, verdict]) => verdict?.toLowerCase());
  const verdicts = new Set(found.map(({ ruling }) => ruling.verdict));
  if (verdicts.size !== 1 || (verdicts.has("pass") && stated.includes("fail"))) throw noRuling();

  let problem: string | undefined;
  for (const { ruling } of found.toReversed()) {
    const evidence = ruling.evidence.filter((quote) => wordsOf(quote) !== "");
    problem = problemOfEvidence(evidence, transcriptWords);
    if (!problem) return { ...ruling, evidence };
  }
  const hasOtherBraces = found[0]?.json !== answer.slice(answer.indexOf("{"), answer.lastIndexOf("}") + 1);
  throw hasOtherBraces ? noRuling() : new UnusableAnswer(problem);
}

const withoutQuotes = (json: string): string =>
  json.replace(JSON_STRING, (text) => (/^"\s*(?:verdict|pass|fail)\s*"$/i.test(text) ? text : "_"));

function problemOfEvidence(evidence: readonly string[], transcriptWords: string): string | undefined {
  if (evidence.length === 0) return "quoted no evidence";
  const isInvented = (quote: string): boolean =>
    quote.split(/\.{3}|…/).some((part) => !transcriptWords.includes(wordsOf(part)));
  const invented = evidence.find(isInvented);
  return invented && `quoted words that are not in the transcript: ${JSON.stringify(invented)}`;
}

/** Each object of JSON in `answer` that has the form of a ruling, whatever surrounds it. */
function* rulingsIn(answer: string): Iterable<{ json: string; ruling: Ruling }> {
  const opening = /\{\s*"/g;
  for (let start = opening.exec(answer); start; start = opening.exec(answer)) {
    const json = balancedFrom(answer, start.index);
    const ruling = json && rulingSchema.safeParse(parsedOrUndefined(json)).data;
    if (!ruling) continue;
    yield { json, ruling };
    opening.lastIndex = start.index + json.length;
  }
}

/** A ruling is nearly flat. The limit keeps an answer that is full of braces from being read once for each. */
const MAX_OBJECTS = 64;

/** From the brace at `start` to the one that closes it. Empty if none does. */
function balancedFrom(text: string, start: number): string {
  const token = new RegExp(`${JSON_STRING.source}|[{}"]`, "g");
  token.lastIndex = start;
  let [opened, closed] = [0, 0];
  for (let found = token.exec(text); found && found[0] !== '"' && opened <= MAX_OBJECTS; found = token.exec(text)) {
    if (found[0] === "{") opened++;
    else if (found[0] === "}" && ++closed === opened) return text.slice(start, token.lastIndex);
  }
  return "";
}

function parsedOrUndefined(json: string): unknown {
  try {
    return JSON.parse(json);
  } catch {
    return undefined;
  }
}

/** Models tidy punctuation, case and spacing as they quote. */
function wordsOf(text: string): string {
  return (text.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? []).join(" ");
}
