/** A trend as every report words it. It needs nothing of Node. */
import { formatScoreValue, shortScoreName } from "../score-text.ts";
import { countWithNoun, formatCount } from "../text.ts";
import type { TrendMark, TrialsInBatch } from "./marks.ts";
import type { TrendPoint } from "./trend.ts";

export const MARK_WORDS: Record<TrendMark["kind"], string> = {
  broke: "broke",
  flaky: "turned flaky",
  mended: "mended",
  unjudged: "not judged",
};

export const TREND_LEGEND =
  "Figures are means over those of a batch's scenarios that have them: latency for a turn, the rest for a conversation.";

export const formatStartTime = (startedAt: string): string => startedAt.slice(0, 16).replace("T", " ");

/** Why a batch's figures may not compare with its neighbours'. */
export function trendPointNotes({ regradeOf, partOf, runs, plannedRuns, error }: TrendPoint): string[] {
  return [
    regradeOf !== undefined && (regradeOf === null ? "regrade" : `regrade of batch ${regradeOf}`),
    partOf !== undefined && `part of batch ${partOf}`,
    runs < plannedRuns && `${formatCount(plannedRuns - runs)} not run`,
    error > 0 && countWithNoun(error, "error"),
  ].filter((note) => note !== false);
}

export function describeMarkCounts(mark: TrendMark): string {
  const counts = ({ pass, trials }: TrialsInBatch): string => `${formatCount(pass)} of ${formatCount(trials)}`;
  const before = mark.before ? `after ${counts(mark.before)} in batch ${mark.before.batch}` : "with no result before";
  return `${counts(mark)} passed, ${before}`;
}

/** A row for each score, with a cell for each batch. */
export function trendScoreRows(batches: readonly TrendPoint[]): { name: string; title: string; cells: string[] }[] {
  const names = [...new Set(batches.flatMap(({ scores }) => Object.keys(scores)))];
  return names.map((name) => {
    const has = ({ scores }: TrendPoint): boolean => Object.hasOwn(scores, name);
    const isRate = batches.filter(has).every(({ rateScores }) => rateScores.includes(name));
    const cells = batches.map((point) => (has(point) ? formatScoreValue(point.scores[name] as number, isRate) : "-"));
    return { name, title: shortScoreName(name, names), cells };
  });
}
