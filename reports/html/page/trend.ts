/** This batch's cases over the batches before it. */
import type { ChartConfiguration } from "chart.js";
import { MAX_SCORES_IN_TABLE } from "../../score-text.ts";
import { formatCount, formatDollars, formatDuration, formatPercent } from "../../text.ts";
import type { TrendMark } from "../../trend/marks.ts";
import type { TrendPoint } from "../../trend/trend.ts";
import {
  describeMarkCounts,
  formatStartTime,
  MARK_WORDS,
  TREND_LEGEND,
  trendPointNotes,
  trendScoreRows,
} from "../../trend/wording.ts";
import { chartFigure } from "./chart.ts";
import { resolveCssColour } from "./colours.ts";
import { type DomChild, el } from "./dom.ts";
import { hasVariants, pageData } from "./report-data.ts";
import { type RunQuery, runsLink } from "./run-query.ts";
import { paginateWithShowMore, tableCard, tableRow, titledSection } from "./widgets.ts";

const MARKS_PER_PAGE = 8;
const BADGE_CLASS_BY_MARK_KIND = { broke: "fail", flaky: "error", mended: "pass", unjudged: "error" };
const BATCH_COLUMN_TITLES = ["Batch", "Runs passed", "Latency", "Cost", "Started (UTC)", "Commit"];

export function trendSection(): DomChild {
  const { batches = [], marks = [] } = pageData.trend ?? {};
  if (batches.length < 2) return undefined;
  const latestFirst = batches.toReversed();
  const list = el("ul", "marks");
  return titledSection(
    "Over batches",
    [
      `Only this batch's scenarios and variants count. ${TREND_LEGEND} For another batch's runs: `,
      el("code", {}, "offbook report --batch ID"),
    ],
    marks.length > 0 && [list, paginateWithShowMore("marks", list, marks, MARKS_PER_PAGE, markItem)],
    el(
      "div",
      "charts",
      trendFigure("Runs passed", batches, ({ passRate }) => passRate, formatPercent, 1),
      trendFigure("Mean turn", batches, ({ latencyMs }) => latencyMs, formatDuration),
      trendFigure("Cost of a run", batches, ({ costUsd }) => costUsd, formatDollars),
    ),
    tableCard("figures batches", BATCH_COLUMN_TITLES, el("tbody", {}, latestFirst.map(batchRow))),
    scoreTable(latestFirst),
  );
}

/** Only this batch's runs are in the file. */
const linkIfThisBatch = (batch: number | undefined, query: RunQuery, label: string): DomChild =>
  batch === pageData.batch.id ? runsLink(query, label) : label;

function markItem(mark: TrendMark): HTMLElement {
  const { batch, kind, scenario, variant } = mark;
  return el(
    "li",
    {},
    el("span", `badge ${BADGE_CLASS_BY_MARK_KIND[kind]}`, MARK_WORDS[kind]),
    ` in batch ${batch}: `,
    linkIfThisBatch(batch, { scenario, variant }, scenario),
    hasVariants && el("span", "tag", variant),
    el("span", "muted", ` ${describeMarkCounts(mark)}`),
  );
}

function batchRow(point: TrendPoint): HTMLElement {
  const { batch, label, pass, runs, passRate, latencyMs, costUsd, startedAt, gitCommit } = point;
  const tags = [...(batch === pageData.batch.id ? ["this one"] : []), ...trendPointNotes(point)];
  return tableRow(
    [`${batch}${label ? `: ${label}` : ""}`, tags.map((tag) => el("span", "tag", tag))],
    linkIfThisBatch(batch, {}, `${formatCount(pass)} of ${formatCount(runs)} (${formatPercent(passRate)})`),
    latencyMs === null ? "–" : linkIfThisBatch(batch, { by: "latency" }, formatDuration(latencyMs)),
    costUsd === null ? "–" : linkIfThisBatch(batch, { by: "cost" }, formatDollars(costUsd)),
    formatStartTime(startedAt),
    gitCommit?.slice(0, 7),
  );
}

function scoreTable(batches: readonly TrendPoint[]): DomChild {
  const rows = trendScoreRows(batches);
  if (rows.length === 0) return undefined;
  const body = el("tbody");
  const more = paginateWithShowMore("batch-scores", body, rows, MAX_SCORES_IN_TABLE, ({ name, cells }) =>
    tableRow(name, ...cells.map((cell, index) => linkIfThisBatch(batches[index]?.batch, { by: name }, cell))),
  );
  return [tableCard("figures", ["Score", ...batches.map(({ batch }) => `Batch ${batch}`)], body), more];
}

/** A batch that ran other cases than this one is a hollow point off the line, since its figure does not compare. */
function trendFigure(
  title: string,
  batches: readonly TrendPoint[],
  figureOf: (point: TrendPoint) => number | null,
  format: (value: number) => string,
  max?: number,
): DomChild {
  if (!batches.some(figureOf) && max === undefined) return undefined;
  const colour = resolveCssColour("var(--link)");
  const isAlike = ({ cases }: TrendPoint): boolean => cases === batches.at(-1)?.cases;
  const valuesWhere = (alike: boolean): (number | null)[] =>
    batches.map((point) => (isAlike(point) === alike ? figureOf(point) : null));
  const style = { borderColor: colour, borderWidth: 2, clip: 8 };
  const chart: ChartConfiguration<"line"> = {
    type: "line",
    data: {
      labels: batches.map(({ batch }) => `batch ${batch}`),
      datasets: [
        { ...style, data: valuesWhere(true), backgroundColor: colour, spanGaps: true },
        { ...style, data: valuesWhere(false), backgroundColor: "transparent", showLine: false },
      ],
    },
    options: {
      plugins: { tooltip: { callbacks: { label: ({ parsed }) => format(parsed.y ?? 0) } } },
      scales: {
        x: { grid: { display: false }, ticks: { maxRotation: 0 } },
        y: { min: 0, max, ticks: { maxTicksLimit: 5, callback: (value) => format(Number(value)) } },
      },
    },
  };
  const note = !batches.every(isAlike) && el("p", "muted", "A hollow point ran other scenarios or variants.");
  return chartFigure(title, undefined, chart as ChartConfiguration, note);
}
