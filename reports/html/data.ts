/** What the page is given: the part of a batch that fits in one file. */

import type { Score } from "../../engine/scoring/grade.ts";
import type { StoredRunSummary } from "../../engine/store/record.ts";
import type { TraceEvent } from "../../engine/trace/events.ts";
import type { Failure, FailureDetail } from "../../engine/trace/failure.ts";
import type { Spend } from "../../engine/trace/spend.ts";
import type { LatencyParts } from "../../engine/trace/turns.ts";
import type { VariantComparison } from "../compare/variant-comparison.ts";
import type { Coverage } from "../coverage/coverage.ts";
import type { FailureCause } from "../failure-causes.ts";
import type { CaseSummary } from "../overview.ts";
import type { PatternsReport } from "../patterns/report.ts";
import type { ScoreSummary } from "../statistics/score-summary.ts";
import type { BatchSummary } from "../statistics/tally.ts";
import type { WorstScore } from "../statistics/worst-scores.ts";
import type { Trend } from "../trend/trend.ts";
import type { PagePerturbations } from "./perturbations.ts";

export type PageSummary = Omit<BatchSummary, "coverage" | "variants" | "scores">;

export interface PageCase extends Omit<CaseSummary, "scores"> {
  /** Its place in the suite. */
  order: number;
  /** Why its trials did not pass, even if it meets its floor. */
  causes: CaseCause[];
}

export interface PageFailureDetail extends FailureDetail {
  /** The first run that has it. */
  runId: number;
}

/** The trials of one case that have one cause. */
export interface CaseCause extends FailureCause {
  runs: number;
  /** Each different failure of those trials, their effects included. The first is of the cause. */
  reasons: PageFailureDetail[];
}

/** One thing that is true of a run, by which a list can choose it. */
export interface RunTrait {
  /** The id of its `FailureCause`. */
  cause?: string;
  /** "measured" or "modelled". */
  times?: string;
  /** An agent that it reached. With `tool`, that agent called the tool. */
  agent?: string;
  tool?: string;
  /** A part of the bench that asked a model. */
  bench?: string;
  /** The kind of a transition. */
  move?: string;
  from?: string;
  to?: string;
}

/** A run as a list shows it. Its trace may be left out. */
export interface ListedRun extends Pick<StoredRunSummary, "id" | "trial" | "verdict"> {
  /** The `order` of its case. */
  case: number;
  reason?: string;
  /** Its measures and scores. */
  figures: [name: string, value: number, reason?: string][];
  turnsMs: (number | null)[];
  /** Keys of `PageData.traits`. */
  traits: number[];
}

export interface PageScore extends ScoreSummary {
  /** In the order of `PageData.variants`. */
  variants: (Pick<ScoreSummary, "mean" | "runs"> | null)[];
  worst: WorstScore;
}

export interface AgentSpend {
  agent: string;
  bench: boolean;
  total: Spend;
  variants: { variant: string; spend: Spend }[];
}

export interface PagePatterns extends Pick<PatternsReport, "flows" | "leftOut"> {
  sampledRuns: number;
}

export interface PageLatencyHistogram {
  variant: string;
  measured: boolean;
  turns: number;
  /** The turns in each bin of `PageData.binMs`. The last bin has no upper end. */
  bins: number[];
  meanParts: LatencyParts;
}

export interface PageRun extends Omit<StoredRunSummary, "summary" | "batch" | "reason"> {
  failures: Failure[];
  /** The scenario's own scores and its judges' criteria. */
  scores: Score[];
  measured: boolean;
  /** Set on a finding of `explore`, and on a run of a scenario with `perturb`. */
  perturbed?: PagePerturbations;
}

export interface PageData {
  batch: { id: number; startedAt: string; seed: number; isExplore: boolean };
  headline: { outcome: string; text: string };
  objection: string | null;
  groups: VariantComparison[];
  caveats: string[];
  summary: PageSummary;
  timeSource: string;
  variants: { name: string; summary: PageSummary }[];
  cases: PageCase[];
  hasAllCases: boolean;
  scores: PageScore[];
  binMs: number;
  timings: PageLatencyHistogram[];
  spend: AgentSpend[];
  /** Its marks have the latest first. */
  trend?: Trend;
  patterns?: PagePatterns;
  coverage: Pick<Coverage, "agents" | "transitions"> & { totals: string };
  listedRuns: ListedRun[];
  traits: Record<number, RunTrait>;
  /** The runs whose traces are here. */
  runs: PageRun[];
  /** By digest, so that runs with the same trace share it. */
  traces: Record<string, TraceEvent[]>;
  /** What was too much for one file, in sentences. */
  leftOut: string[];
  /** The ids, as ranges, of the runs whose traces are not here. */
  leftOutIds: string;
  /** With `RUN_ID_PLACEHOLDER` for a run's id. */
  commands: { show: string; replay: string };
}

/** A case with more trials has squares only for those that did not pass. */
export const MAX_TRIAL_SQUARES = 10;
export const DATA_ELEMENT_ID = "offbook-data";
export const RUN_ID_PLACEHOLDER = "<id>";
