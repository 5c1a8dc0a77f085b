/** Compares two recordings of a case, allowing for what differs between them by chance. */
import { formatMetricValue } from "../compare/figures.ts";
import { maxMeanDifferenceByChance } from "../statistics/sample.ts";
import { formatPercent } from "../text.ts";
import type { BaselineDifference, CostAndLatencyRiseLimits } from "./difference.ts";
import type { CodeFigure, ProviderFigure, RecordingStats } from "./recording.ts";

const FIGURE_LABELS = {
  ownLatencyMs: { kind: "latency", name: "Latency outside the provider" },
  slowestOwnLatencyMs: { kind: "latency", name: "The slowest turn's latency outside the provider" },
  promptCharacters: { kind: "tokens", name: "The length of a prompt, in characters," },
  calls: { kind: "calls", name: "The number of model calls" },
  logLatencyMs: { kind: "latency", name: "A typical turn's latency" },
  logOutputTokens: { kind: "tokens", name: "The number of tokens in a typical answer" },
  logCostUsd: { kind: "cost", name: "A typical call's cost" },
} as const satisfies Record<CodeFigure | ProviderFigure, { kind: BaselineDifference["kind"]; name: string }>;

/** A provider's load and its cache move all of a recording's calls together, which their spread does not show. */
const PROVIDER_DRIFT_FACTOR = 2;
/** A few calls may all miss the long tail. */
const MIN_PROVIDER_LOG_SD = 0.5;

/**
 * Another model or prompt may itself make the answers slower or longer, so it gets no allowance. Nor does another number
 * of trials, which changes the checksum of the same tapes.
 */
export const hasSameModelsPromptsAndTrials = (before: RecordingStats, after: RecordingStats): boolean =>
  before.calls.count === after.calls.count &&
  after.models.every((name) => before.models.includes(name)) &&
  after.prompts.every((checksum) => before.prompts.includes(checksum));

/** At most one rise in latency and one in spend. */
export function latencyAndSpendRises(
  before: RecordingStats,
  after: RecordingStats,
  { maxLatencyRise, maxCostRise }: CostAndLatencyRiseLimits,
): [latency: BaselineDifference | undefined, spend: BaselineDifference | undefined] {
  const describe = (figure: keyof typeof FIGURE_LABELS, was: number, is: number, how: string): BaselineDifference => {
    const { kind, name } = FIGURE_LABELS[figure];
    const [baseline, now] = [formatMetricValue(kind, was), formatMetricValue(kind, is)];
    return { kind, message: `${name} rose ${how}.`, baseline, now };
  };
  /** `limit` is a share of the baseline's figure with `providerMs` added. */
  const codeRise = (figure: CodeFigure, limit: number, providerMs = 0): BaselineDifference | undefined => {
    const [was, is] = [before[figure], after[figure]];
    const base = was.mean + providerMs;
    const allowed = Math.max(limit * base, maxMeanDifferenceByChance(was, is) ?? 0);
    if (was.count === 0 || is.mean - was.mean <= allowed * (1 + 1e-9)) return undefined;
    const whole = providerMs > 0 ? " of the whole latency" : "";
    return describe(figure, was.mean, is.mean, `past the limit of ${formatPercent(limit)}${whole}`);
  };
  const providerRise = (figure: ProviderFigure, limit: number): BaselineDifference | undefined => {
    const [was, is] = [before[figure], after[figure]];
    const chance = maxMeanDifferenceByChance(was, is, MIN_PROVIDER_LOG_SD) ?? Number.POSITIVE_INFINITY;
    const rise = is.mean - was.mean;
    if (rise <= Math.max(chance, Math.log(PROVIDER_DRIFT_FACTOR), Math.log1p(limit))) return undefined;
    const how = `by ${formatPercent(Math.expm1(rise))}, more than a new recording explains`;
    return describe(figure, Math.exp(was.mean), Math.exp(is.mean), how);
  };
  const providerMs = Math.max(0, Math.exp(before.logLatencyMs.mean) - before.ownLatencyMs.mean);
  return [
    codeRise("ownLatencyMs", maxLatencyRise, providerMs) ??
      codeRise("slowestOwnLatencyMs", maxLatencyRise, providerMs) ??
      providerRise("logLatencyMs", maxLatencyRise),
    codeRise("calls", maxCostRise) ??
      codeRise("promptCharacters", maxCostRise) ??
      providerRise("logOutputTokens", maxCostRise) ??
      providerRise("logCostUsd", maxCostRise),
  ];
}
