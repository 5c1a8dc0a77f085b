import type { FailureDetail } from "../../engine/trace/failure.ts";
import type { LatencyParts } from "../../engine/trace/turns.ts";
import { variantComparisonsOf } from "../compare/variant-comparison.ts";
import { caveatsOf, exampleRunOf, headlineOf, timeSourceOf } from "../headlines.ts";
import type { Overview, ReportSource, Timing } from "../overview.ts";
import { isFailing } from "../statistics/outcome.ts";
import type { Summary } from "../statistics/tally.ts";
import { clip, count, roundStep } from "../text.ts";
import { Budget } from "./budget.ts";
import { type PageCase, type PageData, type PageSummary, type PageTiming, RUN_ID_PLACEHOLDER } from "./data.ts";
import { chooseTraces, describeLeftOut, leftOutIds } from "./traces.ts";

const TRACES_BYTES = 9_800_000;
const CASES_BYTES = 3_500_000;
/** For each of the other lists. */
const LIST_BYTES = 100_000;
const LONGEST_REASON = 600;
const LONGEST_OBJECTION = 20_000;
const HISTOGRAM_BINS = 24;

export function pageDataOf(overview: Overview, source: ReportSource): PageData {
  const { batch, summary, variants, timings, objection } = overview;
  const leftOut: string[] = [];
  const list = <Item>(what: string, items: Item[], bytes: number = LIST_BYTES): Item[] => {
    const budget = new Budget(bytes);
    const kept = items.filter((item) => budget.admits(item));
    if (kept.length < items.length) leftOut.push(`It lists ${count(kept.length)} of ${count(items.length)} ${what}.`);
    return kept;
  };

  const cases = list("scenarios and variants, taking those that failed first", casesOf(overview, source), CASES_BYTES);
  const { runs, traces } = chooseTraces(cases, source, new Budget(TRACES_BYTES));
  leftOut.unshift(...describeLeftOut(runs, overview));
  const binMs = binWidthMs(timings);
  return {
    batch: { id: batch.id, startedAt: batch.startedAt, seed: batch.options.seed },
    headline: headlineOf(overview),
    objection: objection && clip(objection, LONGEST_OBJECTION),
    groups: list("comparisons", variantComparisonsOf(overview.compared)),
    caveats: caveatsOf(overview),
    summary: pageSummary(summary),
    timeSource: timeSourceOf(timings),
    variants: list(
      "variants",
      variants.map(({ name, summary }) => ({ name, summary: pageSummary(summary) })),
    ),
    cases: cases.sort((a, b) => a.order - b.order),
    binMs,
    timings: list(
      "latency distributions",
      timings.map((timing) => pageTiming(timing, binMs)),
    ),
    spend: list(
      "rows of tokens and cost",
      variants.flatMap(({ name, spend }) => spend.map((row) => ({ variant: name, ...row }))),
    ),
    coverage: {
      agents: list("agents", summary.coverage.agents),
      transitions: list("transitions", summary.coverage.transitions),
    },
    runs,
    traces,
    leftOut,
    leftOutIds: leftOutIds(runs, overview),
    commands: {
      show: source.command("show", RUN_ID_PLACEHOLDER),
      replay: source.command("replay", RUN_ID_PLACEHOLDER),
    },
  };
}

const pageSummary = ({ coverage: _coverage, variants: _variants, ...rest }: Summary): PageSummary => rest;

/** Those that fail come first, then the other variants of their scenarios. */
function casesOf({ cases }: Overview, { store }: ReportSource): PageCase[] {
  const failing = new Set(cases.filter(isFailing).map(({ scenario }) => scenario));
  const rank = (each: PageCase): number => (isFailing(each) ? 0 : failing.has(each.scenario) ? 1 : 2);
  return cases
    .map((each, order) => {
      const failure = isFailing(each) ? store.run(exampleRunOf(each)?.id).summary.failures[0] : undefined;
      return { ...each, order, failure: failure && clipFailure(failure) };
    })
    .sort((a, b) => rank(a) - rank(b));
}

function clipFailure({ message, expected, received }: FailureDetail): FailureDetail {
  const short = (text: string | undefined): string | undefined => text && clip(text, LONGEST_REASON);
  return { message: clip(message, LONGEST_REASON), expected: short(expected), received: short(received) };
}

/** A round width at which the bins reach each 99th percentile, so that one outlier cannot flatten the chart. */
function binWidthMs(timings: readonly Timing[]): number {
  const reachMs = timings.reduce(
    (most, { latencies }) => Math.max(most, latencies.percentile(0.99) ?? 0),
    HISTOGRAM_BINS,
  );
  return roundStep(reachMs / (HISTOGRAM_BINS - 2));
}

function pageTiming({ variant, measured, latencies, parts }: Timing, binMs: number): PageTiming {
  const bins = new Array<number>(HISTOGRAM_BINS).fill(0);
  for (const [latencyMs, turns] of latencies.counts) {
    const bin = Math.min(HISTOGRAM_BINS - 1, Math.floor(latencyMs / binMs));
    bins[bin] = (bins[bin] ?? 0) + turns;
  }
  const meanParts = { ...parts };
  for (const part of Object.keys(parts) as (keyof LatencyParts)[]) meanParts[part] /= latencies.size;
  return { variant, measured, turns: latencies.size, bins, meanParts };
}
