import type { FailureDetail } from "../../engine/trace/failure.ts";
import type { LatencyParts } from "../../engine/trace/turns.ts";
import { groupComparisonsByVariant } from "../compare/variant-comparison.ts";
import { batchCaveats, batchHeadline, measuredOrModelledLabel, representativeRunOf } from "../headlines.ts";
import type { Overview, ReportSource, VariantLatencies } from "../overview.ts";
import { isFailing } from "../statistics/outcome.ts";
import type { BatchSummary } from "../statistics/tally.ts";
import { formatCount, roundUpAxisStep, truncateText } from "../text.ts";
import { ByteBudget } from "./budget.ts";
import {
  type PageCase,
  type PageData,
  type PageLatencyHistogram,
  type PageSummary,
  RUN_ID_PLACEHOLDER,
} from "./data.ts";
import { chooseTracesToEmbed, describeOmittedTraces, omittedRunIdRanges } from "./traces.ts";

const MAX_TRACES_BYTES = 9_800_000;
const MAX_CASES_BYTES = 3_500_000;
/** For each of the other lists. */
const MAX_LIST_BYTES = 100_000;
const MAX_FAILURE_TEXT_CHARS = 600;
const MAX_GATE_MESSAGE_CHARS = 20_000;
const HISTOGRAM_BINS = 24;

export function pageDataOf(overview: Overview, source: ReportSource): PageData {
  const { batch, summary, variants, timings, objection } = overview;
  const leftOut: string[] = [];
  const list = <Item>(what: string, items: Item[], bytes: number = MAX_LIST_BYTES): Item[] => {
    const budget = new ByteBudget(bytes);
    const kept = items.filter((item) => budget.admits(item));
    if (kept.length < items.length)
      leftOut.push(`It lists ${formatCount(kept.length)} of ${formatCount(items.length)} ${what}.`);
    return kept;
  };

  const cases = list(
    "scenarios and variants, taking those that failed first",
    pageCasesFailingFirst(overview, source),
    MAX_CASES_BYTES,
  );
  const { runs, traces } = chooseTracesToEmbed(cases, source, new ByteBudget(MAX_TRACES_BYTES));
  leftOut.unshift(...describeOmittedTraces(runs, overview));
  const binMs = histogramBinWidthMs(timings);
  return {
    batch: { id: batch.id, startedAt: batch.startedAt, seed: batch.options.seed },
    headline: batchHeadline(overview),
    objection: objection && truncateText(objection, MAX_GATE_MESSAGE_CHARS),
    groups: list("comparisons", groupComparisonsByVariant(overview.compared)),
    caveats: batchCaveats(overview),
    summary: toPageSummary(summary),
    timeSource: measuredOrModelledLabel(timings),
    variants: list(
      "variants",
      variants.map(({ name, summary }) => ({ name, summary: toPageSummary(summary) })),
    ),
    cases: cases.sort((a, b) => a.order - b.order),
    binMs,
    timings: list(
      "latency distributions",
      timings.map((timing) => toLatencyHistogram(timing, binMs)),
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
    leftOutIds: omittedRunIdRanges(runs, overview),
    commands: {
      show: source.command("show", RUN_ID_PLACEHOLDER),
      replay: source.command("replay", RUN_ID_PLACEHOLDER),
    },
  };
}

const toPageSummary = ({
  coverage: _coverage,
  variants: _variants,
  scores: _scores,
  ...rest
}: BatchSummary): PageSummary => rest;

/** Those that fail come first, then the other variants of their scenarios. */
function pageCasesFailingFirst({ cases }: Overview, { store }: ReportSource): PageCase[] {
  const failing = new Set(cases.filter(isFailing).map(({ scenario }) => scenario));
  const rank = (each: PageCase): number => (isFailing(each) ? 0 : failing.has(each.scenario) ? 1 : 2);
  return cases
    .map(({ scores: _scores, ...each }, order) => {
      const failure = isFailing(each) ? store.run(representativeRunOf(each)?.id).summary.failures[0] : undefined;
      return { ...each, order, failure: failure && clipFailure(failure) };
    })
    .sort((a, b) => rank(a) - rank(b));
}

function clipFailure({ message, expected, received }: FailureDetail): FailureDetail {
  const short = (text: string | undefined): string | undefined => text && truncateText(text, MAX_FAILURE_TEXT_CHARS);
  return {
    message: truncateText(message, MAX_FAILURE_TEXT_CHARS),
    expected: short(expected),
    received: short(received),
  };
}

/** A round width at which the bins reach each 99th percentile, so that one outlier cannot flatten the chart. */
function histogramBinWidthMs(timings: readonly VariantLatencies[]): number {
  const reachMs = timings.reduce(
    (most, { latencies }) => Math.max(most, latencies.percentile(0.99) ?? 0),
    HISTOGRAM_BINS,
  );
  return roundUpAxisStep(reachMs / (HISTOGRAM_BINS - 2));
}

function toLatencyHistogram(
  { variant, measured, latencies, parts }: VariantLatencies,
  binMs: number,
): PageLatencyHistogram {
  const bins = new Array<number>(HISTOGRAM_BINS).fill(0);
  for (const [latencyMs, turns] of latencies.counts) {
    const bin = Math.min(HISTOGRAM_BINS - 1, Math.floor(latencyMs / binMs));
    bins[bin] = (bins[bin] ?? 0) + turns;
  }
  const meanParts = { ...parts };
  for (const part of Object.keys(parts) as (keyof LatencyParts)[]) meanParts[part] /= latencies.size;
  return { variant, measured, turns: latencies.size, bins, meanParts };
}
