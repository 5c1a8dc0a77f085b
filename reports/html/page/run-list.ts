/** The view that lists the runs behind a figure. */
import { formatMetricValue, isBuiltInMetric, VOICE_MEASURE_LABELS } from "../../compare/figures.ts";
import { formatScoreValue } from "../../score-text.ts";
import { capitalise, countWithNoun, formatCount, formatDuration } from "../../text.ts";
import type { ListedRun } from "../data.ts";
import { type DomChild, el } from "./dom.ts";
import { caseOfListedRun, hasVariants, pageData, tracedRunsById } from "./report-data.ts";
import { hrefForRoute } from "./route.ts";
import { listedRunFigure, type RunQuery, runsMatching, slowestTurnOf } from "./run-query.ts";
import { paginateWithShowMore, tableCard, tableRow, verdictBadge } from "./widgets.ts";

const RUNS_PER_PAGE = 50;
const DEFAULT_COLUMN_TITLES = { latency: "Mean turn", cost: "Cost" };
const VERDICT_CLAUSES = new Map([
  ["pass", "that passed"],
  ["fail", "that failed"],
  ["error", "that could not be judged"],
  ["failing", "that did not pass"],
]);

interface Column {
  title: string;
  cell(run: ListedRun): string;
}

export function runListView(query: RunQuery): DomChild {
  const runs = runsMatching(query);
  const [listed, all] = [pageData.listedRuns.length, pageData.summary.runs];
  const columns = columnsOf(query, runs);
  const body = el("tbody");
  const more = paginateWithShowMore("runs", body, runs, RUNS_PER_PAGE, (run) => runRow(run, query, columns));
  const count = `${listed < all ? "At least " : ""}${countWithNoun(runs.length, "run")}`;
  return [
    el("div", "headline", el("h1", {}, [count, ...queryHeadingClauses(query)].join(" "))),
    el(
      "p",
      "muted about-list",
      describeOrder(query, runs),
      (query.agent ?? query.bench) !== undefined && "A figure is for all the agents of its run. ",
      listed < all &&
        `This file lists ${formatCount(listed)} of the batch's ${formatCount(all)} runs, with each variant's worst for ` +
          "each figure among them. The figures count them all, and the database has them all.",
    ),
    runs.length > 0 && tableCard("runs", ["Run", "Verdict", ...columns.map(({ title }) => title), "Reason"], body),
    more,
  ];
}

function queryHeadingClauses(query: RunQuery): string[] {
  const { runs = "", scenario, variant, minMs, maxMs, cause, times, agent, bench, tool, move, from, to } = query;
  const shortest = formatDuration(Number(minMs));
  return [
    scenario !== undefined && `of “${scenario}”`,
    variant !== undefined && hasVariants && `under ${variant}`,
    VERDICT_CLAUSES.get(runs),
    cause !== undefined && "with one cause of failure",
    times !== undefined && `with ${times} times`,
    tool === undefined
      ? agent !== undefined && `that reached ${agent}`
      : `in which ${agent ?? "an agent"} called ${tool}`,
    bench !== undefined && `in which the bench's ${bench} asked a model`,
    (move ?? from ?? to) !== undefined && `with a ${move ?? "transition"}`,
    from !== undefined && `from ${from}`,
    to !== undefined && `to ${to}`,
    maxMs !== undefined && `with a turn of ${shortest} to ${formatDuration(Number(maxMs))}`,
    maxMs === undefined && Number(minMs) > 0 && `with a turn of ${shortest} or more`,
  ].filter((clause) => typeof clause === "string");
}

function describeOrder({ by, minMs }: RunQuery, runs: readonly ListedRun[]): string | false {
  if (by !== undefined) return `The worst for “${figureTitle(by)}” come first. `;
  if (minMs !== undefined) return "The slowest come first. ";
  return new Set(runs.map(({ verdict }) => verdict === "pass")).size > 1 && "Failures come first. ";
}

const figureTitle = (name: string): string => new Map(Object.entries(VOICE_MEASURE_LABELS)).get(name) ?? name;

function columnsOf(query: RunQuery, runs: readonly ListedRun[]): Column[] {
  if (query.by !== undefined)
    return [figureColumn(query.by, isBuiltInMetric(query.by) ? capitalise(figureTitle(query.by)) : "Score")];
  if (query.minMs === undefined)
    return Object.entries(DEFAULT_COLUMN_TITLES)
      .filter(([name]) => runs.some((run) => listedRunFigure(run, name)?.[1]))
      .map(([name, title]) => figureColumn(name, title));
  const cell = (run: ListedRun): string => {
    const { turn = 0, ms = 0 } = slowestTurnOf(run, query) ?? {};
    return `${formatDuration(ms)}, turn ${turn}`;
  };
  return [{ title: "Slowest turn", cell }];
}

function figureColumn(name: string, title: string): Column {
  const isRate = pageData.scores.some((score) => score.name === name && score.isRate);
  const format = (value: number): string => {
    if (isBuiltInMetric(name)) return formatMetricValue(name, value);
    return isRate ? (value ? "pass" : "fail") : formatScoreValue(value);
  };
  const cell = (run: ListedRun): string => {
    const figure = listedRunFigure(run, name);
    return figure ? format(figure[1]) : "–";
  };
  return { title, cell };
}

function runRow(run: ListedRun, query: RunQuery, columns: readonly Column[]): HTMLElement {
  const { scenario, variant } = caseOfListedRun(run);
  const turn = query.minMs === undefined ? undefined : slowestTurnOf(run, query)?.turn;
  const details = [
    hasVariants && variant,
    `trial ${run.trial}`,
    `run ${run.id}`,
    !tracedRunsById.has(run.id) && "trace left out",
  ];
  return tableRow(
    [
      el("a", { href: hrefForRoute({ run: run.id }, { turn }), "data-stop": "" }, scenario),
      el("div", "muted", details.filter(Boolean).join(" · ")),
    ],
    verdictBadge(run.verdict),
    ...columns.map(({ cell }) => cell(run)),
    el("div", "words", listedRunFigure(run, query.by)?.[2] ?? run.reason),
  );
}
