/** Two runs, lined up at the point where they diverge. */
import { countWithNoun } from "../../text.ts";
import type { PageRun } from "../data.ts";
import { type DomChild, el } from "./dom.ts";
import { failureView, verdictBadge } from "./parts.ts";
import { traceEventsOfRun } from "./report-data.ts";
import { hrefForRoute } from "./route.ts";
import { type TranscriptStep, transcriptStepsOf } from "./steps.ts";
import { timelineView } from "./timeline.ts";
import { TranscriptView } from "./transcript.ts";

/** How many of the shared steps stay in sight above the divergence. */
const SHARED_STEPS_SHOWN = 3;

export function sideBySideRunsView(left: PageRun, right: PageRun, factsOf: (run: PageRun) => DomChild): DomChild {
  const sideOf = (run: PageRun): { run: PageRun; transcript: TranscriptView; compared: TranscriptStep[] } => {
    const steps = transcriptStepsOf(traceEventsOfRun(run));
    return {
      run,
      transcript: new TranscriptView(run, steps),
      compared: steps.filter(({ signature }) => signature !== undefined),
    };
  };
  const sides = [sideOf(left), sideOf(right)] as const;
  const shared = commonStepPrefixLength(sides[0].compared, sides[1].compared);
  const parts = sides.some(({ compared }) => compared.length > shared);
  const pair = (draw: (side: (typeof sides)[number]) => DomChild): HTMLElement =>
    el(
      "div",
      "pair",
      sides.map((side) => el("div", {}, draw(side))),
    );
  /** The steps after the first `from` that have a signature, up to the end of the first `to`. */
  const stretch = (from: number, to: number): HTMLElement =>
    pair(({ transcript, compared }) => {
      const after = (done: number): number =>
        done > compared.length
          ? transcript.steps.length
          : transcript.steps.indexOf(compared[done - 1] as TranscriptStep) + 1;
      return transcript.draw(after(from), after(to));
    });

  const endMs = Math.max(left.virtualMs, right.virtualMs);
  const head = [
    pair(({ run }) => [
      el("h2", {}, verdictBadge(run.verdict), el("a", { href: hrefForRoute({ run: run.id }) }, `Run ${run.id}`)),
      factsOf(run),
      run.failures[0] && el("div", `card failure ${run.verdict}`, failureView(run.failures[0])),
    ]),
    pair(({ run, transcript, compared }) => timelineView(run, transcript, { endMs, divergence: compared[shared] })),
  ];
  if (!parts) {
    const how =
      left.digest === right.digest
        ? "These runs are identical"
        : "Same words, calls and stack: they differ only in timing or in what models were shown";
    return [head, el("p", "divergence", how), stretch(0, Number.POSITIVE_INFINITY)];
  }
  const hidden = Math.max(0, shared - SHARED_STEPS_SHOWN);
  return [
    head,
    hidden > 0 &&
      el(
        "details",
        "earlier",
        el("summary", {}, `${countWithNoun(hidden, "earlier step")}, the same in both`),
        stretch(0, hidden),
      ),
    shared > 0 && stretch(hidden, shared),
    el("p", "divergence", "The runs part here"),
    stretch(shared, Number.POSITIVE_INFINITY),
  ];
}

function commonStepPrefixLength(a: readonly TranscriptStep[], b: readonly TranscriptStep[]): number {
  const differs = a.findIndex(({ kind, agent, signature }, index) => {
    const other = b[index];
    return kind !== other?.kind || agent !== other.agent || signature !== other.signature;
  });
  return differs < 0 ? a.length : differs;
}
