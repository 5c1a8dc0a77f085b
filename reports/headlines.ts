/** The sentences that the page, the Markdown and the JUnit file have in common. It needs nothing of Node. */
import type { Selection } from "../engine/store/selection.ts";
import type { Spend } from "../engine/trace/spend.ts";
import type { CaseSummary, Overview, SampledRun } from "./overview.ts";
import { isFailing } from "./statistics/outcome.ts";
import { countWithNoun, formatCount, formatPercent, shellQuote, toSingleLine, truncateText } from "./text.ts";

const MAX_SKIPPED_FILES_LISTED = 10;
const MAX_SKIP_MESSAGE_CHARS = 200;

/** The run that best shows how a case came out. */
export function representativeRunOf({
  samples,
  outcome,
}: Pick<CaseSummary, "samples" | "outcome">): SampledRun | undefined {
  const alike = samples.filter(({ verdict }) => verdict === outcome);
  return alike.find(({ inexcusable }) => inexcusable) ?? alike[0] ?? samples[0];
}

export function batchHeadline({ batch, isExplore, cases, summary, missingRuns, objection }: Overview): {
  outcome: "pass" | "fail" | "missing";
  text: string;
} {
  const { scenarios, runs } = summary;
  const findings = cases.flatMap(({ findingOf }) => findingOf ?? []);
  if (findings.length > 0) {
    const explored = new Set(cases.map(({ scenario, findingOf }) => findingOf ?? scenario)).size;
    const where = `${formatCount(new Set(findings).size)} of ${countWithNoun(explored, "scenario")}`;
    return { outcome: "fail", text: `${countWithNoun(findings.length, "finding")} in ${where}` };
  }
  const failing = new Set(cases.filter(isFailing).map(({ scenario }) => scenario)).size;
  if (failing > 0)
    return { outcome: "fail", text: `${formatCount(failing)} of ${countWithNoun(scenarios, "scenario")} did not pass` };
  if (runs === 0) return { outcome: "missing", text: "Nothing was run" };
  if (missingRuns > 0) return { outcome: "missing", text: "No scenario failed, but the batch is incomplete" };
  if (objection !== null) return { outcome: "fail", text: "No scenario failed, but the gate did" };
  if (isExplore) return { outcome: "pass", text: `No findings in ${countWithNoun(scenarios, "scenario")}` };
  const { skipped, selection } = batch.options;
  const noun = selection ? "chosen scenario" : "scenario";
  const passed = scenarios === 1 ? `The ${noun} passed` : `All ${countWithNoun(scenarios, noun)} passed`;
  const excused = runs - summary.pass;
  const reservations = [
    excused > 0 && `${countWithNoun(excused, "failed run")} within a floor`,
    skipped && `${countWithNoun(skipped.length, "file")} skipped`,
  ].filter(Boolean);
  return { outcome: "pass", text: reservations.length > 0 ? `${passed}, with ${reservations.join(" and ")}` : passed };
}

/** The flags that made it. */
export function describeSelection({ patterns = [], tags = [], failed, files }: Selection): string {
  const flags = [
    ...patterns.map((pattern) => `-t ${shellQuote(pattern)}`),
    ...tags.map((tag) => `--tag ${shellQuote(tag)}`),
    ...(failed ? ["--failed"] : []),
    ...(files ? ["--watch"] : []),
  ];
  return flags.join(" ") || "the scenarios that had stored runs";
}

/** What a reader must know before trusting the figures. */
export function batchCaveats({ batch, isExplore, summary, missingRuns }: Overview): string[] {
  const { skipped = [], selection } = batch.options;
  const { unvaried, error } = summary;
  return [
    isExplore &&
      "This batch was explored: it holds each scenario's own run and one for each finding. It does not say how far the search got.",
    selection !== undefined && `This batch is only a selection of the suite: ${describeSelection(selection)}.`,
    missingRuns > 0 &&
      `This batch lacks ${countWithNoun(missingRuns, "planned run")}: it was interrupted, or some shards are not in it.`,
    ...skipped
      .slice(0, MAX_SKIPPED_FILES_LISTED)
      .map(({ file, reason }) => truncateText(toSingleLine(`Skipped ${file}: ${reason}`), MAX_SKIP_MESSAGE_CHARS)),
    skipped.length > MAX_SKIPPED_FILES_LISTED &&
      `Skipped ${countWithNoun(skipped.length - MAX_SKIPPED_FILES_LISTED, "more file")}.`,
    error > 0 && `The bench could not judge ${countWithNoun(error, "run")}. An error counts as not passing.`,
    unvaried > 0 &&
      `In ${countWithNoun(unvaried, "case")} every trial had the same trace, so those trials are one sample.`,
  ].filter((caveat) => caveat !== false);
}

export const describeInexcusableTrials = (trials: number): string =>
  `${formatCount(trials)} broke \`always\`, crashed or could not be judged, which no floor excuses`;

export function describeTrialCounts({
  pass,
  error,
  inexcusable,
  trials,
  plannedTrials,
  minPassRate = 1,
}: Omit<CaseSummary, "scores">): string {
  return [
    `${formatCount(pass)} of ${countWithNoun(trials, "trial")} passed`,
    error > 0 && countWithNoun(error, "error"),
    minPassRate < 1 && `the floor is ${formatPercent(minPassRate)}`,
    minPassRate < 1 && inexcusable > 0 && describeInexcusableTrials(inexcusable),
    plannedTrials > trials && `${formatCount(plannedTrials - trials)} not run`,
  ]
    .filter(Boolean)
    .join(", ");
}

export function measuredOrModelledLabel(timings: readonly { measured: boolean }[]): string {
  const measured = timings.filter((timing) => timing.measured).length;
  return measured === 0 ? "modelled" : measured === timings.length ? "measured" : "partly measured";
}

export const estimatedOrReportedLabel = ({ estimated }: Pick<Spend, "estimated">): string =>
  estimated ? "estimated" : "reported";
