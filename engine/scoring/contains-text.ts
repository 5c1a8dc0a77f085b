/** Text matches whatever its typography: quotes, dashes, spacing and Unicode forms. */

import { escapeRegExp } from "../input/escape-regexp.ts";

export type TextPattern = string | RegExp;

const LETTER_OR_DIGIT_PATTERN = /[\p{L}\p{N}]/u;
const NON_ASCII_PATTERN = /[^\0-\x7f]/;

export function containsText(text: string, pattern: TextPattern): boolean {
  if (typeof pattern !== "string") return matchesRegExp(text, pattern);
  // A pattern such as "—" asks about the very characters that normalising would replace.
  if (!LETTER_OR_DIGIT_PATTERN.test(pattern) && [...pattern].some(isSpaceOrPunctuation))
    return text.includes(trimEdgeLineBreaks(pattern));
  // Padded, so that " no " also matches at either end of the text.
  const [have, want] = [normalizeTextAndCase(` ${text} `), normalizeTextAndCase(trimEdgeLineBreaks(pattern))];
  return (
    have.includes(want) ||
    (want.includes("-") && removeSpacesAroundDashes(have).includes(removeSpacesAroundDashes(want)))
  );
}

/** Letter case counts, since the text may be an id. */
export const equalsIgnoringTypography = (text: string, other: string): boolean =>
  collapseSpaces(normalizeCharacters(text)) === collapseSpaces(normalizeCharacters(trimEdgeLineBreaks(other)));

const isSpaceOrPunctuation = (character: string): boolean => /[\s-]/.test(character) || /\p{P}/u.test(character);

/** A YAML block ends in a line break that is no part of its words. */
export function trimEdgeLineBreaks(pattern: string): string {
  const trimmed = pattern.includes("\n") && (/^[ \t]*\r?\n/.test(pattern) || /\n[ \t]*$/.test(pattern));
  return (trimmed && pattern.trim()) || pattern;
}

function normalizeCharacters(text: string): string {
  if (!NON_ASCII_PATTERN.test(text)) return text;
  return text
    .replace(/[‘’‚‛‹›ʼ′´]/g, "'")
    .replace(/[“”„‟«»″]/g, '"')
    .replace(/\p{Default_Ignorable_Code_Point}/gu, "")
    .normalize("NFKC")
    .replace(/[\p{Pd}−]/gu, "-");
}

const collapseSpaces = (text: string): string => text.replace(/\s{2,}|[^\S ]/g, " ");

/** Upper case makes "ß" equal to "ss", and "ς" to "σ". */
const normalizeTextAndCase = (text: string): string =>
  collapseSpaces(normalizeCharacters(text)).toLowerCase().toUpperCase();

/** Only between words, since "-5" is not "- 5". */
const removeSpacesAroundDashes = (text: string): string => text.replace(/(?<=[\p{L}\p{N}]) ?-{1,3} ?(?=\p{L})/gu, "-");

interface NormalizedRegExp {
  regExp: RegExp;
  /** Whether it names characters that normalising replaces, as `/—/` and `/[^\x00-\x7f]/` do. */
  namesTypography: boolean;
}

const normalizedRegExpCache = new WeakMap<RegExp, NormalizedRegExp>();
/** An escape, a class, a group's name, or else a captured run of literal characters. */
const REGEXP_TOKEN_PATTERN = /\\[pPu]\{.*?\}|\\.|\[(?:\\.|[^\]\\])*\]|\(\?<[^=!>]+>|([^\\[\]()|.*+?^${}]+)/gsu;
const CHARACTER_CODE_ESCAPE_PATTERN = /\\(?:x[\da-f]{2}|u[\da-f{]|p\{(?:ASCII\}|P|Z|C|Emoji|Dash))| -~/i;

function matchesRegExp(text: string, pattern: RegExp): boolean {
  const { regExp, namesTypography } = normalizeRegExp(pattern);
  // Unlike `test`, `search` keeps no position between runs.
  if (namesTypography && text.search(pattern) >= 0) return true;
  // Normalised text would satisfy any pattern that excludes those characters.
  if (namesTypography && /\^|\(\?<?!/.test(pattern.source)) return false;
  const normalized = normalizeCharacters(text);
  if (normalized.search(regExp) >= 0) return true;
  return (
    regExp.source.includes(" ") && !regExp.source.includes("\\n") && collapseSpaces(normalized).search(regExp) >= 0
  );
}

function normalizeRegExp(pattern: RegExp): NormalizedRegExp {
  let normalized = normalizedRegExpCache.get(pattern);
  if (!normalized) {
    const source = pattern.source.replace(REGEXP_TOKEN_PATTERN, (token, literal = "") =>
      LETTER_OR_DIGIT_PATTERN.test(literal) ? escapeRegExp(normalizeCharacters(literal)) : token,
    );
    const namesTypography = normalizeCharacters(source) !== source || CHARACTER_CODE_ESCAPE_PATTERN.test(source);
    normalized = { regExp: new RegExp(source, pattern.flags), namesTypography };
    normalizedRegExpCache.set(pattern, normalized);
  }
  return normalized;
}
