import { groupComparisonsByVariant } from "../compare/variant-comparison.ts";
import { describeCoverage } from "../coverage/coverage.ts";
import { FailureCauseClassifier } from "../failure-causes.ts";
import { batchCaveats, batchHeadline, measuredOrModelledLabel } from "../headlines.ts";
import type { Overview, ReportSource } from "../overview.ts";
import { isFailing } from "../statistics/outcome.ts";
import type { BatchSummary } from "../statistics/tally.ts";
import { countWithNoun, formatCount, truncateText } from "../text.ts";
import { ByteBudget, bytesInPage } from "./budget.ts";
import { CaseCauseTally } from "./case-causes.ts";
import {
  type ListedRun,
  MAX_TRIAL_SQUARES,
  type PageCase,
  type PageData,
  type PageSummary,
  RUN_ID_PLACEHOLDER,
} from "./data.ts";
import { histogramBinWidthMs, toLatencyHistogram } from "./latency-histogram.ts";
import { estimatedPatternsOf, type PatternEstimator } from "./pattern-sample.ts";
import { recentTrendOf } from "./recent-trend.ts";
import { RunIndex } from "./run-index.ts";
import { scoreRowsOf } from "./score-rows.ts";
import { agentSpendRowsOf } from "./spend-rows.ts";
import { chooseTracesToEmbed, describeOmittedTraces, omittedRunIdRanges } from "./traces.ts";

/** The traces get what the rest leaves of this. The page's code and the list of runs left out come on top. */
const MAX_DATA_BYTES = 14_000_000;
const MAX_TRACES_BYTES = 9_800_000;
const MAX_CASES_BYTES = 4_000_000;
/** Of `MAX_CASES_BYTES`. */
const MAX_EXTRA_FAILURE_DETAIL_BYTES = 500_000;
const MAX_LISTED_RUNS_BYTES = 2_000_000;
const MAX_TREND_BYTES = 500_000;
/** For each of the other lists. */
const MAX_LIST_BYTES = 100_000;
const MAX_GATE_MESSAGE_CHARS = 20_000;

export function pageDataOf(overview: Overview, source: ReportSource, estimatePatterns: PatternEstimator): PageData {
  const { batch, summary, variants, timings, objection } = overview;
  const leftOut: string[] = [];
  const list = <Item>(what: string, items: Item[], bytes: number = MAX_LIST_BYTES): Item[] => {
    const budget = new ByteBudget(bytes);
    const kept = items.filter((item) => budget.admits(item));
    if (kept.length < items.length)
      leftOut.push(`It lists ${formatCount(kept.length)} of ${formatCount(items.length)} ${what}.`);
    return kept;
  };

  const { index, causes } = indexRuns(overview, source);
  if (causes.runsWithOmittedReasons > 0)
    leftOut.push(
      `The cards and the filter lack a reason of ${countWithNoun(causes.runsWithOmittedReasons, "failed run")}.`,
    );
  const extremeRuns = index.extremeRuns();
  const cases = list(
    "scenarios and variants, taking those that failed first",
    pageCasesFailingFirst(overview, causes, extremeRuns),
    MAX_CASES_BYTES,
  );
  const binMs = histogramBinWidthMs(timings);
  const trend = recentTrendOf(overview, source.store);
  const patterns = estimatedPatternsOf(overview, source.store, estimatePatterns);
  const figures = {
    batch: { id: batch.id, startedAt: batch.startedAt, seed: batch.options.seed, isExplore: overview.isExplore },
    headline: batchHeadline(overview),
    objection: objection && truncateText(objection, MAX_GATE_MESSAGE_CHARS),
    groups: overview.isExplore ? [] : list("comparisons", groupComparisonsByVariant(overview.compared)),
    caveats: batchCaveats(overview),
    summary: toPageSummary(summary),
    timeSource: measuredOrModelledLabel(timings),
    variants: list(
      "variants",
      variants.map(({ name, summary }) => ({ name, summary: toPageSummary(summary) })),
    ),
    cases: cases.toSorted((a, b) => a.order - b.order),
    hasAllCases: cases.length === overview.cases.length,
    scores: list("scores", scoreRowsOf(overview)),
    binMs,
    timings: list(
      "latency distributions",
      timings.map((timing) => toLatencyHistogram(timing, binMs)),
    ),
    spend: list("agents' tokens and cost", agentSpendRowsOf(variants)),
    trend: trend && {
      batches: list("batches", trend.batches.toReversed(), MAX_TREND_BYTES).reverse(),
      marks: list("changes over batches, taking the latest first", trend.marks.toReversed()),
    },
    patterns: patterns && { ...patterns, flows: list("estimates of patterns", patterns.flows) },
    coverage: {
      totals: describeCoverage(summary.coverage),
      agents: list("agents", summary.coverage.agents),
      transitions: list("transitions", summary.coverage.transitions),
    },
    ...index.listed(cases, new ByteBudget(MAX_LISTED_RUNS_BYTES)),
    commands: {
      show: source.command("show", RUN_ID_PLACEHOLDER),
      replay: source.command("replay", RUN_ID_PLACEHOLDER),
    },
  };
  const budget = new ByteBudget(Math.min(MAX_TRACES_BYTES, MAX_DATA_BYTES - bytesInPage(figures)));
  const sampled = cases.map((each) => ({ ...each, samples: overview.cases[each.order]?.samples ?? [] }));
  const extremeRunIds = extremeRuns.map(({ id }) => id);
  const { runs, traces } = chooseTracesToEmbed(sampled, extremeRunIds, source, budget);
  leftOut.unshift(...describeOmittedTraces(runs, overview));
  return { ...figures, runs, traces, leftOut, leftOutIds: omittedRunIdRanges(runs, overview) };
}

function indexRuns(overview: Overview, { store, batch }: ReportSource): { index: RunIndex; causes: CaseCauseTally } {
  const identifier = new FailureCauseClassifier(store);
  const index = new RunIndex(overview);
  const causes = new CaseCauseTally(new ByteBudget(MAX_EXTRA_FAILURE_DETAIL_BYTES));
  for (const run of store.runs(batch)) {
    const [failure] = run.summary.failures;
    const cause = failure && identifier.identify(run, failure);
    if (cause) causes.add(run, cause);
    index.add(run, cause);
  }
  return { index, causes };
}

const toPageSummary = ({
  coverage: _coverage,
  variants: _variants,
  scores: _scores,
  ...rest
}: BatchSummary): PageSummary => rest;

/** After the few whose runs head a list come those that fail, then the other variants of their scenarios. */
function pageCasesFailingFirst(
  { cases }: Overview,
  causes: CaseCauseTally,
  extremeRuns: readonly ListedRun[],
): PageCase[] {
  const failing = new Set(cases.filter(isFailing).map(({ scenario }) => scenario));
  const extreme = new Set(extremeRuns.map((run) => run.case));
  const rank = (each: PageCase): number =>
    [extreme.has(each.order), isFailing(each), failing.has(each.scenario), true].indexOf(true);
  return cases
    .map(({ scores: _scores, ...each }, order) => ({
      ...each,
      order,
      samples: samplesShownOf(each),
      causes: causes.causesOf(each),
    }))
    .sort((a, b) => rank(a) - rank(b));
}

function samplesShownOf({ samples, trials }: Pick<PageCase, "samples" | "trials">): PageCase["samples"] {
  const firstPass = samples.find(({ verdict }) => verdict === "pass");
  return samples.filter((sample) => trials <= MAX_TRIAL_SQUARES || sample.verdict !== "pass" || sample === firstPass);
}
