import { truncateText } from "../../text.ts";
import type { PageRun } from "../data.ts";
import { agentColour } from "./colours.ts";
import { el } from "./dom.ts";
import { whenShown } from "./navigation.ts";
import { traceEventsOfRun } from "./report-data.ts";
import { readNumberHashParam, writeHashParams } from "./route.ts";
import { type TranscriptStep, transcriptStepsOf } from "./steps.ts";

/** Rows come in blocks, of which the browser lays out only those in sight. */
const ROWS_PER_BLOCK = 100;
const MAX_ROW_FAILURE_CHARS = 300;

const speakerOf = ({ kind, agent = "", session }: TranscriptStep): string =>
  kind === "caller" ? "caller" : agent && session ? `${agent} #${session}` : agent;

export class TranscriptView {
  readonly run: PageRun;
  readonly steps: readonly TranscriptStep[];
  /** The step that the reader chose last. The address holds it. */
  marked: TranscriptStep | undefined;
  /** Told of the step that the reader points at. */
  onPoint: (step: TranscriptStep) => void = () => {};
  readonly #setting: string;
  readonly #rows = new Map<TranscriptStep, HTMLElement>();
  readonly #failuresByStep: Map<TranscriptStep | undefined, PageRun["failures"]>;

  /** `setting` names the marked step in the address. For "at", a link may give the caller's `turn` instead. */
  constructor(run: PageRun, setting: "at" | "besideAt" = "at", partedSeq?: number) {
    const events = traceEventsOfRun(run);
    this.run = run;
    this.#setting = setting;
    this.steps = transcriptStepsOf(events, run.perturbed, partedSeq);
    this.#failuresByStep = Map.groupBy(run.failures, ({ seq }) => this.stepAt(seq));
    const turn = setting === "at" ? readNumberHashParam("turn") : undefined;
    const turnSeq = events.findIndex((event) => event.type === "caller_turn" && event.turn === turn);
    this.marked = this.stepAt(readNumberHashParam(setting) ?? turnSeq);
    whenShown(() => this.reveal(this.marked?.seq));
  }

  /** The steps from `start` up to, but without, `end`. */
  draw(start: number = 0, end: number = this.steps.length): HTMLElement {
    const blocks: HTMLElement[] = [];
    for (let from = start; from < end; from += ROWS_PER_BLOCK) {
      const rows = this.steps.slice(from, Math.min(end, from + ROWS_PER_BLOCK)).map((step) => this.#row(step));
      blocks.push(el("ol", { class: from > start ? "later" : undefined }, rows));
    }
    const nameChars = this.steps.reduce((most, step) => Math.max(most, speakerOf(step).length), 0);
    return el("div", { class: "card transcript", "--name-chars": nameChars }, blocks);
  }

  rowOf(step: TranscriptStep | undefined): HTMLElement | undefined {
    return step && this.#rows.get(step);
  }

  reveal(seq: number | undefined): void {
    const step = this.stepAt(seq);
    const row = this.rowOf(step);
    if (!step || !row) return;
    row.closest("details")?.setAttribute("open", "");
    // A row can be taller than the window, and its failure is at its foot.
    (row.querySelector(".blame") ?? row).scrollIntoView();
    row.focus({ preventScroll: true });
    this.#mark(step);
  }

  /** The step of that event, or else the last before it. */
  stepAt(seq: number | undefined): TranscriptStep | undefined {
    if (seq === undefined) return undefined;
    const latest = (best: TranscriptStep | undefined, step: TranscriptStep): TranscriptStep | undefined =>
      step.seq <= seq && step.seq > (best?.seq ?? -1) ? step : best;
    return this.steps.find(({ resultSeq }) => resultSeq === seq) ?? this.steps.reduce(latest, undefined);
  }

  #mark(step: TranscriptStep): void {
    this.rowOf(this.marked)?.classList.remove("marked");
    this.rowOf(step)?.classList.add("marked");
    if (step !== this.marked) writeHashParams({ turn: undefined, [this.#setting]: step.seq });
    this.marked = step;
    this.onPoint(step);
  }

  #row(step: TranscriptStep): HTMLElement {
    const { kind, agent, atMs } = step;
    const failures = this.#failuresByStep.get(step);
    const colour = agent === undefined ? undefined : agentColour(agent);
    const row = el(
      "li",
      { class: failures ? `${kind} blamed` : kind, "--colour": colour, tabindex: -1, "data-stop": "" },
      el("time", {}, this.run.virtualMs > 0 && `${(atMs / 1000).toFixed(1)} s`),
      el("span", "who", speakerOf(step)),
      el(
        "div",
        "what",
        step.isFallback && el("span", "tag fallback", "fallback answer"),
        step.body(),
        failures?.map(({ message }) => el("p", "blame", truncateText(message, MAX_ROW_FAILURE_CHARS))),
      ),
    );
    for (const type of ["pointerenter", "focus"]) row.addEventListener(type, () => this.onPoint(step));
    for (const type of ["click", "keyup"]) row.addEventListener(type, () => this.#mark(step));
    row.addEventListener("keydown", ({ key, target }) => {
      if (key === "Enter" && target === row) row.querySelector("summary")?.click();
    });
    this.#rows.set(step, row);
    return row;
  }
}
