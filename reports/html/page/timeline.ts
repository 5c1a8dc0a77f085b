/** The stack, the talk, and the model and tool calls of a run, along its time or in the order of its events. */
import type { TraceEvent } from "../../../engine/trace/events.ts";
import { formatDuration, roundUpAxisStep, truncateText } from "../../text.ts";
import type { PageRun } from "../data.ts";
import { agentColour } from "./colours.ts";
import { el, replaceContent } from "./dom.ts";
import { type TimelineBar, timelineLanesOf } from "./lanes.ts";
import { actionButton } from "./parts.ts";
import { traceEventsOfRun } from "./report-data.ts";
import type { TranscriptStep } from "./steps.ts";
import type { TranscriptView } from "./transcript.ts";

/** Places an event, from 0 at the left to 1 at the right. */
type EventToXPosition = (seq: number) => number;

/** A longer trace starts zoomed in, and scrolls. */
const EVENTS_IN_VIEW = 250;
const TICKS_IN_VIEW = 8;
const MAX_BAR_LABEL_CHARS = 120;

/** For a run that lies beside another: the length of the longer, so that they share a scale, and where they diverge. */
interface SideBySideOptions {
  endMs?: number;
  divergence?: TranscriptStep;
}

export function timelineView(
  run: PageRun,
  transcript: TranscriptView,
  { endMs = run.virtualMs, divergence }: SideBySideOptions = {},
): HTMLElement {
  const events = traceEventsOfRun(run);
  const lanes = timelineLanesOf(events);

  // With a model that takes no time, everything happens at once and only the order is left to show.
  let byTime = endMs > 0;
  let zoom = Math.max(1, events.length / EVENTS_IN_VIEW);
  const plot = el("div", "plot");
  const cursor = el("i", "mark cursor");
  const axis: EventToXPosition = (seq) =>
    byTime ? (events[seq]?.atMs ?? endMs) / endMs : seq / Math.max(1, events.length - 1);
  const startOf = ({ seq, atMs }: TranscriptStep): number => (byTime ? atMs / endMs : axis(seq));
  const mark = (kind: string, at: number): HTMLElement => el("i", { class: `mark ${kind}`, "--from": at });

  const draw = (): void => {
    const laneRows = lanes.map(({ rows }) =>
      el(
        "div",
        "lane",
        rows.map((bars) =>
          el(
            "div",
            "row",
            bars.map((bar) => drawBar(bar, axis, events)),
          ),
        ),
      ),
    );
    const marks = [
      run.failures.map(({ seq }) => seq !== undefined && mark("failed", axis(seq))),
      divergence && mark("parted", startOf(divergence)),
      cursor,
    ];
    plot.style.setProperty("--zoom", String(zoom));
    replaceContent(plot, [drawAxisTicks(byTime ? endMs : events.length - 1, zoom, byTime), laneRows, marks]);
    scale.textContent = byTime ? "By time" : "By order";
  };
  const control = (label: string, title: string, change: () => void): HTMLButtonElement =>
    actionButton(
      label,
      () => {
        change();
        draw();
      },
      title,
    );
  const scale = control("", "Switch between time and the order of events", () => {
    byTime = !byTime && endMs > 0;
  });
  const zoomBy = (factor: number) => (): void => {
    zoom = Math.min(Math.max(1, zoom * factor), Math.max(16, events.length / 20));
  };
  draw();

  plot.addEventListener("click", ({ target }) => {
    const { seq } = (target as HTMLElement).dataset;
    if (seq) transcript.reveal(Number(seq));
  });
  transcript.onPoint = (step) => {
    const at = startOf(step);
    cursor.style.setProperty("--from", String(at));
    const [x, { scrollLeft, clientWidth }] = [at * plot.clientWidth, viewport];
    if (x < scrollLeft || x > scrollLeft + clientWidth) viewport.scrollLeft = x - clientWidth / 2;
  };
  const viewport = el("div", "scrolls", plot);
  const titles = el(
    "div",
    "titles",
    lanes.map(({ title, rows }) => el("div", { "--rows": rows.length }, title)),
  );
  const controls = [scale, control("−", "Zoom out", zoomBy(0.5)), control("+", "Zoom in", zoomBy(2))];
  return el(
    "figure",
    "card timeline",
    el("figcaption", {}, "Timeline", el("span", "controls", controls)),
    el("div", "lanes", titles, viewport),
  );
}

function drawBar(
  { kind, label, agent, from, to, seq, trouble }: TimelineBar,
  axis: EventToXPosition,
  events: readonly TraceEvent[],
): HTMLElement {
  const lengthMs = (events[to]?.atMs ?? 0) - (events[from]?.atMs ?? 0);
  const text = truncateText(label, MAX_BAR_LABEL_CHARS);
  const title = [
    kind === "stay" ? undefined : (agent ?? "caller"),
    text,
    lengthMs > 0 && formatDuration(lengthMs),
    trouble,
  ];
  const isInstant = axis(to) === axis(from);
  return el(
    "span",
    {
      class: ["bar", kind, trouble, isInstant && "instant"].filter(Boolean).join(" "),
      title: title.filter(Boolean).join(" · "),
      "data-seq": seq,
      "--from": axis(from),
      "--to": axis(to),
      "--colour": agent === undefined ? undefined : agentColour(agent),
    },
    !isInstant && el("span", {}, text),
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
