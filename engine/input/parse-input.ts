import type { z } from "zod";
import { InputError } from "./errors.ts";
import { didYouMeanHint } from "./nearest.ts";

/** Parses `value`, or throws an error that says where in `subject` the first mistake is. */
export function parseInput<Schema extends z.ZodType>(
  schema: Schema,
  value: unknown,
  subject: string,
): z.output<Schema> {
  const parsed = schema.safeParse(value);
  if (parsed.success) return parsed.data;
  // Only a failure pays for the better messages.
  const { path, message } = likeliestIssue(
    schema.safeParse(value, { error: friendlyIssueMessage }).error?.issues ?? parsed.error.issues,
  );
  const place = path.length > 0 ? `, at ${path.map(String).join(".")}` : "";
  throw new InputError(`${subject}${place}: ${message}`, path);
}

function friendlyIssueMessage(issue: z.core.$ZodRawIssue): string | undefined {
  if (issue.code === "invalid_type" && issue.input === undefined) return "It is missing.";
  if (issue.code === "invalid_key") return issue.issues[0]?.message;
  if (issue.code !== "unrecognized_keys") return undefined;
  const [key = ""] = issue.keys;
  if (/\s/.test(key)) return `"${key}:" reads as a key. If these are somebody's words, put them in quotes.`;
  return `There is no such key. ${didYouMeanHint(key, Object.keys((issue.inst as z.ZodObject).shape))}`;
}

type ValidationIssue = z.core.$ZodIssue;

/** A union fails once for each of its forms. The form with the fewest faults is the one that was meant. */
function likeliestIssue(issues: readonly ValidationIssue[]): { path: PropertyKey[]; message: string } {
  // A misspelt key also makes the right one missing, and is the better thing to be told.
  const issue = issues.find(({ code }) => code === "unrecognized_keys") ?? (issues[0] as ValidationIssue);
  if (issue.code === "unrecognized_keys")
    return { path: [...issue.path, issue.keys[0] as string], message: issue.message };
  if (issue.code !== "invalid_union") return issue;
  const [meant] = issue.errors.toSorted((a, b) => unionBranchPenalty(a) - unionBranchPenalty(b));
  if (!meant || unionBranchPenalty(meant) >= WRONG_TYPE_PENALTY) {
    const kinds = new Set(
      issue.errors
        .flat()
        .flatMap((inner) =>
          inner.code === "invalid_type" ? [FRIENDLY_TYPE_NAMES[inner.expected] ?? inner.expected] : [],
        ),
    );
    return kinds.size > 0 ? { path: issue.path, message: `It must be ${[...kinds].join(" or ")}.` } : issue;
  }
  const inner = likeliestIssue(meant);
  return { path: [...issue.path, ...inner.path], message: inner.message };
}

const WRONG_TYPE_PENALTY = 1000;
const FRIENDLY_TYPE_NAMES: Record<string, string> = {
  string: "text",
  number: "a number",
  boolean: "true or false",
  array: "a list",
  object: "a set of keys",
};

function unionBranchPenalty(form: readonly ValidationIssue[]): number {
  const weigh = (issue: ValidationIssue): number => {
    if (issue.code === "unrecognized_keys")
      return issue.keys.length * (issue.message.includes("Did you mean") ? 0.5 : 1);
    if (issue.path.length > 0) return 1;
    if (issue.code === "invalid_union") return Math.min(WRONG_TYPE_PENALTY, ...issue.errors.map(unionBranchPenalty));
    return issue.code === "invalid_type" || issue.message === "Invalid input" ? WRONG_TYPE_PENALTY : 1;
  };
  return form.reduce((total, issue) => total + weigh(issue), 0);
}
