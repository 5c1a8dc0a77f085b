import { formatMetricValue } from "../compare/figures.ts";
import { caseKey } from "../statistics/tally.ts";
import { formatPercent } from "../text.ts";
import type { BaselineCase } from "./baseline.ts";
import {
  type BaselineDifference,
  type CostAndLatencyRiseLimits,
  commonPrefixLength,
  differenceBetweenLists,
  ROUNDING_TOLERANCE,
} from "./difference.ts";
import { hasSameModelsPromptsAndTrials, latencyAndSpendRises } from "./recording-changes.ts";
import { toolCallDifferences } from "./tool-calls.ts";

export interface BaselineChange extends BaselineDifference {
  scenario: string;
  variant: string;
}

const GATED_FIGURES = {
  latencyMs: { kind: "latency", name: "Latency" },
  slowestTurnMs: { kind: "latency", name: "The slowest turn's latency" },
  costUsd: { kind: "cost", name: "Cost" },
  tokens: { kind: "tokens", name: "Token use" },
  calls: { kind: "calls", name: "The number of model calls" },
} as const;

export function changesFromBaseline(
  baseline: readonly BaselineCase[],
  batch: readonly BaselineCase[],
  thresholds: CostAndLatencyRiseLimits,
  scoreDifferences: ReadonlyMap<string, BaselineDifference[]>,
): BaselineChange[] {
  const waiting = new Map(baseline.map((entry) => [caseKey(entry), entry]));
  const about = ({ scenario, variant }: BaselineCase, found: BaselineDifference): BaselineChange => ({
    scenario,
    variant,
    ...found,
  });
  const changes = batch.flatMap((entry) => {
    const before = waiting.get(caseKey(entry));
    waiting.delete(caseKey(entry));
    if (!before) return about(entry, { kind: "new", message: "It is not in the baseline." });
    const found = [...caseDifferences(before, entry, thresholds), ...(scoreDifferences.get(caseKey(entry)) ?? [])];
    return found.map((difference) => about(entry, difference));
  });
  const missing: BaselineDifference = { kind: "missing", message: "It is in the baseline, but did not run." };
  return [...changes, ...[...waiting.values()].map((entry) => about(entry, missing))];
}

function caseDifferences(
  before: BaselineCase,
  after: BaselineCase,
  thresholds: CostAndLatencyRiseLimits,
): BaselineDifference[] {
  const worsened = before.verdict === "pass" && after.verdict !== "pass";
  const verdict: BaselineDifference | undefined = worsened
    ? { kind: "verdict", message: "It no longer passes.", baseline: before.verdict, now: after.verdict }
    : undefined;
  if (after.verdict === "error") return verdict ? [verdict] : [];
  const found = [
    verdict,
    flowChange(before, after),
    ...toolChanges(before, after),
    replyCountDrop(before, after),
    ...figureRises(before, after, thresholds),
  ];
  return found.filter((difference) => difference !== undefined);
}

function figureRises(
  before: BaselineCase,
  after: BaselineCase,
  thresholds: CostAndLatencyRiseLimits,
): (BaselineDifference | undefined)[] {
  const { maxCostRise, maxLatencyRise } = thresholds;
  // A model without a price is held to its tokens, and one without those to its calls.
  const spend = (["costUsd", "tokens"] as const).find((field) => before[field] !== null) ?? "calls";
  const slower =
    riseOverLimit("latencyMs", before, after, maxLatencyRise) ??
    riseOverLimit("slowestTurnMs", before, after, maxLatencyRise);
  const dearer = riseOverLimit(spend, before, after, maxCostRise);
  const [was, is] = [before.recording, after.recording];
  if (!was || !is || was.checksum === is.checksum) return [slower, dearer];
  const [latencyRise, spendRise] = latencyAndSpendRises(was, is, thresholds);
  // A lucky recording can hide a rise from the totals.
  if (!hasSameModelsPromptsAndTrials(was, is)) return [slower ?? latencyRise, dearer ?? spendRise];
  // Chance does not make a figure unknown, nor give a price to what was free.
  return [
    after.latencyMs === null ? slower : undefined,
    after[spend] === null || before[spend] === 0 ? dearer : undefined,
    latencyRise,
    spendRise,
  ];
}

function riseOverLimit(
  field: keyof typeof GATED_FIGURES,
  before: BaselineCase,
  after: BaselineCase,
  limit: number,
): BaselineDifference | undefined {
  const { kind, name } = GATED_FIGURES[field];
  const [was, is] = [before[field], after[field]];
  if (was === null) return undefined;
  const baseline = formatMetricValue(kind, was);
  if (is === null) return { kind, message: `${name} is no longer known.`, baseline, now: "unknown" };
  if (is <= was * (1 + limit + ROUNDING_TOLERANCE)) return undefined;
  const size =
    was === 0 ? "from nothing" : `by ${formatPercent(is / was - 1)}, past the limit of ${formatPercent(limit)}`;
  return { kind, message: `${name} rose ${size}.`, baseline, now: formatMetricValue(kind, is) };
}

function flowChange(before: BaselineCase, after: BaselineCase): BaselineDifference | undefined {
  const onlyIn = (one: BaselineCase, other: BaselineCase): string[] | undefined => {
    const known = new Set(other.flows.map((flow) => JSON.stringify(flow)));
    return one.flows.find((flow) => !known.has(JSON.stringify(flow)));
  };
  const added = onlyIn(after, before);
  if (added) return flowDifference(mostSimilarFlow(before.flows, added), added);
  // Fewer trials are bound to meet fewer flows.
  const lost = after.trials >= before.trials && onlyIn(before, after);
  return lost ? flowDifference(lost, mostSimilarFlow(after.flows, lost)) : undefined;
}

function mostSimilarFlow(flows: readonly string[][], to: readonly string[]): string[] {
  return flows.reduce((best, flow) => (commonPrefixLength(flow, to) > commonPrefixLength(best, to) ? flow : best));
}

const flowDifference = (before: readonly string[], after: readonly string[]): BaselineDifference =>
  differenceBetweenLists("flow", before, after, (index) => `The flow differs at transition ${index + 1}.`);

/** A run fails for a turn that gets no answer, but not for a lost greeting or for one of a turn's several replies. */
function replyCountDrop({ replies: was, trials }: BaselineCase, after: BaselineCase): BaselineDifference | undefined {
  const is = after.replies ?? 0;
  // A real model speaks beside its calls or not by chance, and other trials have another mean.
  if (after.realModel || after.trials !== trials || is >= (was ?? 0)) return undefined;
  return { kind: "replies", message: "The agents speak less often in a run.", baseline: String(was), now: String(is) };
}

function toolChanges(before: BaselineCase, after: BaselineCase): BaselineDifference[] {
  if (!before.toolCalls || !after.toolCalls) return [];
  const found = toolCallDifferences(
    { toolCalls: before.toolCalls, trials: before.trials },
    { toolCalls: after.toolCalls, trials: after.trials },
    after.realModel ?? false,
  );
  const [was, is] = [before.variedCalls, after.variedCalls];
  const areSameTrials = was && before.trials === after.trials && !after.realModel && (!is || was.seed === is.seed);
  if (found.length > 0 || !areSameTrials || was.hash === is?.hash) return found;
  return [{ kind: "tools", message: "A trial makes more or fewer tool calls, or makes them in another order." }];
}
