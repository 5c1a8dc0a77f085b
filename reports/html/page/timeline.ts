/** The stack, the talk, and the model and tool calls of a run, along its time or in the order of its events. */
import type { TraceEvent } from "../../../engine/trace/events.ts";
import { formatDuration, roundUpAxisStep, truncateText } from "../../text.ts";
import { agentColour } from "./colours.ts";
import { type DomChild, el, replaceContent } from "./dom.ts";
import { barDurationMs, type TimelineBar, timelineLanesOf } from "./lanes.ts";
import { whenShown } from "./navigation.ts";
import { traceEventsOfRun } from "./report-data.ts";
import { perturbationSeqOf, type TranscriptStep } from "./steps.ts";
import type { TimelineScale } from "./timeline-scale.ts";
import type { TranscriptView } from "./transcript.ts";

/** Places an event, from 0 at the left to 1 at the right. */
type SeqToXFraction = (seq: number) => number;

const TICKS_IN_VIEW = 8;
const MAX_BAR_LABEL_CHARS = 120;

/** `parted` is the step at which the run parts from one beside it. */
export function timelineView(transcript: TranscriptView, scale: TimelineScale, parted?: TranscriptStep): HTMLElement {
  const { run } = transcript;
  const events = traceEventsOfRun(run);
  const lanes = timelineLanesOf(events);
  const failed = run.failures.flatMap(({ seq }) => transcript.stepAt(seq) ?? []);
  const perturbed = run.perturbed?.perturbations.map((each) => transcript.stepAt(perturbationSeqOf(each))) ?? [];
  const fallbackSeqs = new Set(transcript.steps.flatMap(({ seq, isFallback }) => (isFallback ? seq : [])));
  const plot = el("div", "plot");
  const viewport = el(
    "div",
    { class: "scrolls", tabindex: 0, role: "group", "aria-label": `Timeline of run ${run.id}` },
    plot,
  );
  const cursor = el("i", "mark cursor");
  const startOf = ({ seq, atMs }: TranscriptStep): number => (scale.byTime ? atMs / scale.endMs : seq / scale.lastSeq);
  const mark = (kind: string, step: TranscriptStep | undefined, label?: DomChild): DomChild =>
    step && el("i", { class: `mark ${kind}`, "--from": startOf(step) }, label);

  const draw = (): void => {
    const { byTime, endMs, lastSeq, zoom } = scale;
    const axis: SeqToXFraction = (seq) => (byTime ? (events[seq]?.atMs ?? endMs) / endMs : seq / lastSeq);
    const drawRow = (bars: TimelineBar[]): DomChild =>
      el(
        "div",
        "row",
        bars.map((bar) => drawBar(bar, axis, events, fallbackSeqs.has(bar.seq))),
      );
    plot.style.setProperty("--zoom", String(zoom));
    replaceContent(plot, [
      drawAxisTicks(byTime ? endMs : lastSeq, zoom, byTime),
      lanes.map(({ rows }) => el("div", "lane", rows.map(drawRow))),
      cursor,
      failed.map((step) => mark("failed", step)),
      perturbed.map((step, index) =>
        mark("perturbed", step, el("span", { class: "number", "data-seq": step?.seq, "--nth": index }, `${index + 1}`)),
      ),
      mark("parted", parted),
    ]);
  };
  const pointAt = (step: TranscriptStep): number => {
    cursor.style.setProperty("--from", String(startOf(step)));
    return startOf(step) * plot.clientWidth;
  };
  const centreOn = (x: number): void => viewport.scrollTo(x - viewport.clientWidth / 2, 0);
  const centreOnStepOr = (share: number): void => {
    const step = transcript.marked ?? parted ?? failed[0] ?? perturbed[0];
    centreOn(step ? pointAt(step) : share * viewport.scrollWidth);
  };
  const drawAndCentre = (): void => {
    const middle = (viewport.scrollLeft + viewport.clientWidth / 2) / viewport.scrollWidth;
    draw();
    centreOnStepOr(middle);
  };
  draw();
  whenShown(() => centreOnStepOr(0));

  plot.addEventListener("click", ({ target }) => {
    const { seq } = (target as HTMLElement).dataset;
    if (seq) transcript.reveal(Number(seq));
  });
  transcript.onPoint = (step) => {
    const x = pointAt(step);
    if (x < viewport.scrollLeft || x > viewport.scrollLeft + viewport.clientWidth) centreOn(x);
  };
  const titles = el(
    "div",
    "titles",
    lanes.map(({ title, rows }) => el("div", { "--rows": rows.length }, title)),
  );
  return el(
    "figure",
    "card timeline",
    el("figcaption", {}, `Timeline of run ${run.id}`, scale.controls(drawAndCentre)),
    el("div", "lanes", titles, viewport),
  );
}

function drawBar(
  bar: TimelineBar,
  axis: SeqToXFraction,
  events: readonly TraceEvent[],
  isFallback: boolean,
): HTMLElement {
  const { kind, label, agent, session, from, to, seq, trouble } = bar;
  const lengthMs = barDurationMs(bar, events);
  const text = truncateText(label, MAX_BAR_LABEL_CHARS);
  const number = session ? ` #${session}` : "";
  const title = [
    (agent ?? "caller") + number,
    kind !== "stay" && text,
    lengthMs > 0 && formatDuration(lengthMs),
    trouble,
    isFallback && "fallback answer",
  ];
  const isInstant = axis(to) === axis(from);
  return el(
    "span",
    {
      class: ["bar", kind, trouble, isFallback && "fallback", isInstant && "instant"].filter(Boolean).join(" "),
      title: title.filter(Boolean).join(" · "),
      "data-seq": seq,
      "--from": axis(from),
      "--to": axis(to),
      "--colour": agent === undefined ? undefined : agentColour(agent),
    },
    !isInstant && el("span", "label", el("span", "name", text), number && el("span", "session", number)),
  );
}

function drawAxisTicks(end: number, zoom: number, inMs: boolean): HTMLElement {
  const step = roundUpAxisStep(Math.max(1, end / (TICKS_IN_VIEW * zoom)));
  const values = Array.from({ length: Math.ceil((end * (1 - 0.04 / zoom)) / step) }, (_, index) => index * step);
  return el(
    "div",
    "ticks",
    values.map((value) => el("span", { "--from": value / end }, inMs ? `${value / 1000} s` : `${value}`)),
  );
}
