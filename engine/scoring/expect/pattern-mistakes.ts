/** Patterns that could never match, or always would, whatever the agents did. */

import { messageOf } from "../../input/errors.ts";
import type { TextPattern } from "../contains-text.ts";
import { matchesSourceOf, regExpOf } from "../match.ts";
import { isOpaque } from "../opaque-object.ts";

export interface PatternMistake {
  path: PropertyKey[];
  message: string;
}

const REGEXP_LITERAL = /^\/((?:\\.|\[[^\]]*\]|[^/\\[])+)\/d?g?i?m?s?u?y?$|^\/([^/]+)\/(?:ig|mi|si|ui)$/s;
/** Such as `\d`, `\b`, `.*`, `[0-9]`, `(?:`, `a|b`, `^a` and `word$`. Windows paths and Markdown have none of these. */
const REGEXP_SYNTAX =
  /\\[dws](?![a-z])|(?:^|\s)\\b|\\b$|^[^*]*\.[*+](?!\*)|\[(?:0-9|a-z|A-Z)|\(\?[:=!<i]|[a-z]\|[a-z]|^\^\w|[a-z]{4}\$$/i;
/** Such as `.*`, which asks only that there is text. */
const DELIBERATE_WILDCARD = /^(?:\.|\[\\s\\S\]|\[\^\])\*$/;
const BACKSPACE = `It holds a backspace, which is what "\\b" means in double quotes. Write "\\\\b", or use single quotes in YAML.`;

export function textMistakeOf(pattern: TextPattern): string | undefined {
  if (typeof pattern !== "string") return regExpMistakeOf(pattern);
  if (/^ *$/.test(pattern)) return "The text is empty.";
  if (pattern.includes("\b")) return `${BACKSPACE} A regular expression is written { matches: 'pattern' }.`;
  const text = pattern.trim();
  return REGEXP_LITERAL.test(text) || REGEXP_SYNTAX.test(text) ? regExpAsText(text) : undefined;
}

function regExpAsText(text: string): string {
  const [, body, otherBody] = REGEXP_LITERAL.exec(text) ?? [];
  return (
    `${text} reads as a regular expression, but would be looked for as plain text. ` +
    `Write { matches: '${body ?? otherBody ?? text}' }. To find these very characters, escape them there.`
  );
}

function regExpMistakeOf(pattern: RegExp): string | undefined {
  if (pattern.source.includes("\b")) return BACKSPACE;
  if (DELIBERATE_WILDCARD.test(pattern.source)) return undefined;
  const hasAssertion = /(?<!\[)\^|\$|\(\?<?[=!]|\\B/.test(pattern.source);
  return !hasAssertion && "".search(pattern) === 0 ? `${pattern} matches every text, even an empty one.` : undefined;
}

/** Of the text under a `matches` key. */
export function matchesMistakeOf(source: string): string | undefined {
  if (REGEXP_LITERAL.test(source.trim())) {
    return `The slashes of ${source.trim()} would be looked for too. Leave them out, or write \\/ for a slash that is meant.`;
  }
  try {
    return regExpMistakeOf(regExpOf(source));
  } catch (error) {
    return messageOf(error);
  }
}

export type MistakeOf<Value = unknown> = (value: Value) => string | undefined;

/** The first mistake at any depth of `value`. */
export function findMistake(value: unknown, mistakeOf: MistakeOf, seen = new Set()): PatternMistake | undefined {
  const message = mistakeOf(value);
  if (message) return { path: [], message };
  if (typeof value !== "object" || value === null || seen.has(value)) return undefined;
  seen.add(value);
  const isList = Array.isArray(value) || value instanceof Set;
  const entries = value instanceof Map ? value : isList ? [...value].entries() : Object.entries(value);
  for (const [key, inner] of entries) {
    const found = findMistake(inner, mistakeOf, seen);
    if (found) return { ...found, path: [String(key), ...found.path] };
  }
  return undefined;
}

export const undefinedMistakeOf: MistakeOf = (value) =>
  value === undefined
    ? "It is undefined, as a misspelt variable would be. Give a value or leave the key out. To expect that something is absent, use a check."
    : undefined;

/** Of one part of a pattern for a value. */
export const valueMistakeOf: MistakeOf = (value) => {
  if (typeof value !== "object" || value === null) return undefined;
  if (value instanceof RegExp) return regExpMistakeOf(value);
  if ("asymmetricMatch" in value || "~standard" in value) {
    return "Another library's matcher or schema is not understood here. Use a value, a RegExp or a check.";
  }
  const source = matchesSourceOf(value);
  return typeof source === "string" ? matchesMistakeOf(source) : undefined;
};

/** Likewise, for a value that the trace holds as JSON. */
export const jsonMistakeOf: MistakeOf = (value) => {
  const isJson =
    typeof value === "object"
      ? value === null || value instanceof RegExp || !isOpaque(value)
      : ["string", "boolean", "undefined"].includes(typeof value) || Number.isFinite(value);
  if (isJson) return valueMistakeOf(value);
  const kind = typeof value === "number" ? value : Object(value).constructor?.name;
  return `The trace holds JSON, which has no ${kind}. Write the value as JSON has it, or use a RegExp or a check.`;
};

/** In a call that must not happen, where nothing else would show it. A path such as "/tmp/" is a value. */
export const forbiddenTextMistakeOf: MistakeOf = (value) =>
  typeof value === "string" && REGEXP_LITERAL.test(value) && /[\\^$*+|[]/.test(value) ? regExpAsText(value) : undefined;
