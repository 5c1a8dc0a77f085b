/** A batch as every report file sees it. It is read in one pass, opens no trace, and does not grow with the trials. */
import { stripVTControlCharacters } from "node:util";
import type { PlannedCase, StoredRunSummary } from "../engine/store/record.ts";
import { type Batch, isExploreBatch, type Store } from "../engine/store/store.ts";
import { Histogram } from "../engine/trace/histogram.ts";
import { addSpend, NO_SPEND, type Spend } from "../engine/trace/spend.ts";
import type { LatencyParts } from "../engine/trace/turns.ts";
import { type ComparisonReport, compareVariants } from "./compare/compare.ts";
import { unknownNameMessages } from "./coverage/names.ts";
import {
  type CaseOutcome,
  caseOutcomeOf,
  failsDespiteMinPassRate,
  isFailing,
  type TrialCounts,
} from "./statistics/outcome.ts";
import { type BatchSummary, caseKey, RunTally } from "./statistics/tally.ts";
import { averageScore } from "./statistics/totals.ts";
import { type CaseScore, WorstScoreTally } from "./statistics/worst-scores.ts";
import { toSingleLine } from "./text.ts";

/** The batch to report on. */
export interface ReportSource {
  store: Store;
  batch: number;
  /** How the command that ran the batch ended, if it is the one that reports. Only it knows of a baseline. */
  gate?: { exitCode: number; lines: readonly string[]; changes: readonly unknown[] };
  /** The command line that a reader can paste to show or replay a run. */
  command(name: "show" | "replay", runId: number | string): string;
}

export type SampledRun = Pick<StoredRunSummary, "id" | "trial" | "verdict"> & {
  /** Set on the first failed trial that the case's floor does not excuse. */
  inexcusable?: true;
};

/** One scenario under one variant. */
export interface CaseSummary extends TrialCounts {
  scenario: string;
  variant: string;
  file: string | null;
  outcome: CaseOutcome;
  minPassRate?: number;
  /** Set on a finding of `explore`: the scenario that it is a perturbation of. */
  findingOf?: string;
  trials: number;
  plannedTrials: number;
  /** Of all its trials together. */
  virtualMs: number;
  /** Means for a turn and for a run, as comparisons take them. */
  latencyMs: number | null;
  costUsd: number | null;
  scores: CaseScore[];
  /** The first few runs of each verdict. */
  samples: SampledRun[];
}

/** The answered turns of some runs. Modelled and measured times are never pooled. */
export interface VariantLatencies {
  variant: string;
  measured: boolean;
  latencies: Histogram;
  /** Summed over those turns. */
  parts: LatencyParts;
}

export interface VariantOverview {
  name: string;
  summary: BatchSummary;
  spend: { agent: string; bench: boolean; spend: Spend }[];
}

export interface Overview {
  batch: Batch;
  isExplore: boolean;
  summary: BatchSummary;
  /** How many planned runs it lacks, as an interrupted batch or a shard does. */
  missingRuns: number;
  /** The lowest and highest id among its runs. */
  ids: [number, number];
  /** Why the command failed, as the terminal had it, where failing cases are not the whole reason. */
  objection: string | null;
  /** Worked out when first read, since it takes a pass of its own and not every format shows it. */
  readonly compared: ComparisonReport;
  cases: CaseSummary[];
  variants: VariantOverview[];
  timings: VariantLatencies[];
}

const MAX_SAMPLED_RUNS_PER_VERDICT = 20;

