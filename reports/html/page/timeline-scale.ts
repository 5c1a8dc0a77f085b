import type { PageRun } from "../data.ts";
import { type DomChild, el } from "./dom.ts";
import { traceEventsOfRun } from "./report-data.ts";
import { readHashParam, readNumberHashParam, writeHashParams } from "./route.ts";
import { actionButton } from "./widgets.ts";

/** A longer trace starts zoomed in, and scrolls. */
const EVENTS_IN_VIEW = 250;

/** The axis and the zoom that the timelines of one view share. The address holds them. */
export class TimelineScale {
  readonly endMs: number;
  readonly lastSeq: number;
  readonly #listeners: (() => void)[] = [];

  constructor(runs: readonly PageRun[]) {
    this.endMs = Math.max(...runs.map(({ virtualMs }) => virtualMs));
    this.lastSeq = Math.max(1, ...runs.map((run) => traceEventsOfRun(run).length - 1));
  }

  /** With a model that takes no time, everything happens at once and only the order is left to show. */
  get byTime(): boolean {
    return this.endMs > 0 && readHashParam("scale") !== "order";
  }

  get zoom(): number {
    return this.#allowedZoom(readNumberHashParam("zoom") ?? this.lastSeq / EVENTS_IN_VIEW);
  }

  /** Buttons for one timeline, which `onChange` draws again. */
  controls(onChange: () => void): DomChild {
    const control = (label: string, title: string, changes: () => Parameters<typeof writeHashParams>[0]): HTMLElement =>
      actionButton(
        label,
        () => {
          writeHashParams(changes());
          for (const listener of this.#listeners) listener();
        },
        title,
      );
    const axisLabel = (): string => (this.byTime ? "By time" : "By order");
    const axis = control(axisLabel(), "Switch between time and the order of events", () => ({
      scale: this.byTime ? "order" : undefined,
    }));
    this.#listeners.push(onChange, () => axis.replaceChildren(axisLabel()));
    const zoomBy = (factor: number) => () => ({ zoom: this.#allowedZoom(this.zoom * factor) });
    return el("span", "controls", axis, control("−", "Zoom out", zoomBy(0.5)), control("+", "Zoom in", zoomBy(2)));
  }

  #allowedZoom(zoom: number): number {
    return Number(Math.min(Math.max(1, zoom), Math.max(16, this.lastSeq / 20)).toFixed(2));
  }
}
