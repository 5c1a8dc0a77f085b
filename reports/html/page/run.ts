/** One run: why it failed, its timeline, and its transcript. */

import { spendingOf, totalSpend } from "../../../engine/trace/spend.ts";
import { timeSourceOf, tokenSourceOf } from "../../headlines.ts";
import { count, dollars, duration, plural } from "../../text.ts";
import type { PageRun } from "../data.ts";
import { type Child, el } from "./dom.ts";
import { badge, button, failureView, sourceTag } from "./parts.ts";
import { command, comparableRuns, data, describeRun, eventsOf, runs } from "./report-data.ts";
import { linkTo } from "./route.ts";
import { sideBySide } from "./side-by-side.ts";
import { stepsOf } from "./steps.ts";
import { timeline } from "./timeline.ts";
import { Transcript } from "./transcript.ts";

export function runView(id: number, besideId: number | undefined): Child {
  const [run, beside] = [runs.get(id), runs.get(besideId ?? id)];
  if (!run || !beside) return missingRunView(run ? (besideId ?? id) : id);
  const isPair = besideId !== undefined;
  const title = el("h1", {}, !isPair && badge(run.verdict), run.scenario);
  const heading = el("div", "headline", title, navigation(run, besideId));
  if (isPair) return [heading, sideBySide(run, beside, runFacts)];
  const transcript = new Transcript(run, stepsOf(eventsOf(run)));
  const show = (seq: number | undefined): Child =>
    seq !== undefined && button("Show where", () => transcript.reveal(seq));
  return [
    heading,
    runFacts(run),
    run.failures.map((failure) =>
      el("div", `card failure inline ${run.verdict}`, failureView(failure), show(failure.seq)),
    ),
    transcript.steps.length > 0 && el("div", "pinned", timeline(run, transcript)),
    transcript.draw(),
    el("p", "muted replay", "To run it again: ", el("code", {}, command("replay", id))),
  ];
}

function runFacts(run: PageRun): HTMLElement {
  const spend = totalSpend(spendingOf(eventsOf(run)).agents);
  const { calls, peakTokens, costUsd } = spend;
  const items: Child[] = [
    describeRun(run),
    run.virtualMs > 0 && [duration(run.virtualMs), sourceTag(timeSourceOf([run]))],
    plural(calls, "model call"),
    !!peakTokens && [
      `peak context ${count(peakTokens)} tokens${costUsd === null ? "" : `, ${dollars(costUsd)}`}`,
      sourceTag(tokenSourceOf(spend)),
    ],
    run.file,
  ];
  return el(
    "p",
    "facts muted",
    items.filter(Boolean).map((item) => el("span", {}, item)),
  );
}

function navigation(run: PageRun, besideId: number | undefined): HTMLElement {
  const ids = [...runs.keys()];
  const step = (rel: string, label: string, by: number): Child => {
    const id = ids[ids.indexOf(run.id) + by];
    return id !== undefined && el("a", { rel, class: "button", href: linkTo({ run: id }) }, label);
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
  picker.addEventListener("change", () => location.assign(linkTo({ run: run.id, beside: Number(picker.value) })));
  return el("nav", "filter", partners.length > 0 && picker, step("prev", "Previous", -1), step("next", "Next", 1));
}

function missingRunView(id: number): Child {
  return [
    el("div", "headline", el("h1", {}, `The trace of run ${id} is not in this file`)),
    el("p", "muted", data.leftOut[0]),
    el("p", {}, "To read it from the database: ", el("code", {}, command("show", id))),
  ];
}
