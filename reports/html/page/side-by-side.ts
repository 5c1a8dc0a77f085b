/** Two runs, lined up at the point where they part. */
import type { PageRun } from "../data.ts";
import { differingValuesView } from "./differing-values.ts";
import { type DomChild, el } from "./dom.ts";
import { firstDifferenceOf } from "./first-difference.ts";
import { promptDifferencesView } from "./prompt-differences.ts";
import { traceEventsOfRun } from "./report-data.ts";
import { hrefForRoute } from "./route.ts";
import { runSummaryView } from "./run-summary.ts";
import type { TranscriptStep } from "./steps.ts";
import { timelineView } from "./timeline.ts";
import { TimelineScale } from "./timeline-scale.ts";
import { TranscriptView } from "./transcript.ts";
import { verdictBadge } from "./widgets.ts";

/** How many of the shared steps stay in sight above the parting. */
const SHARED_STEPS_SHOWN = 5;

interface RunColumn {
  transcript: TranscriptView;
  parted: TranscriptStep | undefined;
  /** How many steps lie above the parting, and how many of those are folded. */
  shared: number;
  folded: number;
}

export function sideBySideRunsView(left: PageRun, right: PageRun): DomChild {
  const parting = firstDifferenceOf(traceEventsOfRun(left), traceEventsOfRun(right));
  const sides = [runColumnOf(left, "at", parting?.[0]), runColumnOf(right, "besideAt", parting?.[1])];
  const pair = (className: string, draw: (side: RunColumn) => DomChild): HTMLElement =>
    el(
      "div",
      className,
      sides.map((side) => el("div", {}, draw(side))),
    );
  const scale = new TimelineScale([left, right]);
  const head = [
    pair("pair stacks", ({ transcript }) => [runHeading(transcript.run), runSummaryView(transcript)]),
    promptDifferencesView(left, right),
    pair("pair stacks pinned", ({ transcript, parted }) => timelineView(transcript, scale, parted)),
  ];
  if (!parting) {
    const how =
      left.digest === right.digest
        ? "These runs have identical traces"
        : "No word, call, result, error or transition differs";
    return [head, el("p", "divergence", how), pair("pair", ({ transcript }) => transcript.draw())];
  }
  const body = [
    sides.some(({ folded }) => folded > 0) &&
      el(
        "details",
        "earlier",
        el("summary", {}, "Earlier steps, the same in both"),
        pair("pair", ({ transcript, folded }) => transcript.draw(0, folded)),
      ),
    pair("pair", ({ transcript, folded, shared }) => transcript.draw(folded, shared)),
    el("p", "divergence", "The runs part here"),
    differingValuesView(left, right, parting),
    pair("pair", ({ transcript, shared }) => transcript.draw(shared)),
  ];
  for (const { transcript, parted } of sides) transcript.rowOf(parted)?.classList.add("parted");
  return [head, body];
}

const runHeading = ({ id, verdict }: PageRun): HTMLElement =>
  el("h2", {}, verdictBadge(verdict), el("a", { href: hrefForRoute({ run: id }) }, `Run ${id}`));

function runColumnOf(run: PageRun, setting: "at" | "besideAt", partedSeq: number | undefined): RunColumn {
  const transcript = new TranscriptView(run, setting, partedSeq);
  const { steps } = transcript;
  const parted = transcript.stepAt(partedSeq);
  let shared = parted ? steps.indexOf(parted) : steps.length;
  // The model call that led to the difference, and a perturbation that did, go below the line with it.
  while (parted && ["model", "perturbation"].includes(steps[shared - 1]?.kind ?? "")) shared--;
  return { transcript, parted, shared, folded: Math.max(0, shared - SHARED_STEPS_SHOWN) };
}
