import { formatMetricValue } from "../compare/figures.ts";
import { formatScoreValue, shortScoreName } from "../score-text.ts";
import { caseName } from "../statistics/tally.ts";
import { formatTable } from "../terminal/table.ts";
import { colourText, joinParagraphs } from "../terminal/text.ts";
import { formatCount, formatPercent, toSingleLine, truncateText } from "../text.ts";
import type { TrendMark, TrialsInBatch } from "./marks.ts";
import type { Trend, TrendPoint } from "./trend.ts";

const MARK_STYLES = {
  broke: ["red", "broke"],
  flaky: ["yellow", "turned flaky"],
  mended: ["green", "mended"],
  unjudged: ["yellow", "not judged"],
} as const;
const BATCH_TITLES = ["batch", "started (UTC)", "commit", "label", "passed", "", "latency", "cost", ""];
const LEGEND =
  "Figures are means over the scenarios that a batch ran: latency for a turn, the rest for a conversation.";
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
    [dim(LEGEND)],
  ]);
}

const groupByKind = (marks: readonly TrendMark[]): TrendMark[][] =>
  Object.keys(MARK_STYLES)
    .map((kind) => marks.filter((mark) => mark.kind === kind))
    .filter((group) => group.length > 0);

function formatKind([first]: readonly TrendMark[]): string {
  const [colour, words] = MARK_STYLES[(first as TrendMark).kind];
  return colourText(colour, words);
}

function batchRow(point: TrendPoint, marks: readonly TrendMark[]): string[] {
  const { batch, startedAt, gitCommit, label, pass, runs, passRate, latencyMs, costUsd, partOf, regradeOf } = point;
  const notes = groupByKind(marks).map((group) => `${formatCount(group.length)} ${formatKind(group)}`);
  if (regradeOf !== undefined) notes.push(dim(regradeOf === null ? "regrade" : `regrade of batch ${regradeOf}`));
  if (partOf !== undefined) notes.push(dim(`part of batch ${partOf}`));
  if (runs < point.plannedRuns) notes.push(dim(`${formatCount(point.plannedRuns - runs)} not run`));
  return [
    `${batch}`,
    startedAt.slice(0, 16).replace("T", " "),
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
  const names = [...new Set(batches.flatMap(({ scores }) => Object.keys(scores)))];
  const rows = names.map((name) => {
    const has = ({ scores }: TrendPoint): boolean => Object.hasOwn(scores, name);
    const isRate = batches.filter(has).every(({ rateScores }) => rateScores.includes(name));
    const cells = batches.map((point) => (has(point) ? formatScoreValue(point.scores[name] as number, isRate) : "-"));
    return [shortScoreName(name, names), ...cells];
  });
  return rows.length > 0
    ? formatTable([["score in batch", ...batches.map(({ batch }) => `${batch}`)].map(dim), ...rows])
    : [];
}

function markRows(group: readonly TrendMark[]): string[][] {
  const counts = ({ pass, trials }: TrialsInBatch): string => `${formatCount(pass)} of ${formatCount(trials)}`;
  const rows = group.slice(0, MAX_MARKS_OF_A_KIND).map((mark) => {
    const before = mark.before ? `after ${counts(mark.before)} in batch ${mark.before.batch}` : "with no result before";
    return [
      `batch ${mark.batch}`,
      formatKind(group),
      toSingleLine(caseName(mark)),
      dim(`${counts(mark)} passed, ${before}`),
    ];
  });
  const rest = group.length - rows.length;
  return rest > 0 ? [...rows, ["", "", dim(`and ${formatCount(rest)} more, which --json lists`)]] : rows;
}
