import type { Score } from "../../engine/scoring/grade.ts";
import { customScoresOf, formatRunScore, scoreTableOf } from "../score-text.ts";
import type { BatchSummary } from "../statistics/tally.ts";
import { formatCount, toSingleLine } from "../text.ts";
import { formatTable } from "./table.ts";
import { colourText, hangingIndent } from "./text.ts";

export function formatScoreSummaries({ scores, variants }: BatchSummary): string[] {
  const { columnTitles, rows, omitted } = scoreTableOf(scores, variants);
  const header = columnTitles.length > 0 ? [["", ...columnTitles.map((title) => colourText("dim", title))]] : [];
  const body = rows.map(({ title, cells }) => [title, ...cells]);
  const rest = omitted > 0 ? [colourText("dim", `and ${formatCount(omitted)} more, which --json lists`)] : [];
  return [...formatTable([...header, ...body]), ...rest];
}

/** A run's own scores and its judges' criteria, each with its whole name and its reason. */
export function formatRunScores(scores: readonly Score[]): string[] {
  const lines = customScoresOf(scores).flatMap((score) => [
    `  ${toSingleLine(score.name)}  ${colourText(score.pass === false ? "red" : "bold", formatRunScore(score))}`,
    ...(score.reason ? [colourText("dim", hangingIndent("    ", score.reason))] : []),
  ]);
  return lines.length > 0 ? ["Scores", ...lines] : [];
}
