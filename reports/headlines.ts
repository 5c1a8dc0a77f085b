/** The sentences that the page, the Markdown and the JUnit file have in common. It needs nothing of Node. */
import type { Spend } from "../engine/trace/spend.ts";
import type { CaseSummary, Overview, Sample } from "./overview.ts";
import { isFailing } from "./statistics/outcome.ts";
import { count, percent, plural } from "./text.ts";

/** The run that best shows how a case came out. */
export function exampleRunOf({ samples, outcome }: Pick<CaseSummary, "samples" | "outcome">): Sample | undefined {
  return samples.find(({ verdict }) => verdict === outcome) ?? samples[0];
}

export function headlineOf({ cases, summary, missingRuns, objection }: Overview): {
  outcome: "pass" | "fail" | "missing";
  text: string;
} {
  const { scenarios, runs } = summary;
  const failing = new Set(cases.filter(isFailing).map(({ scenario }) => scenario)).size;
  if (failing > 0)
    return { outcome: "fail", text: `${count(failing)} of ${plural(scenarios, "scenario")} did not pass` };
  if (runs === 0) return { outcome: "missing", text: "Nothing was run" };
  if (missingRuns > 0) return { outcome: "missing", text: "No scenario failed, but the batch is incomplete" };
  if (objection !== null) return { outcome: "fail", text: "No scenario failed, but the gate did" };
  return {
    outcome: "pass",
    text: scenarios === 1 ? "The scenario passed" : `All ${count(scenarios)} scenarios passed`,
  };
}

/** What a reader must know before trusting the figures. */
export function caveatsOf({ summary, missingRuns }: Overview): string[] {
  const { unvaried, error } = summary;
  return [
    missingRuns > 0 &&
      `This batch lacks ${plural(missingRuns, "planned run")}: it was interrupted, or some shards are not in it.`,
    error > 0 && `The bench could not judge ${plural(error, "run")}. An error counts as not passing.`,
    unvaried > 0 && `In ${plural(unvaried, "case")} every trial had the same trace, so those trials are one sample.`,
  ].filter((caveat) => caveat !== false);
}

export function describeTrials({ pass, error, trials, plannedTrials, minPassRate }: CaseSummary): string {
  return [
    `${count(pass)} of ${plural(trials, "trial")} passed`,
    error > 0 && plural(error, "error"),
    minPassRate !== undefined && `the floor is ${percent(minPassRate)}`,
    plannedTrials > trials && `${count(plannedTrials - trials)} not run`,
  ]
    .filter(Boolean)
    .join(", ");
}

export function timeSourceOf(timings: readonly { measured: boolean }[]): string {
  const measured = timings.filter((timing) => timing.measured).length;
  return measured === 0 ? "modelled" : measured === timings.length ? "measured" : "partly measured";
}

export const tokenSourceOf = ({ estimated }: Pick<Spend, "estimated">): string =>
  estimated ? "estimated" : "reported";
