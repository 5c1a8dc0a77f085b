import { formatMetricValue } from "../compare/figures.ts";
import { caseName } from "../statistics/tally.ts";
import { formatTable } from "../terminal/table.ts";
import { colourText, joinParagraphs } from "../terminal/text.ts";
import { formatCount, formatPercent, toSingleLine, truncateText } from "../text.ts";
import type { TrendMark } from "./marks.ts";
import type { Trend, TrendPoint } from "./trend.ts";
import {
  describeMarkCounts,
  formatStartTime,
  MARK_WORDS,
  TREND_LEGEND,
  trendPointNotes,
  trendScoreRows,
} from "./wording.ts";

const MARK_COLOURS = { broke: "red", flaky: "yellow", mended: "green", unjudged: "yellow" } as const;
const BATCH_TITLES = ["batch", "started (UTC)", "commit", "label", "passed", "", "latency", "cost", ""];
const MAX_NAME_LENGTH = 40;
const MAX_MARKS_OF_A_KIND = 10;

const dim = (text: string): string => colourText("dim", text);
const shortName = (text: string): string => truncateText(toSingleLine(text), MAX_NAME_LENGTH);

export function formatTrend({ batches, marks }: Trend): string {
  const marksIn = (batch: number): TrendMark[] => marks.filter((mark) => mark.batch === batch);
  return joinParagraphs([
    formatTable([BATCH_TITLES.map(dim), ...batches.map((point) => batchRow(point, marksIn(point.batch)))]),
    scoreTable(batches),
    formatTable(batches.flatMap(({ batch }) => groupByKind(marksIn(batch)).flatMap(markRows))),
    [dim(TREND_LEGEND)],
  ]);
}

const groupByKind = (marks: readonly TrendMark[]): TrendMark[][] =>
  Object.keys(MARK_WORDS)
    .map((kind) => marks.filter((mark) => mark.kind === kind))
    .filter((group) => group.length > 0);

function formatMarkGroupKind([first]: readonly TrendMark[]): string {
  const { kind } = first as TrendMark;
  return colourText(MARK_COLOURS[kind], MARK_WORDS[kind]);
}

function batchRow(point: TrendPoint, marks: readonly TrendMark[]): string[] {
  const { batch, startedAt, gitCommit, label, pass, runs, passRate, latencyMs, costUsd } = point;
  const notes = groupByKind(marks).map((group) => `${formatCount(group.length)} ${formatMarkGroupKind(group)}`);
  notes.push(...trendPointNotes(point).map(dim));
  return [
    `${batch}`,
    formatStartTime(startedAt),
    gitCommit?.slice(0, 7) ?? "",
    shortName(label ?? ""),
    `${formatCount(pass)} of ${formatCount(runs)}`,
    formatPercent(passRate),
    latencyMs === null ? "-" : formatMetricValue("latency", latencyMs),
    costUsd === null ? "-" : formatMetricValue("cost", costUsd),
    notes.join(", "),
  ];
}

function scoreTable(batches: readonly TrendPoint[]): string[] {
  const rows = trendScoreRows(batches).map(({ title, cells }) => [title, ...cells]);
  return rows.length > 0
    ? formatTable([["score in batch", ...batches.map(({ batch }) => `${batch}`)].map(dim), ...rows])
    : [];
}

function markRows(group: readonly TrendMark[]): string[][] {
  const rows = group
    .slice(0, MAX_MARKS_OF_A_KIND)
    .map((mark) => [
      `batch ${mark.batch}`,
      formatMarkGroupKind(group),
      toSingleLine(caseName(mark)),
      dim(describeMarkCounts(mark)),
    ]);
  const rest = group.length - rows.length;
  return rest > 0 ? [...rows, ["", "", dim(`and ${formatCount(rest)} more, which --json lists`)]] : rows;
}
