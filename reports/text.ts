/** Users' text and figures as every report spells them. The HTML page runs this too, so it needs nothing of Node. */

/** Control characters, and the marks that reorder text, except for line feeds and tabs. */
const CONTROL_CHAR_PATTERN = /[^\P{Cc}\n\t]|[\u202a-\u202e\u2066-\u2069]/gu;

/** Spells out whatever a terminal would obey, so that users' text stays text. */
export function escapeControlChars(text: string): string {
  return text
    .replaceAll("\r\n", "\n")
    .replace(CONTROL_CHAR_PATTERN, (mark) => `\\u${mark.charCodeAt(0).toString(16).padStart(4, "0")}`);
}

export function toSingleLine(text: string): string {
  return escapeControlChars(text).replace(/[\n\t]+/g, " ");
}

export function truncateText(text: string, length: number): string {
  return text.length > length ? `${text.slice(0, length - 1)}…` : text;
}

export const capitalise = (text: string): string => text.charAt(0).toUpperCase() + text.slice(1);

export function countWithNoun(amount: number, noun: string): string {
  return `${formatCount(amount)} ${noun}${amount === 1 ? "" : "s"}`;
}

/** One word of a command that a reader may paste into a shell. */
export function shellQuote(text: string): string {
  return /^[\w./:@%+=,-]+$/.test(text) ? text : `'${toSingleLine(text).replaceAll("'", "'\\''")}'`;
}

// `toLocaleString` would load locale data, which takes a tenth as long as all the rest of a short command.
export const formatCount = (value: number): string => String(Math.round(value)).replace(/\B(?=(\d{3})+$)/g, ",");

/** Never rounds up to all, or down to none. */
export function formatPercent(share: number): string {
  const rounded = Math.round(share * 1000) / 10;
  if (rounded === 100 && share < 1) return ">99.9%";
  return rounded === 0 && share > 0 ? "<0.1%" : `${rounded}%`;
}

export function formatDuration(ms: number): string {
  return Math.abs(ms) < 10_000 ? `${formatCount(ms)} ms` : `${(ms / 1000).toFixed(1)} s`;
}

export function formatDollars(usd: number): string {
  const digits = Math.abs(usd) < 1 ? { maximumSignificantDigits: 3 } : {};
  return usd.toLocaleString("en-US", { style: "currency", currency: "USD", ...digits });
}

/** The least of 1, 2, 5, 10, 20, 50 and so on that is at least `least`: the step of an axis. */
export function roundUpAxisStep(least: number): number {
  const power = 10 ** Math.floor(Math.log10(least));
  return power * ([1, 2, 5].find((step) => step * power >= least) ?? 10);
}
