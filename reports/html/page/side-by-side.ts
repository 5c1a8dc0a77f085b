/** Two runs, lined up at the point where they diverge. */
import { plural } from "../../text.ts";
import type { PageRun } from "../data.ts";
import { type Child, el } from "./dom.ts";
import { badge, failureView } from "./parts.ts";
import { eventsOf } from "./report-data.ts";
import { linkTo } from "./route.ts";
import { type Step, stepsOf } from "./steps.ts";
import { timeline } from "./timeline.ts";
import { Transcript } from "./transcript.ts";

/** How many of the shared steps stay in sight above the divergence. */
const SHARED_STEPS_SHOWN = 3;

export function sideBySide(left: PageRun, right: PageRun, factsOf: (run: PageRun) => Child): Child {
  const sideOf = (run: PageRun): { run: PageRun; transcript: Transcript; compared: Step[] } => {
    const steps = stepsOf(eventsOf(run));
    return {
      run,
      transcript: new Transcript(run, steps),
      compared: steps.filter(({ signature }) => signature !== undefined),
    };
  };
  const sides = [sideOf(left), sideOf(right)] as const;
  const shared = sharedLength(sides[0].compared, sides[1].compared);
  const parts = sides.some(({ compared }) => compared.length > shared);
  const pair = (draw: (side: (typeof sides)[number]) => Child): HTMLElement =>
    el(
      "div",
      "pair",
      sides.map((side) => el("div", {}, draw(side))),
    );
  /** The steps after the first `from` that have a signature, up to the end of the first `to`. */
  const stretch = (from: number, to: number): HTMLElement =>
    pair(({ transcript, compared }) => {
      const after = (done: number): number =>
        done > compared.length ? transcript.steps.length : transcript.steps.indexOf(compared[done - 1] as Step) + 1;
      return transcript.draw(after(from), after(to));
    });

  const endMs = Math.max(left.virtualMs, right.virtualMs);
  const head = [
    pair(({ run }) => [
      el("h2", {}, badge(run.verdict), el("a", { href: linkTo({ run: run.id }) }, `Run ${run.id}`)),
      factsOf(run),
      run.failures[0] && el("div", `card failure ${run.verdict}`, failureView(run.failures[0])),
    ]),
    pair(({ run, transcript, compared }) => timeline(run, transcript, { endMs, divergence: compared[shared] })),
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
        el("summary", {}, `${plural(hidden, "earlier step")}, the same in both`),
        stretch(0, hidden),
      ),
    shared > 0 && stretch(hidden, shared),
    el("p", "divergence", "The runs part here"),
    stretch(shared, Number.POSITIVE_INFINITY),
  ];
}

function sharedLength(a: readonly Step[], b: readonly Step[]): number {
  const differs = a.findIndex(({ kind, agent, signature }, index) => {
    const other = b[index];
    return kind !== other?.kind || agent !== other.agent || signature !== other.signature;
  });
  return differs < 0 ? a.length : differs;
}
