import type { PageRun } from "../data.ts";
import { agentColour } from "./colours.ts";
import { el } from "./dom.ts";
import type { TranscriptStep } from "./steps.ts";

/** Rows come in blocks, of which the browser lays out only those in sight. */
const ROWS_PER_BLOCK = 100;

export class TranscriptView {
  readonly steps: readonly TranscriptStep[];
  /** Told of the step that the reader points at. */
  onPoint: (step: TranscriptStep) => void = () => {};
  readonly #takesTime: boolean;
  readonly #rows = new Map<TranscriptStep, HTMLElement>();
  readonly #failuresByStep: Map<TranscriptStep | undefined, PageRun["failures"]>;

  constructor({ failures, virtualMs }: PageRun, steps: readonly TranscriptStep[]) {
    this.#takesTime = virtualMs > 0;
    this.steps = steps;
    this.#failuresByStep = Map.groupBy(failures, ({ seq }) => (seq === undefined ? undefined : this.#stepAt(seq)));
  }

  /** The steps from `start` up to, but without, `end`. */
  draw(start: number = 0, end: number = this.steps.length): HTMLElement {
    const blocks: HTMLElement[] = [];
    for (let from = start; from < end; from += ROWS_PER_BLOCK) {
      const rows = this.steps.slice(from, Math.min(end, from + ROWS_PER_BLOCK)).map((step) => this.#row(step));
      blocks.push(el("ol", { class: from > start ? "later" : undefined }, rows));
    }
    return el("div", "card transcript", blocks);
  }

  reveal(seq: number): void {
    const row = this.#rows.get(this.#stepAt(seq) as TranscriptStep);
    row?.closest("details")?.setAttribute("open", "");
    row?.scrollIntoView({ block: "center" });
    row?.focus({ preventScroll: true });
  }

  /** The step of that event, or else the last before it. */
  #stepAt(seq: number): TranscriptStep | undefined {
    return this.steps.reduce<TranscriptStep | undefined>(
      (best, step) => (step.seq <= seq && step.seq > (best?.seq ?? -1) ? step : best),
      undefined,
    );
  }

  #row(step: TranscriptStep): HTMLElement {
    const { kind, agent, session, atMs } = step;
    const who = kind === "caller" ? "caller" : agent && session ? `${agent} #${session}` : agent;
    const failures = this.#failuresByStep.get(step);
    const colour = agent === undefined ? undefined : agentColour(agent);
    const row = el(
      "li",
      { class: failures ? `${kind} blamed` : kind, "--colour": colour, tabindex: -1, "data-stop": "" },
      el("time", {}, this.#takesTime && `${(atMs / 1000).toFixed(1)} s`),
      el("span", { class: "who", title: who }, who),
      el(
        "div",
        "what",
        step.body(),
        failures?.map(({ message }) => el("p", "blame", message)),
      ),
    );
    for (const type of ["pointerenter", "focus"]) row.addEventListener(type, () => this.onPoint(step));
    row.addEventListener("keydown", ({ key, target }) => {
      if (key === "Enter" && target === row) row.querySelector("summary")?.click();
    });
    this.#rows.set(step, row);
    return row;
  }
}
