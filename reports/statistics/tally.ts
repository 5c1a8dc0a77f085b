import { DEFAULT_VARIANT } from "../../engine/scenario/defaults.ts";
import {
  MEASURE_NAMES,
  type Measure,
  mean,
  VOICE_MEASURE_NAMES,
  type VoiceMeasure,
} from "../../engine/scoring/measures.ts";
import type { RunRow } from "../../engine/store/record.ts";
import type { Verdict } from "../../engine/trace/failure.ts";
import { Histogram } from "../../engine/trace/histogram.ts";
import { addSpend, NO_SPEND, type Spend, totalSpend } from "../../engine/trace/spend.ts";
import type { ToolErrorCounts } from "../../engine/trace/tool-errors.ts";
import { type Coverage, CoverageTally } from "../coverage/coverage.ts";
import { failsDespiteMinPassRate, type TrialCounts } from "./outcome.ts";
import { type ScoreSummary, summariseScores } from "./score-summary.ts";
import { addScores, averageScore, type ScoreTotals } from "./totals.ts";

export type VerdictCounts = Record<Verdict, number>;

/** The trials of one scenario under one variant. */
export interface CaseTally extends TrialCounts {
  scenario: string;
  variant: string;
  trials: number;
  /** The first trial's digest, and whether any other had a different one. */
  digest: string;
  varied: boolean;
  /** Whether any trial had answers from a provider. */
  measured: boolean;
  /** Over the trials that passed or failed. An error cuts a run short, which would make it look quick and cheap. */
  totals: ScoreTotals;
  /** The part of `totals` that the failed trials make up. */
  failedTotals: ScoreTotals;
}

/** Each is the mean of the scenarios' means, over those that have it. */
export type VoiceSummary = Record<VoiceMeasure, number | null>;

/** One variant over all its scenarios. Each measure is the mean of the scenarios' means for a conversation. */
export interface VariantSummary extends VerdictCounts, Record<Measure, number | null> {
  variant: string;
  runs: number;
  voice?: VoiceSummary;
  scores: ScoreSummary[];
}

export interface BatchSummary extends VerdictCounts {
  runs: number;
  scenarios: number;
  /** pass^k for k = 1, 2, ... up to the fewest trials that any scenario had. Errors count as not passing. */
  passK: { k: number; rate: number }[];
  latency: { turns: number; p50Ms: number | null; p95Ms: number | null; maxMs: number | null; measured: boolean };
  /** Left out when no run had a voice. */
  voice?: VoiceSummary;
  /** The scenarios' own scores and the judges' criteria. */
  scores: ScoreSummary[];
  /** How many scenarios had several trials, all with the same digest. */
  unvaried: number;
  spend: Spend;
  benchSpend: Spend;
  toolErrors: ToolErrorCounts;
  variants: VariantSummary[];
  coverage: Coverage;
}

export const caseKey = ({ scenario, variant }: Pick<CaseTally, "scenario" | "variant">): string =>
  `${scenario}\0${variant}`;

export const caseName = ({ scenario, variant }: Pick<CaseTally, "scenario" | "variant">): string =>
  variant === DEFAULT_VARIANT ? scenario : `${scenario} (${variant})`;

/** Sums runs up as they arrive, in memory that grows with the scenarios and not with the trials. */
export class RunTally {
  readonly cases = new Map<string, CaseTally>();
  readonly latencies = new Histogram();
  /** The agents that asked a model in any run. */
  readonly askedModels = new Set<string>();
  /** The messages of runs that found a name or a key of their scenario to be wrong. */
  readonly refusedNames = new Set<string>();
  readonly #coverage = new CoverageTally();
  readonly #toolErrors = { refusals: 0, badCalls: 0 };
  #spend = NO_SPEND;
  #benchSpend = NO_SPEND;
  #measured = false;

  static of(runs: Iterable<RunRow>): RunTally {
    const tally = new RunTally();
    for (const run of runs) tally.add(run);
    return tally;
  }

