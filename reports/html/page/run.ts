/** One run: why it failed, its timeline, and its transcript. */
import type { PageRun } from "../data.ts";
import { type DomChild, el, replaceContent } from "./dom.ts";
import { cliCommandForRun, comparableRuns, describeRun, pageData, tracedRunsById } from "./report-data.ts";
import { hrefForRoute, readHashParam } from "./route.ts";
import { runSummaryView } from "./run-summary.ts";
import { sideBySideRunsView } from "./side-by-side.ts";
import { timelineView } from "./timeline.ts";
import { TimelineScale } from "./timeline-scale.ts";
import { TranscriptView } from "./transcript.ts";
import { verdictBadge } from "./widgets.ts";

/** The reader's place in a run, which holds when another is laid beside it or taken away. */
const RUN_POSITION_HASH_PARAMS = ["at", "turn", "zoom", "scale"];

export function runView(id: number, besideId: number | undefined): DomChild {
  const [run, beside] = [tracedRunsById.get(id), tracedRunsById.get(besideId ?? id)];
  if (!run || !beside) return missingRunView(run ? (besideId ?? id) : id);
  const isPair = besideId !== undefined;
  const title = el("h1", {}, !isPair && verdictBadge(run.verdict), el("span", {}, run.scenario));
  const heading = el("div", "headline", title, runNavigationBar(run, besideId));
  if (isPair) return [heading, sideBySideRunsView(run, beside)];
  const transcript = new TranscriptView(run);
  return [
    heading,
    runSummaryView(transcript),
    transcript.steps.length > 0 && el("div", "pinned", timelineView(transcript, new TimelineScale([run]))),
    transcript.draw(),
    el("p", "muted replay", "To run it again: ", el("code", {}, cliCommandForRun("replay", id))),
  ];
}

function runNavigationBar(run: PageRun, besideId: number | undefined): HTMLElement {
  const ids = [...tracedRunsById.keys()];
  const step = (rel: string, label: string, by: number): DomChild => {
    const id = ids[ids.indexOf(run.id) + by];
    return id !== undefined && el("a", { rel, class: "button", href: hrefForRoute({ run: id }) }, label);
  };
  return el("nav", "filter", compareMenu(run, besideId), step("prev", "Previous", -1), step("next", "Next", 1));
}

function compareMenu(run: PageRun, besideId: number | undefined): DomChild {
  const partners = comparableRuns(run).filter(({ id }) => id !== besideId);
  if (partners.length === 0 && besideId === undefined) return undefined;
  const list = el("ul", "card");
  const summary = el("summary", "button", "Compare with…");
  const menu = el("details", "menu", summary, list);
  menu.addEventListener("toggle", () => {
    const place = Object.fromEntries(RUN_POSITION_HASH_PARAMS.map((name) => [name, readHashParam(name)]));
    const item = (beside: number | undefined, label: DomChild): DomChild =>
      el("li", {}, el("a", { href: hrefForRoute({ run: run.id, beside }, place) }, label));
    replaceContent(list, [
      besideId !== undefined && item(undefined, "This run alone"),
      partners.map((other) => item(other.id, [verdictBadge(other.verdict), " ", describeRun(other)])),
    ]);
  });
  // Or Back would return to an open menu. Closing it hides the link, which would lose the focus.
  list.addEventListener("click", () => {
    summary.focus();
    menu.open = false;
  });
  return menu;
}

function missingRunView(id: number): DomChild {
  return [
    el("div", "headline", el("h1", {}, `The trace of run ${id} is not in this file`)),
    el("p", "muted", pageData.leftOut[0]),
    el("p", {}, "To read it from the database: ", el("code", {}, cliCommandForRun("show", id))),
  ];
}
