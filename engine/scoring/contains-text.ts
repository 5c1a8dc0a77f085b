/** Text matches whatever its typography: quotes, dashes, spacing and Unicode forms. */

export type TextPattern = string | RegExp;

const LETTER_OR_DIGIT = /[\p{L}\p{N}]/u;
const NON_ASCII = /[^\0-\x7f]/;

export function containsText(text: string, pattern: TextPattern): boolean {
  if (typeof pattern !== "string") return matchesRegExp(text, pattern);
  // A pattern such as "—" asks about the very characters that normalising would replace.
  if (!LETTER_OR_DIGIT.test(pattern) && [...pattern].some(isTypography))
    return text.includes(withoutEdgeLines(pattern));
  // Padded, so that " no " also matches at either end of the text.
  const [have, want] = [normalizeWords(` ${text} `), normalizeWords(withoutEdgeLines(pattern))];
  return have.includes(want) || (want.includes("-") && closeUpDashes(have).includes(closeUpDashes(want)));
}

/** Letter case counts, since the text may be an id. */
export const equalsIgnoringTypography = (text: string, other: string): boolean =>
  collapseSpaces(normalizeCharacters(text)) === collapseSpaces(normalizeCharacters(withoutEdgeLines(other)));

const isTypography = (character: string): boolean => /[\s-]/.test(character) || /\p{P}/u.test(character);

/** A YAML block ends in a line break that is no part of its words. */
export function withoutEdgeLines(pattern: string): string {
  const trimmed = pattern.includes("\n") && (/^[ \t]*\r?\n/.test(pattern) || /\n[ \t]*$/.test(pattern));
  return (trimmed && pattern.trim()) || pattern;
}

function normalizeCharacters(text: string): string {
  if (!NON_ASCII.test(text)) return text;
  return text
    .replace(/[‘’‚‛‹›ʼ′´]/g, "'")
    .replace(/[“”„‟«»″]/g, '"')
    .replace(/\p{Default_Ignorable_Code_Point}/gu, "")
    .normalize("NFKC")
    .replace(/[\p{Pd}−]/gu, "-");
}

const collapseSpaces = (text: string): string => text.replace(/\s{2,}|[^\S ]/g, " ");

/** Upper case makes "ß" equal to "ss", and "ς" to "σ". */
const normalizeWords = (text: string): string => collapseSpaces(normalizeCharacters(text)).toLowerCase().toUpperCase();

/** Only between words, since "-5" is not "- 5". */
const closeUpDashes = (text: string): string => text.replace(/(?<=[\p{L}\p{N}]) ?-{1,3} ?(?=\p{L})/gu, "-");

interface NormalizedRegExp {
  regExp: RegExp;
  /** Whether it names characters that normalising replaces, as `/—/` and `/[^\x00-\x7f]/` do. */
  namesTypography: boolean;
}

const normalizedRegExps = new WeakMap<RegExp, NormalizedRegExp>();
/** An escape, a class, a group's name, or else a captured run of literal characters. */
const REGEXP_TOKEN = /\\[pPu]\{.*?\}|\\.|\[(?:\\.|[^\]\\])*\]|\(\?<[^=!>]+>|([^\\[\]()|.*+?^${}]+)/gsu;
const CHARACTER_CODE = /\\(?:x[\da-f]{2}|u[\da-f{]|p\{(?:ASCII\}|P|Z|C|Emoji|Dash))| -~/i;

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
  let normalized = normalizedRegExps.get(pattern);
  if (!normalized) {
    const source = pattern.source.replace(REGEXP_TOKEN, (token, literal = "") =>
      LETTER_OR_DIGIT.test(literal) ? normalizeCharacters(literal).replace(/[\\[\]()|.*+?^${}]/g, "\\$&") : token,
    );
    const namesTypography = normalizeCharacters(source) !== source || CHARACTER_CODE.test(source);
    normalized = { regExp: new RegExp(source, pattern.flags), namesTypography };
    normalizedRegExps.set(pattern, normalized);
  }
  return normalized;
}
