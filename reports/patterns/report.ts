/** Sums up the estimates of a batch's runs, as plain data, for each flow in it. */
import { mean } from "../../engine/scoring/measures.ts";
import {
  type ConversationFigures,
  type EstimatedRun,
  type MultiAgentPattern,
  type NotEstimatedReason,
  PATTERNS,
  type Pattern,
  type PatternAssumptions,
  type PatternEstimate,
} from "../../engine/trace/pattern-estimate.ts";

/** The share by which the estimate for a run's own pattern may differ from the run. */
export const ESTIMATE_ERROR_TOLERANCE = 0.02;

/** Means for a conversation, and for the wait over all answered turns. */
export type MeanFigures = Omit<ConversationFigures, "waitsMs"> & { waitMs: number | null };

/** The estimates for the pattern that the runs used, against each run's own figures. */
export interface EstimateAccuracy {
  /** Tokens, where a run has no cost. */
  of: "cost" | "tokens";
  runsOutsideTolerance: number;
  /** `error` is a share of the run's own figure, and is negative if the estimate is lower. */
  worst: { run: number; scenario: string; error: number };
}

/** The runs of one variant that have the same first agent, and use the same patterns. */
export interface FlowEstimate {
  variant: string;
  router: string;
  agents: string[];
  used: MultiAgentPattern[];
  runs: number;
  own: MeanFigures;
  estimates: Record<Pattern, MeanFigures>;
  /** Null if the flow mixes patterns, since no estimate then stands for the runs. */
  check: EstimateAccuracy | null;
  assumptions: PatternAssumptions;
}

export interface PatternsReport {
  batch: number;
  /** The model that priced the calls which had no price. */
  like: string | null;
  flows: FlowEstimate[];
  leftOut: Record<NotEstimatedReason, number>;
}

type RunWithEstimate = EstimatedRun & { outcome: PatternEstimate };

export function patternsReportOf(batch: number, runs: readonly EstimatedRun[], like?: string): PatternsReport {
  const leftOut = { erred: 0, singleAgent: 0, promptsUnseen: 0 };
  const flows = new Map<string, RunWithEstimate[]>();
  for (const run of runs) {
    const { outcome } = run;
    if (typeof outcome === "string") leftOut[outcome]++;
    else {
      const key = JSON.stringify([outcome.router, run.variant, outcome.used]);
      if (!flows.has(key)) flows.set(key, []);
      flows.get(key)?.push({ ...run, outcome });
    }
  }
  // Workers finish in any order, which must not show.
  const sorted = [...flows].sort(([a], [b]) => (a < b ? -1 : 1)).map(([, flow]) => flowEstimateOf(flow));
  return { batch, like: like ?? null, flows: sorted, leftOut };
}

function flowEstimateOf(runs: readonly RunWithEstimate[]): FlowEstimate {
  const outcomes = runs.map(({ outcome }) => outcome);
  const { variant, outcome } = runs[0] as RunWithEstimate;
  const { router, used } = outcome;
  const union = (names: (outcome: PatternEstimate) => string[]): string[] =>
    [...new Set(outcomes.flatMap(names))].sort();
  const estimates = PATTERNS.map((pattern) => [pattern, meansOf(outcomes.map((each) => each.estimates[pattern]))]);
  const assumptions = (Object.keys(outcome.assumptions) as (keyof PatternAssumptions)[]).map((key) => [
    key,
    union((each) => each.assumptions[key]),
  ]);
  return {
    variant,
    router,
    agents: union(({ agents }) => agents),
    used,
    runs: runs.length,
    own: meansOf(outcomes.map(({ own }) => own)),
    estimates: Object.fromEntries(estimates),
    check: used.length === 1 ? estimateAccuracyOf(runs, used[0] as Pattern) : null,
    assumptions: Object.fromEntries(assumptions),
  };
}

function meansOf(figures: readonly ConversationFigures[]): MeanFigures {
  const meanOf = (key: Exclude<keyof ConversationFigures, "waitsMs">): number =>
    mean(figures.map((each) => each[key])) ?? 0;
  return {
    modelCalls: meanOf("modelCalls"),
    inputTokens: meanOf("inputTokens"),
    cachedTokens: meanOf("cachedTokens"),
    outputTokens: meanOf("outputTokens"),
    costUsd: figures.some(({ costUsd }) => costUsd === null) ? null : meanOf("costUsd"),
    waitMs: mean(figures.flatMap(({ waitsMs }) => waitsMs)),
  };
}

function estimateAccuracyOf(runs: readonly RunWithEstimate[], pattern: Pattern): EstimateAccuracy {
  const hasCosts = runs.every(({ outcome }) => outcome.own.costUsd && outcome.estimates[pattern].costUsd !== null);
  const figureOf = ({ costUsd, inputTokens, outputTokens }: ConversationFigures): number =>
    hasCosts ? (costUsd as number) : inputTokens + outputTokens;
  const errors = runs.map(({ id, scenario, outcome }) => ({
    run: id,
    scenario,
    error: figureOf(outcome.estimates[pattern]) / figureOf(outcome.own) - 1,
  }));
  return {
    of: hasCosts ? "cost" : "tokens",
    runsOutsideTolerance: errors.filter(({ error }) => !(Math.abs(error) <= ESTIMATE_ERROR_TOLERANCE)).length,
    worst: errors.reduce((worst, next) => (Math.abs(next.error) > Math.abs(worst.error) ? next : worst)),
  };
}