  /** Returns the tally of the run's case. */
  add({ scenario, variant, verdict, digest, summary }: RunRow): CaseTally {
    const key = caseKey({ scenario, variant });
    const each = this.cases.get(key) ?? {
      scenario,
      variant,
      trials: 0,
      pass: 0,
      fail: 0,
      error: 0,
      inexcusable: 0,
      digest,
      varied: false,
      measured: false,
      totals: new Map(),
      failedTotals: new Map(),
    };
    this.cases.set(key, each);
    each.trials++;
    each[verdict]++;
    if (failsDespiteMinPassRate(verdict, summary.failures)) each.inexcusable++;
    for (const { code, message } of summary.failures) if (code === "bench.unknown-name") this.refusedNames.add(message);
    each.measured ||= summary.measured;
    each.varied ||= digest !== each.digest;
    for (const { latencyMs } of summary.turns) if (latencyMs !== null) this.latencies.add(latencyMs);
    const spend = totalSpend(summary.spend.agents);
    if (verdict !== "error") addScores(each.totals, summary.scores);
    if (verdict === "fail") addScores(each.failedTotals, summary.scores);
    this.#spend = addSpend(this.#spend, spend);
    this.#benchSpend = addSpend(this.#benchSpend, totalSpend(summary.spend.bench));
    for (const agent in summary.spend.agents) this.askedModels.add(agent);
    this.#measured ||= summary.measured;
    this.#toolErrors.refusals += summary.toolErrors?.refusals ?? 0;
    this.#toolErrors.badCalls += summary.toolErrors?.badCalls ?? 0;
    this.#coverage.add(summary.flow);
    return each;
  }

  summary(): BatchSummary {
    const cases = [...this.cases.values()];
    const compared = casesForVariantSummaries(cases);
    const variants = [...new Set(compared.map(({ variant }) => variant))];
    const { latencies } = this;
    return {
      ...sumVerdictCounts(cases),
      scenarios: new Set(cases.map(({ scenario }) => scenario)).size,
      passK: passKRates(cases),
      latency: {
        turns: latencies.size,
        p50Ms: latencies.percentile(0.5),
        p95Ms: latencies.percentile(0.95),
        maxMs: latencies.percentile(1),
        measured: this.#measured,
      },
      ...voiceSummaryOf(cases),
      scores: summariseScores(cases),
      unvaried: cases.filter(({ trials, varied }) => trials > 1 && !varied).length,
      spend: this.#spend,
      benchSpend: this.#benchSpend,
      toolErrors: { ...this.#toolErrors },
      variants: variants.map((name) => summariseVariant(name, compared)),
      coverage: this.coverage(),
    };
  }

  coverage(): Coverage {
    return this.#coverage.coverage();
  }
}

export function sumVerdictCounts(cases: readonly CaseTally[]): VerdictCounts & { runs: number } {
  const sum = (key: Verdict | "trials"): number => cases.reduce((total, each) => total + each[key], 0);
  return { runs: sum("trials"), pass: sum("pass"), fail: sum("fail"), error: sum("error") };
}

/** Where some scenarios have variants, those that have none are left out: their means would look like a baseline. */
function casesForVariantSummaries(cases: readonly CaseTally[]): readonly CaseTally[] {
  const varied = new Set(cases.filter(({ variant }) => variant !== DEFAULT_VARIANT).map(({ scenario }) => scenario));
  return varied.size === 0 ? cases : cases.filter(({ scenario }) => varied.has(scenario));
}

function summariseVariant(variant: string, all: readonly CaseTally[]): VariantSummary {
  const cases = all.filter((each) => each.variant === variant);
  return {
    variant,
    ...sumVerdictCounts(cases),
    ...meanScores(cases, MEASURE_NAMES),
    ...voiceSummaryOf(cases),
    scores: summariseScores(cases),
  };
}

function meanScores<Name extends string>(
  cases: readonly CaseTally[],
  names: readonly Name[],
): Record<Name, number | null> {
  return Object.fromEntries(
    names.map((name) => [name, mean(cases.map(({ totals }) => averageScore(totals, name)))]),
  ) as Record<Name, number | null>;
}

function voiceSummaryOf(cases: readonly CaseTally[]): { voice?: VoiceSummary } {
  const voice = meanScores(cases, VOICE_MEASURE_NAMES);
  // Every run with a voice has this score.
  if (voice.discardedCalls === null) return {};
  const hasUnknownCost = cases.some(
    ({ totals }) => totals.get("discardedCost")?.runs !== totals.get("discardedCalls")?.runs,
  );
  return { voice: hasUnknownCost ? { ...voice, discardedCost: null } : voice };
}

const MAX_K_FOR_PASS_K = 8;

/** The chance that k trials of a scenario all pass: the mean of C(passes, k) / C(trials, k). Yao et al. (2024), τ-bench. */
export function passKRates(cases: readonly Pick<CaseTally, "pass" | "trials">[]): BatchSummary["passK"] {
  if (cases.length === 0) return [];
  const largest = cases.reduce((least, { trials }) => Math.min(least, trials), MAX_K_FOR_PASS_K);
  let chances = cases.map(() => 1);
  return Array.from({ length: largest }, (_, drawn) => {
    chances = cases.map(
      ({ pass, trials }, index) => ((chances[index] as number) * Math.max(0, pass - drawn)) / (trials - drawn),
    );
    return { k: drawn + 1, rate: chances.reduce((total, chance) => total + chance, 0) / cases.length };
  });
}
