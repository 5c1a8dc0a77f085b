/** The sentences that the page, the Markdown and the JUnit file have in common. It needs nothing of Node. */
import type { Spend } from "../engine/trace/spend.ts";
import type { CaseSummary, Overview, Sample } from "./overview.ts";
import { isFailing } from "./statistics/outcome.ts";
import { clip, count, oneLine, percent, plural } from "./text.ts";

const MOST_SKIPS_LISTED = 10;
const LONGEST_SKIP = 200;

/** The run that best shows how a case came out. */
export function exampleRunOf({ samples, outcome }: Pick<CaseSummary, "samples" | "outcome">): Sample | undefined {
  const alike = samples.filter(({ verdict }) => verdict === outcome);
  return alike.find(({ inexcusable }) => inexcusable) ?? alike[0] ?? samples[0];
}

export function headlineOf({ batch, cases, summary, missingRuns, objection }: Overview): {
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
  const passed = scenarios === 1 ? "The scenario passed" : `All ${count(scenarios)} scenarios passed`;
  const { skipped } = batch.options;
  return { outcome: "pass", text: skipped ? `${passed}, with ${plural(skipped.length, "file")} skipped` : passed };
}

/** What a reader must know before trusting the figures. */
export function caveatsOf({ batch, summary, missingRuns }: Overview): string[] {
  const { skipped = [] } = batch.options;
  const { unvaried, error } = summary;
  return [
    missingRuns > 0 &&
      `This batch lacks ${plural(missingRuns, "planned run")}: it was interrupted, or some shards are not in it.`,
    ...skipped
      .slice(0, MOST_SKIPS_LISTED)
      .map(({ file, reason }) => clip(oneLine(`Skipped ${file}: ${reason}`), LONGEST_SKIP)),
    skipped.length > MOST_SKIPS_LISTED && `Skipped ${plural(skipped.length - MOST_SKIPS_LISTED, "more file")}.`,
    error > 0 && `The bench could not judge ${plural(error, "run")}. An error counts as not passing.`,
    unvaried > 0 && `In ${plural(unvaried, "case")} every trial had the same trace, so those trials are one sample.`,
  ].filter((caveat) => caveat !== false);
}

export const describeInexcusable = (trials: number): string =>
  `${count(trials)} broke \`always\`, crashed or could not be judged, which no floor excuses`;

export function describeTrials({ pass, error, inexcusable, trials, plannedTrials, minPassRate }: CaseSummary): string {
  return [
    `${count(pass)} of ${plural(trials, "trial")} passed`,
    error > 0 && plural(error, "error"),
    minPassRate !== undefined && `the floor is ${percent(minPassRate)}`,
    minPassRate !== undefined && inexcusable > 0 && describeInexcusable(inexcusable),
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
