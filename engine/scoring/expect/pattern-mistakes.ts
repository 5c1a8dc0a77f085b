/** Patterns that could never match, or always would, whatever the agents did. */

import { errorMessageOf } from "../../input/errors.ts";
import type { TextPattern } from "../contains-text.ts";
import { compileMatchesRegExp, matchesKeyValueOf } from "../match.ts";
import { isOpaque } from "../opaque-object.ts";

export interface PatternMistake {
  path: PropertyKey[];
  message: string;
}

const REGEXP_LITERAL_PATTERN = /^\/((?:\\.|\[[^\]]*\]|[^/\\[])+)\/d?g?i?m?s?u?y?$|^\/([^/]+)\/(?:ig|mi|si|ui)$/s;
/** Such as `\d`, `\b`, `.*`, `[0-9]`, `(?:`, `a|b`, `^a` and `word$`. Windows paths and Markdown have none of these. */
const REGEXP_SYNTAX_PATTERN =
  /\\[dws](?![a-z])|(?:^|\s)\\b|\\b$|^[^*]*\.[*+](?!\*)|\[(?:0-9|a-z|A-Z)|\(\?[:=!<i]|[a-z]\|[a-z]|^\^\w|[a-z]{4}\$$/i;
/** Such as `.*`, which asks only that there is text. */
const DELIBERATE_WILDCARD_PATTERN = /^(?:\.|\[\\s\\S\]|\[\^\])\*$/;
const BACKSPACE_MISTAKE_MESSAGE = `It holds a backspace, which is what "\\b" means in double quotes. Write "\\\\b", or use single quotes in YAML.`;

export function findTextPatternMistake(pattern: TextPattern): string | undefined {
  if (typeof pattern !== "string") return findRegExpMistake(pattern);
  if (/^ *$/.test(pattern)) return "The text is empty.";
  if (pattern.includes("\b"))
    return `${BACKSPACE_MISTAKE_MESSAGE} A regular expression is written { matches: 'pattern' }.`;
  const text = pattern.trim();
  return REGEXP_LITERAL_PATTERN.test(text) || REGEXP_SYNTAX_PATTERN.test(text) ? regExpAsTextMessage(text) : undefined;
}

function regExpAsTextMessage(text: string): string {
  const [, body, otherBody] = REGEXP_LITERAL_PATTERN.exec(text) ?? [];
  return (
    `${text} reads as a regular expression, but would be looked for as plain text. ` +
    `Write { matches: '${body ?? otherBody ?? text}' }. To find these very characters, escape them there.`
  );
}

function findRegExpMistake(pattern: RegExp): string | undefined {
  if (pattern.source.includes("\b")) return BACKSPACE_MISTAKE_MESSAGE;
  if (DELIBERATE_WILDCARD_PATTERN.test(pattern.source)) return undefined;
  const hasAssertion = /(?<!\[)\^|\$|\(\?<?[=!]|\\B/.test(pattern.source);
  return !hasAssertion && "".search(pattern) === 0 ? `${pattern} matches every text, even an empty one.` : undefined;
}

/** Of the text under a `matches` key. */
export function findMatchesKeyMistake(source: string): string | undefined {
  if (REGEXP_LITERAL_PATTERN.test(source.trim())) {
    return `The slashes of ${source.trim()} would be looked for too. Leave them out, or write \\/ for a slash that is meant.`;
  }
  try {
    return findRegExpMistake(compileMatchesRegExp(source));
  } catch (error) {
    return errorMessageOf(error);
  }
}

export type MistakeFinder<Value = unknown> = (value: Value) => string | undefined;

/** The first mistake at any depth of `value`. */
export function findNestedMistake(
  value: unknown,
  mistakeOf: MistakeFinder,
  seen = new Set(),
): PatternMistake | undefined {
  const message = mistakeOf(value);
  if (message) return { path: [], message };
  if (typeof value !== "object" || value === null || seen.has(value)) return undefined;
  seen.add(value);
  const isList = Array.isArray(value) || value instanceof Set;
  const entries = value instanceof Map ? value : isList ? [...value].entries() : Object.entries(value);
  for (const [key, inner] of entries) {
    const found = findNestedMistake(inner, mistakeOf, seen);
    if (found) return { ...found, path: [String(key), ...found.path] };
  }
  return undefined;
}

export const findUndefinedValueMistake: MistakeFinder = (value) =>
  value === undefined
    ? "It is undefined, as a misspelt variable would be. Give a value or leave the key out. To expect that something is absent, use a check."
    : undefined;

/** Of one part of a pattern for a value. */
export const findValuePatternMistake: MistakeFinder = (value) => {
  if (typeof value !== "object" || value === null) return undefined;
  if (value instanceof RegExp) return findRegExpMistake(value);
  if ("asymmetricMatch" in value || "~standard" in value) {
    return "Another library's matcher or schema is not understood here. Use a value, a RegExp or a check.";
  }
  const source = matchesKeyValueOf(value);
  return typeof source === "string" ? findMatchesKeyMistake(source) : undefined;
};

/** Likewise, for a value that the trace holds as JSON. */
export const findJsonPatternMistake: MistakeFinder = (value) => {
  const isJson =
    typeof value === "object"
      ? value === null || value instanceof RegExp || !isOpaque(value)
      : ["string", "boolean", "undefined"].includes(typeof value) || Number.isFinite(value);
  if (isJson) return findValuePatternMistake(value);
  const kind = typeof value === "number" ? value : Object(value).constructor?.name;
  return `The trace holds JSON, which has no ${kind}. Write the value as JSON has it, or use a RegExp or a check.`;
};

/** In a call that must not happen, where nothing else would show it. A path such as "/tmp/" is a value. */
export const findForbiddenCallTextMistake: MistakeFinder = (value) =>
  typeof value === "string" && REGEXP_LITERAL_PATTERN.test(value) && /[\\^$*+|[]/.test(value)
    ? regExpAsTextMessage(value)
    : undefined;
