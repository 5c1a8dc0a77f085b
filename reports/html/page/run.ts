/** One run: why it failed, its timeline, and its transcript. */

import { spendingFromEvents, totalSpend } from "../../../engine/trace/spend.ts";
import { estimatedOrReportedLabel, measuredOrModelledLabel } from "../../headlines.ts";
import { formatRunScore } from "../../score-text.ts";
import { countWithNoun, formatCount, formatDollars, formatDuration } from "../../text.ts";
import type { PageRun } from "../data.ts";
import { type DomChild, el } from "./dom.ts";
import { actionButton, dataSourceTag, failureView, tableCard, tableRow, verdictBadge } from "./parts.ts";
import {
  cliCommandForRun,
  comparableRuns,
  describeRun,
  pageData,
  tracedRunsById,
  traceEventsOfRun,
} from "./report-data.ts";
import { hrefForRoute } from "./route.ts";
import { sideBySideRunsView } from "./side-by-side.ts";
import { transcriptStepsOf } from "./steps.ts";
import { timelineView } from "./timeline.ts";
import { TranscriptView } from "./transcript.ts";

export function runView(id: number, besideId: number | undefined): DomChild {
  const [run, beside] = [tracedRunsById.get(id), tracedRunsById.get(besideId ?? id)];
  if (!run || !beside) return missingRunView(run ? (besideId ?? id) : id);
  const isPair = besideId !== undefined;
  const title = el("h1", {}, !isPair && verdictBadge(run.verdict), run.scenario);
  const heading = el("div", "headline", title, runNavigationBar(run, besideId));
  if (isPair) return [heading, sideBySideRunsView(run, beside, runSummaryLine)];
  const transcript = new TranscriptView(run, transcriptStepsOf(traceEventsOfRun(run)));
  const show = (seq: number | undefined): DomChild =>
    seq !== undefined && actionButton("Show where", () => transcript.reveal(seq));
  return [
    heading,
    runSummaryLine(run),
    run.failures.map((failure) =>
      el("div", `card failure inline ${run.verdict}`, failureView(failure), show(failure.seq)),
    ),
    runScoresTable(run),
    transcript.steps.length > 0 && el("div", "pinned", timelineView(run, transcript)),
    transcript.draw(),
    el("p", "muted replay", "To run it again: ", el("code", {}, cliCommandForRun("replay", id))),
  ];
}

function runScoresTable({ scores }: PageRun): DomChild {
  const rows = scores.map((score) => tableRow(score.name, formatRunScore(score), score.reason));
  return rows.length > 0 && tableCard("scores", ["Score", "Value", "Reason"], el("tbody", {}, rows));
}

function runSummaryLine(run: PageRun): HTMLElement {
  const spend = totalSpend(spendingFromEvents(traceEventsOfRun(run)).agents);
  const { calls, peakTokens, costUsd } = spend;
  const items: DomChild[] = [
    describeRun(run),
    run.virtualMs > 0 && [formatDuration(run.virtualMs), dataSourceTag(measuredOrModelledLabel([run]))],
    countWithNoun(calls, "model call"),
    !!peakTokens && [
      `peak context ${formatCount(peakTokens)} tokens${costUsd === null ? "" : `, ${formatDollars(costUsd)}`}`,
      dataSourceTag(estimatedOrReportedLabel(spend)),
    ],
    run.file,
  ];
  return el(
    "p",
    "facts muted",
    items.filter(Boolean).map((item) => el("span", {}, item)),
  );
}

function runNavigationBar(run: PageRun, besideId: number | undefined): HTMLElement {
  const ids = [...tracedRunsById.keys()];
  const step = (rel: string, label: string, by: number): DomChild => {
    const id = ids[ids.indexOf(run.id) + by];
    return id !== undefined && el("a", { rel, class: "button", href: hrefForRoute({ run: id }) }, label);
  };
  const partners = comparableRuns(run);
  const picker = el(
    "select",
    { "aria-label": "Lay another run beside this one" },
    el("option", { value: "" }, besideId ? "This run alone" : "Compare with…"),
    partners.map((other) =>
      el(
        "option",
        { value: other.id, selected: other.id === besideId ? "" : undefined },
        `${other.verdict}: ${describeRun(other)}`,
      ),
    ),
  );
  picker.addEventListener("change", () =>
    location.assign(hrefForRoute({ run: run.id, beside: Number(picker.value) || undefined })),
  );
  return el("nav", "filter", partners.length > 0 && picker, step("prev", "Previous", -1), step("next", "Next", 1));
}

function missingRunView(id: number): DomChild {
  return [
    el("div", "headline", el("h1", {}, `The trace of run ${id} is not in this file`)),
    el("p", "muted", pageData.leftOut[0]),
    el("p", {}, "To read it from the database: ", el("code", {}, cliCommandForRun("show", id))),
  ];
}
