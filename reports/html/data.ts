/** What the page is given: the part of a batch that fits in one file. */

import type { Score } from "../../engine/scoring/grade.ts";
import type { StoredRunSummary } from "../../engine/store/record.ts";
import type { TraceEvent } from "../../engine/trace/events.ts";
import type { Failure, FailureDetail } from "../../engine/trace/failure.ts";
import type { Spend } from "../../engine/trace/spend.ts";
import type { LatencyParts } from "../../engine/trace/turns.ts";
import type { VariantComparison } from "../compare/variant-comparison.ts";
import type { Coverage } from "../coverage/coverage.ts";
import type { CaseSummary } from "../overview.ts";
import type { BatchSummary } from "../statistics/tally.ts";
import type { PagePerturbations } from "./perturbations.ts";

export type PageSummary = Omit<BatchSummary, "coverage" | "variants" | "scores">;

export interface PageCase extends Omit<CaseSummary, "scores"> {
  /** Its place in the suite. */
  order: number;
  /** Why its example did not pass, if it is failing. */
  failure?: FailureDetail;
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
  batch: { id: number; startedAt: string; seed: number };
  headline: { outcome: string; text: string };
  objection: string | null;
  groups: VariantComparison[];
  caveats: string[];
  summary: PageSummary;
  timeSource: string;
  variants: { name: string; summary: PageSummary }[];
  cases: PageCase[];
  binMs: number;
  timings: PageLatencyHistogram[];
  spend: { variant: string; agent: string; bench: boolean; spend: Spend }[];
  coverage: Pick<Coverage, "agents" | "transitions">;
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

export const DATA_ELEMENT_ID = "offbook-data";
export const RUN_ID_PLACEHOLDER = "<id>";
