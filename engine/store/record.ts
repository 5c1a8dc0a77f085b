import { hasSecretPlaceholder } from "../input/placeholders.ts";
import { cachedSecrets } from "../input/secrets.ts";
import type { NameReference } from "../scenario/name-use.ts";
import type { Observations } from "../scenario/observations.ts";
import type { Basis, PerturbedScenarioFields } from "../scenario/perturbation.ts";
import type { RunResult } from "../scenario/result.ts";
import type { RunKey } from "../scenario/run-scope.ts";
import type { Score } from "../scoring/grade.ts";
import type { Failure, Verdict } from "../trace/failure.ts";
import { type FlowCoverage, flowCoverageOf } from "../trace/flow.ts";
import type { Spending } from "../trace/spend.ts";
import { type ToolErrorCounts, toolErrorCountsOf } from "../trace/tool-errors.ts";
import type { Turn } from "../trace/turns.ts";
import { runFromEvents, stackSequenceOf } from "../trace/views.ts";

/** What reports need of every run, read from its trace once so that they never have to open it. */
export interface RunSummary {
  failures: Failure[];
  scores: Score[];
  stacks: string[];
  flow: FlowCoverage;
  turns: Pick<Turn, "latencyMs" | "parts" | "deadAirMs">[];
  spend: Spending;
  /** Whether any model latency was measured on a provider. */
  measured: boolean;
  /** Left out when there are none. */
  toolErrors?: ToolErrorCounts;
  /** Unset for a run that cannot be graded again. */
  observed?: Observations;
  /** Set on a finding of `offbook explore`, which is no scenario of its file. */
  perturbed?: PerturbedScenarioFields;
  /** The hash of the run's tape file when the run was stored, if it had one. */
  tapeHash?: string;
  /** Set on a run that was migrated from that format, whose trace lacks the later fields. */
  traceFormat?: 1;
}

export interface RunRow extends RunKey {
  /** The scenario's file, relative to the batch's directory. */
  file: string | null;
  verdict: Verdict;
  reason: string | null;
  digest: string;
  virtualMs: number;
  summary: RunSummary;
}

/** A finished run as plain data, ready to cross a thread or a queue and be stored. */
export interface RunRecord extends RunRow {
  /** Empty for a regraded run that passed, since the database has its trace. */
  eventsJson: string;
  /** A list of `{ turn, whole, state, types? }`. */
  statesJson: string;
}

export interface StoredRunSummary extends RunRow {
  id: number;
  batch: number;
}

/** One scenario under one variant, as its batch meant to run it. A scenario's first variant is its baseline. */
export interface PlannedCase {
  scenario: string;
  variant: string;
  file: string | null;
  trials: number;
  facts: {
    /** The model is a script or a recording, so nothing that it is shown can change what it says. */
    fixedModel: boolean;
    /** The scenario keys that the variant overrides. */
    overrides: string[];
    /** The agents whose instructions are replaced, or whose model the variant replaces. */
    instructed?: string[];
    /** The agent runs in another process, so that each run is a real conversation with it. */
    remote?: true;
    minPassRate?: number;
    unconfirmedNames?: NameReference[];
    /** The scenario's `id`, if it has one. */
    id?: string;
    /** The run whose tape it plays. */
    basedOn?: Basis;
  };
}

export function recordOf(result: RunResult, file: string | null): RunRecord {
  const { scenario, variant, trial, seed, verdict, reason, digest, virtualMs, eventsJson } = result;
  // Only `eventsJson` has its secrets blanked.
  const { events, turns } = hasSecretPlaceholder(eventsJson)
    ? runFromEvents(JSON.parse(eventsJson), undefined)
    : result;
  const states = result.snapshots.map(
    ({ turn, whole, json, types }) =>
      `{"turn":${turn},"whole":${whole},"state":${json}${types ? `,"types":${JSON.stringify(types)}` : ""}}`,
  );
  const statesJson = `[${states.join()}]`;
  const summary: RunSummary = {
    failures: result.failures,
    scores: result.scores,
    stacks: stackSequenceOf(events),
    flow: flowCoverageOf(events),
    turns: turns.map(({ latencyMs, parts, deadAirMs }) => ({ latencyMs, parts, deadAirMs })),
    spend: result.spend,
    measured: events.some((event) => event.type === "model_response" && event.measured),
    toolErrors: toolErrorCountsOf(events),
    observed: cachedSecrets().blank(result.observed),
  };
  return { scenario, variant, trial, seed, file, verdict, reason, digest, virtualMs, summary, eventsJson, statesJson };
}