export function readOverview({ store, batch, gate }: ReportSource): Overview {
  const cases = new Map<string, CaseSummary>();
  const variants = new Map<string, VariantTally>();
  const caseOf = (row: PlannedCase | StoredRunSummary): CaseSummary => {
    const key = caseKey(row);
    if (!cases.has(key)) cases.set(key, emptyCaseSummary(row));
    if (!variants.has(row.variant)) variants.set(row.variant, new VariantTally(row.variant));
    return cases.get(key) as CaseSummary;
  };
  const plan = store.plan(batch);
  for (const row of plan) caseOf(row);

  const tally = new RunTally();
  const worstScores = new WorstScoreTally();
  const ids: Overview["ids"] = [0, 0];
  for (const run of store.runs(batch)) {
    const { id, trial, verdict, virtualMs } = run;
    const each = caseOf(run);
    const counts = tally.add(run);
    // Errors are told from failures by their verdict already.
    const decides =
      each.minPassRate !== undefined &&
      verdict === "fail" &&
      counts.inexcusable - counts.error === 1 &&
      failsDespiteMinPassRate(verdict, run.summary.failures);
    if (decides) each.samples.push({ id, trial, verdict, inexcusable: true });
    else if (counts[verdict] <= MAX_SAMPLED_RUNS_PER_VERDICT) each.samples.push({ id, trial, verdict });
    each.findingOf ??= run.summary.perturbed?.basedOn.scenario;
    each.virtualMs += virtualMs;
    worstScores.add(run);
    variants.get(run.variant)?.add(run);
    ids[0] ||= id;
    ids[1] = id;
  }
  for (const [key, { pass, fail, error, inexcusable, trials, totals }] of tally.cases) {
    const each = cases.get(key) as CaseSummary;
    const means = { latencyMs: averageScore(totals, "latency"), costUsd: averageScore(totals, "cost") };
    Object.assign(each, { pass, fail, error, inexcusable, trials }, means);
    each.scores = worstScores.caseScores(key, totals);
    each.outcome = caseOutcomeOf(each, { trials: each.plannedTrials, facts: each });
    each.samples.sort((a, b) => a.trial - b.trial);
  }
  const all = [...cases.values()];
  let compared: ComparisonReport | undefined;
  const objects = gate && gate.exitCode !== 0 && (gate.changes.length > 0 || !all.some(isFailing));
  const ran = plan.filter((row) => tally.cases.has(caseKey(row)));
  const { selection, unknownNames = [] } = store.batch(batch).options;
  const misspelt = all.some(isFailing) ? [] : selection ? unknownNames : unknownNameMessages(ran, tally.coverage());
  return {
    batch: store.batch(batch),
    isExplore: isExploreBatch(store.batch(batch)),
    summary: tally.summary(),
    missingRuns: all.reduce((total, { plannedTrials, trials }) => total + Math.max(0, plannedTrials - trials), 0),
    ids,
    objection: objects
      ? stripVTControlCharacters(gate.lines.join("\n")).trim()
      : misspelt.map(toSingleLine).join("\n") || null,
    get compared() {
      compared ??= compareVariants(store, batch);
      return compared;
    },
    cases: all,
    variants: Array.from(variants.values(), (variant) => variant.variant()),
    timings: [...variants.values()].flatMap(({ timings }) => timings.filter(({ latencies }) => latencies.size > 0)),
  };
}

function emptyCaseSummary(row: PlannedCase | StoredRunSummary): CaseSummary {
  const { scenario, variant, file } = row;
  const planned = "facts" in row ? row : undefined;
  return {
    scenario,
    variant,
    file,
    outcome: "missing",
    minPassRate: planned?.facts.minPassRate,
    trials: 0,
    plannedTrials: planned?.trials ?? 0,
    pass: 0,
    fail: 0,
    error: 0,
    inexcusable: 0,
    virtualMs: 0,
    latencyMs: null,
    costUsd: null,
    scores: [],
    samples: [],
  };
}

class VariantTally {
  /** Modelled, then measured. */
  readonly timings: [VariantLatencies, VariantLatencies];
  readonly #name: string;
  readonly #tally = new RunTally();
  readonly #spend = { agents: new Map<string, Spend>(), bench: new Map<string, Spend>() };

  constructor(name: string) {
    const timing = (measured: boolean): VariantLatencies => ({
      variant: name,
      measured,
      latencies: new Histogram(),
      parts: { detectionMs: 0, modelMs: 0, toolMs: 0, synthesisMs: 0, otherMs: 0 },
    });
    this.#name = name;
    this.timings = [timing(false), timing(true)];
  }

  add(run: StoredRunSummary): void {
    const { turns, measured, spend } = run.summary;
    const timing = this.timings[measured ? 1 : 0];
    this.#tally.add(run);
    for (const { latencyMs, parts } of turns) {
      if (latencyMs === null) continue;
      timing.latencies.add(latencyMs);
      for (const part of Object.keys(parts) as (keyof LatencyParts)[]) timing.parts[part] += parts[part];
    }
    for (const side of ["agents", "bench"] as const) {
      const totals = this.#spend[side];
      for (const [agent, more] of Object.entries(spend[side])) {
        totals.set(agent, addSpend(totals.get(agent) ?? NO_SPEND, more));
      }
    }
  }

  variant(): VariantOverview {
    const spend = Object.entries(this.#spend).flatMap(([side, totals]) =>
      Array.from(totals, ([agent, spend]) => ({ agent, bench: side === "bench", spend })),
    );
    return { name: this.#name, summary: this.#tally.summary(), spend };
  }
}
