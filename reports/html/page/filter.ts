/** The box that narrows the overview to some cases. */
import type { CaseCause, PageCase } from "../data.ts";
import { el } from "./dom.ts";
import { pageData } from "./report-data.ts";
import { type Route, writeHashParams } from "./route.ts";

/** How well some texts match: the lower the better, and undefined if they do not. */
type Ranker = (name: string, texts: readonly (string | null | undefined)[]) => number | undefined;

/** A closing quote is optional, so that a phrase matches while it is typed. */
const TERM_PATTERN = /["“]([^"”]*)(["”])?|\S+/g;
const WORD_CHAR = "[\\p{L}\\p{N}]";

const normaliseForSearch = (text: string): string => text.toLowerCase().replace(/\s+/g, " ").trim();

/** Every word must occur, and a phrase in quotes must occur as whole words. */
function createFilterRanker(filter: string): Ranker {
  const terms = Array.from(normaliseForSearch(filter).matchAll(TERM_PATTERN), ([word, phrase, closingQuote]) => {
    const text = (phrase ?? word).trim();
    const source = text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
    return { text, pattern: new RegExp(closingQuote ? `(?<!${WORD_CHAR})${source}(?!${WORD_CHAR})` : source, "u") };
  });
  const whole = terms.map(({ text }) => text).join(" ");
  return (name, texts) => {
    if (whole === "") return 0;
    const [ownName, all] = [
      normaliseForSearch(name),
      [name, ...texts].map((text) => normaliseForSearch(text ?? "")).join("\n"),
    ];
    if (!terms.every(({ pattern }) => pattern.test(all))) return undefined;
    return [ownName === whole, ownName.includes(whole), all.includes(whole), true].indexOf(true);
  };
}

export interface MatchingCase extends PageCase {
  /** 0 for the best matches. */
  rank: number;
}

/** The best matches first. Each keeps only the causes that match. */
function casesMatching({ filter = "", only }: Route): MatchingCase[] {
  const rankOf = createFilterRanker(filter);
  const textsOf = ({ code, circumstance, reasons }: CaseCause): (string | undefined)[] => [
    code,
    circumstance,
    ...reasons.flatMap(({ message, expected, received }) => [message, expected, received]),
  ];
  const matching = pageData.cases.flatMap((each) => {
    const { scenario, variant, file, causes, pass, trials } = each;
    const rankWith = (own: readonly CaseCause[]): number | undefined =>
      rankOf(scenario, [variant, file, ...own.flatMap(textsOf)]);
    const rank = only && pass === trials ? undefined : rankWith(causes);
    if (rank === undefined) return [];
    const matchingCauses = causes.filter((cause) => rankWith([cause]) !== undefined);
    return { ...each, rank, causes: matchingCauses.length > 0 ? matchingCauses : causes };
  });
  return matching.sort((a, b) => a.rank - b.rank);
}

export function filterBar(route: Route, show: (cases: MatchingCase[]) => void): HTMLElement {
  const search = el("input", { type: "search", placeholder: "Filter scenarios", "aria-label": "Filter scenarios" });
  const failingOnly = el("input", { type: "checkbox" });
  search.value = route.filter ?? "";
  failingOnly.checked = route.only !== undefined;
  const bar = el("div", "filter", search, el("label", {}, failingOnly, "Failing only"));
  bar.addEventListener("input", () => {
    const chosen: Route = { filter: search.value, only: failingOnly.checked ? "failing" : undefined };
    writeHashParams({ ...chosen });
    show(casesMatching(chosen));
  });
  show(casesMatching(route));
  return bar;
}
