/** Scores as every report spells them. The HTML page runs this too, so it needs nothing of Node. */
import type { Score } from "../engine/scoring/grade.ts";
import { isBuiltInScoreName } from "../engine/scoring/measures.ts";
import type { ScoreSummary } from "./statistics/score-summary.ts";
import { isPassOrFailScore } from "./statistics/totals.ts";
import { countWithNoun, formatCount, formatPercent, toSingleLine } from "./text.ts";

const MAX_NAME_CHARS = 64;
const NAME_END_CHARS = 20;
/** How many scores a table for a reader has. JSON has them all. */
export const MAX_SCORES_IN_TABLE = 20;

/** A scenario's own scores and its judges' criteria. */
export const customScoresOf = (scores: readonly Score[]): Score[] =>
  scores.filter(({ name }) => !isBuiltInScoreName(name));

/** A rate as a percentage, and any other number to three digits or to its units. */
export function formatScoreValue(value: number, isRate = false): string {
  if (isRate) return formatPercent(value);
  return Math.abs(value) >= 100 ? formatCount(value) : String(Number(value.toPrecision(3)));
}

function cutInMiddle(line: string): string {
  if (line.length <= MAX_NAME_CHARS) return line;
  return `${line.slice(0, MAX_NAME_CHARS - NAME_END_CHARS - 1)}…${line.slice(-NAME_END_CHARS)}`.toWellFormed();
}

/** A long name is cut in the middle, unless it would then read like another of `names`. */
export function shortScoreName(name: string, names: readonly string[] = []): string {
  const [line, short] = [toSingleLine(name), cutInMiddle(toSingleLine(name))];
  const readsAlike = (other: string): boolean => other !== name && cutInMiddle(toSingleLine(other)) === short;
  return short !== line && names.some(readsAlike) ? line : short;
}

export const scoreRowTitle = (name: string, names: readonly string[], lowerIsBetter = false): string =>
  shortScoreName(name, names) + (lowerIsBetter ? " (lower is better)" : "");

/** One run's score, as "pass", "4.5" or "2, fail". */
export function formatRunScore(score: Score): string {
  const { value, pass } = score;
  if (value === null) return "not scored";
  if (pass === undefined) return formatScoreValue(value);
  return `${isPassOrFailScore(score) ? "" : `${formatScoreValue(value)}, `}${pass ? "pass" : "fail"}`;
}

export const formatScoreMean = ({ mean, isRate, runs }: ScoreSummary): string =>
  `${formatScoreValue(mean, isRate)} (${countWithNoun(runs, "run")})`;

export interface ScoreTable {
  /** Empty if the only column is that of all runs. */
  columnTitles: string[];
  rows: { name: string; title: string; cells: string[] }[];
  omitted: number;
}

const failureRateOf = ({ isRate, mean }: ScoreSummary): number => (isRate ? 1 - mean : 0);

/** The scores of most runs come first, and among those the lowest rates. */
export const compareScoresForTable = (a: ScoreSummary, b: ScoreSummary): number =>
  b.runs - a.runs || failureRateOf(b) - failureRateOf(a);

/** A row for each score and a column for each variant that has any of them. */
export function scoreTableOf(
  all: readonly ScoreSummary[],
  variants: readonly { variant: string; scores: readonly ScoreSummary[] }[],
): ScoreTable {
  const shown = all.toSorted(compareScoresForTable).slice(0, MAX_SCORES_IN_TABLE);
  const names = shown.map(({ name }) => name);
  const columns =
    variants.length > 1 ? variants.filter(({ scores }) => scores.some(({ name }) => names.includes(name))) : [];
  const isInNoColumn = ({ name }: ScoreSummary): boolean =>
    !columns.some(({ scores }) => scores.some((each) => each.name === name));
  if (shown.some(isInNoColumn)) columns.push({ variant: "all runs", scores: all });
  const rows = shown.map((score) => ({
    name: score.name,
    title: scoreRowTitle(score.name, names, score.lowerIsBetter),
    cells: columns.map(({ scores }) => {
      const found = scores.find(({ name }) => name === score.name);
      return found ? formatScoreMean({ ...found, isRate: score.isRate }) : "-";
    }),
  }));
  const columnTitles = columns.length > 1 ? columns.map(({ variant }) => toSingleLine(variant)) : [];
  return { columnTitles, rows, omitted: all.length - shown.length };
}
