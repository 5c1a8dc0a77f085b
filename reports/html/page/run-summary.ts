/** What stands above a run's timeline: its figures, what was done to it, its failures and its scores. */

import type { Score } from "../../../engine/scoring/grade.ts";
import { VOICE_MEASURE_NAMES } from "../../../engine/scoring/measures.ts";
import type { Failure } from "../../../engine/trace/failure.ts";
import { spendingFromEvents, totalSpend } from "../../../engine/trace/spend.ts";
import { turnsOf } from "../../../engine/trace/turns.ts";
import { voiceFiguresOf } from "../../../engine/trace/voice-figures.ts";
import { formatMetricValue, VOICE_MEASURE_LABELS } from "../../compare/figures.ts";
import { estimatedOrReportedLabel, measuredOrModelledLabel } from "../../headlines.ts";
import { formatRunScore } from "../../score-text.ts";
import { countWithNoun, formatCount, formatDollars, formatDuration } from "../../text.ts";
import { clipFailure } from "../clip-failure.ts";
import type { PageRun } from "../data.ts";
import { type DomChild, el } from "./dom.ts";
import { failureView } from "./failure-view.ts";
import { describeRun, traceEventsOfRun } from "./report-data.ts";
import { perturbationView } from "./step-views.ts";
import { perturbationSeqOf } from "./steps.ts";
import type { TranscriptView } from "./transcript.ts";
import { actionButton, collapsible, dataSourceTag } from "./widgets.ts";

const MAX_FAILURE_TEXT_CHARS = 500;

export function runSummaryView(transcript: TranscriptView): DomChild {
  const { run } = transcript;
  return [
    factsLine([describeRun(run), ...spendFacts(run), slowestReplyButton(transcript), run.file]),
    factsLine(voiceFacts(run)),
    perturbationsCard(transcript),
    run.failures.map((failure) =>
      el(
        "div",
        `card failure inline ${run.verdict}`,
        clippedFailureView(failure),
        showInTranscriptButton(transcript, failure.seq),
      ),
    ),
    run.scores.length > 0 && el("ul", { class: "card run-scores", "aria-label": "Scores" }, run.scores.map(scoreView)),
  ];
}

const showInTranscriptButton = (transcript: TranscriptView, seq: number | undefined): DomChild =>
  seq !== undefined && actionButton("Show where", () => transcript.reveal(seq));

const factsLine = (facts: DomChild[]): DomChild =>
  facts.length > 0 &&
  el(
    "p",
    "facts muted",
    facts.filter(Boolean).map((fact) => el("span", {}, fact)),
  );

function spendFacts(run: PageRun): DomChild[] {
  const spend = totalSpend(spendingFromEvents(traceEventsOfRun(run)).agents);
  const { calls, peakTokens, costUsd } = spend;
  return [
    run.virtualMs > 0 && [formatDuration(run.virtualMs), dataSourceTag(measuredOrModelledLabel([run]))],
    countWithNoun(calls, "model call"),
    !!peakTokens && [
      costUsd !== null && `cost ${formatDollars(costUsd)}, `,
      `peak context ${formatCount(peakTokens)} tokens`,
      dataSourceTag(estimatedOrReportedLabel(spend)),
    ],
  ];
}

function slowestReplyButton(transcript: TranscriptView): DomChild {
  const events = traceEventsOfRun(transcript.run);
  const [slowest] = turnsOf(events).sort((a, b) => (b.latencyMs ?? 0) - (a.latencyMs ?? 0));
  if (!slowest?.latencyMs) return undefined;
  const seq = events.findIndex((event) => event.type === "caller_turn" && event.turn === slowest.turn);
  const label = `slowest reply ${formatDuration(slowest.latencyMs)}, in turn ${slowest.turn}`;
  return actionButton(label, () => transcript.reveal(seq));
}

function voiceFacts(run: PageRun): DomChild[] {
  const voice = voiceFiguresOf(traceEventsOfRun(run));
  if (!voice) return [];
  return VOICE_MEASURE_NAMES.map(
    (name) => `${VOICE_MEASURE_LABELS[name]} ${voice[name] === null ? "–" : formatMetricValue(name, voice[name])}`,
  );
}

function perturbationsCard(transcript: TranscriptView): DomChild {
  const { perturbations = [], fallbackRequests = [] } = transcript.run.perturbed ?? {};
  if (perturbations.length === 0) return undefined;
  const items = perturbations.map((each, index) =>
    el(
      "li",
      {},
      el("p", {}, perturbationView(each, index), each.eventsBefore === null && el("span", "tag", "never happened")),
      showInTranscriptButton(transcript, perturbationSeqOf(each)),
    ),
  );
  const fallbacks = `${countWithNoun(fallbackRequests.length, "model request")} had no answer in the script or the tape.`;
  const explanation = "Offbook made up what is marked “fallback answer”: your model did not say it.";
  return el(
    "div",
    "card perturbations",
    el("ol", { "aria-label": "Perturbations" }, items),
    fallbackRequests.length > 0 && el("p", "muted", `${fallbacks} ${explanation}`),
  );
}

/** A long text is cut short, so that the other failures and the timeline stay in sight. */
function clippedFailureView(failure: Failure): DomChild {
  const { message, expected, received, stack } = failure;
  const texts = [message, expected, received, stack];
  if (texts.every((text = "") => text.length <= MAX_FAILURE_TEXT_CHARS)) return failureView(failure);
  const clipped = clipFailure(failure, MAX_FAILURE_TEXT_CHARS);
  return el(
    "div",
    {},
    failureView(clipped),
    collapsible("in-full", "In full", () => failureView(failure)),
  );
}

function scoreView(score: Score): HTMLElement {
  const { name, value, pass, reason, lowerIsBetter } = score;
  const tone = value === null ? "error" : pass === undefined ? "inconclusive" : pass ? "pass" : "fail";
  return el(
    "li",
    {},
    el("span", `badge ${tone}`, formatRunScore(score)),
    el("p", {}, name, lowerIsBetter && el("span", "aside", "lower is better")),
    reason && el("p", "muted", reason),
  );
}
