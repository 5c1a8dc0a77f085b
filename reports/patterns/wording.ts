/** The estimates of patterns as every report words them. It needs nothing of Node. */
import type { NotEstimatedReason, PatternAssumptions } from "../../engine/trace/pattern-estimate.ts";
import { countWithNoun, formatCount, formatDollars, formatDuration, formatPercent, toSingleLine } from "../text.ts";
import { ESTIMATE_ERROR_TOLERANCE, type FlowEstimate, type MeanFigures, type PatternsReport } from "./report.ts";

export interface FlowNote {
  text: string;
  /** The estimates may be far out. */
  isWarning: boolean;
}

const MAX_LISTED_NAMES = 8;
const ASSUMPTIONS_THAT_WARN: readonly (keyof PatternAssumptions)[] = ["unseenAgents", "stackDoubts"];

const LEFT_OUT_WORDS: Record<NotEstimatedReason, string> = {
  erred: "that erred",
  singleAgent: "in which only one agent asked a model",
  promptsUnseen: "whose prompts are unseen",
};

export const GENERAL_ASSUMPTIONS = [
  "Figures are means for a conversation, and the wait is from the caller's words to the first word in reply.",
  "Every pattern is assumed to say the same words, call the same tools and route without a mistake.",
  "A sub-agent is assumed to need only the last reply, the caller's words and its calls' arguments, and the router to repeat its answer.",
  "The method is in docs/delegation-or-handoff.md, and its measured errors in docs/benchmarks.md.",
];

export function describeLeftOutRuns(leftOut: PatternsReport["leftOut"]): string {
  return (Object.keys(LEFT_OUT_WORDS) as NotEstimatedReason[])
    .filter((reason) => leftOut[reason] > 0)
    .map((reason) => `${countWithNoun(leftOut[reason], "run")} ${LEFT_OUT_WORDS[reason]}`)
    .join(", ");
}

export function flowTitle({ router, agents, variant, runs, used }: FlowEstimate): string {
  const team = `${toSingleLine(router)} with ${listNames(agents.filter((name) => name !== router))}`;
  const scope = `${countWithNoun(runs, "run")}${variant === "default" ? "" : ` of variant ${toSingleLine(variant)}`}`;
  return `${team}: ${scope}, using ${used.join(" and ")}`;
}

export const flowNotes = (flow: FlowEstimate, like: string | null): FlowNote[] => [
  { text: describeEstimateAccuracy(flow), isWarning: flow.check?.runsOutsideTolerance !== 0 },
  ...assumptionNotes(flow.assumptions, like),
];

/** Model calls, tokens, cached tokens, the cost, its change from `own`, the wait and its change. */
export function figureCells(figures: MeanFigures, own?: MeanFigures): string[] {
  const { modelCalls, inputTokens, cachedTokens, outputTokens, costUsd, waitMs } = figures;
  return [
    modelCalls.toFixed(1),
    formatCount(inputTokens + outputTokens),
    formatCount(cachedTokens),
    costUsd === null ? "unknown" : formatDollars(costUsd),
    costUsd !== null && own?.costUsd ? formatSignedPercent(costUsd / own.costUsd - 1) : "",
    waitMs === null ? "unknown" : formatDuration(waitMs),
    waitMs !== null && own?.waitMs ? formatSignedPercent(waitMs / own.waitMs - 1) : "",
  ];
}

function formatSignedPercent(share: number): string {
  const rounded = Math.round(share * 1000) / 1000;
  return `${rounded > 0 ? "+" : rounded < 0 ? "-" : ""}${formatPercent(Math.abs(rounded))}`;
}

function describeEstimateAccuracy({ check, used, runs }: FlowEstimate): string {
  if (!check) return "Not checked: this flow mixes patterns, so no estimate stands for the runs as they were.";
  const { of, runsOutsideTolerance, worst } = check;
  const tolerance = formatPercent(ESTIMATE_ERROR_TOLERANCE);
  if (runsOutsideTolerance === 0)
    return `Checked: the estimate for ${used[0]} is within ${tolerance} of each run's own ${of}.`;
  return (
    `Unreliable: the estimate for ${used[0]} is more than ${tolerance} from the run's own ${of} in ` +
    `${formatCount(runsOutsideTolerance)} of ${countWithNoun(runs, "run")}, and ${formatSignedPercent(worst.error)} in run ` +
    `${worst.run} (${toSingleLine(worst.scenario)}). The app may show its agents another history than the pattern does.`
  );
}

function assumptionNotes(assumptions: PatternAssumptions, like: string | null): FlowNote[] {
  const sentences: Record<keyof PatternAssumptions, (names: string) => string> = {
    unpricedModels: (names) =>
      like === null
        ? `No price is known for: ${names}. Name a model to price by, as in --like openai/gpt-4.1.`
        : `Priced as ${toSingleLine(like)}: ${names}.`,
    unseenAgents: (names) =>
      `No run shows the instructions or tools of ${names}, which count as empty. The single agent then looks too cheap.`,
    stackDoubts: (reasons) => `The stack may be wrong. ${reasons}`,
    routingTools: (names) => `These tools are assumed to do nothing but route: ${names}.`,
    borrowedAgents: (names) => `Taken from other runs, where a conversation did not reach them: ${names}.`,
    singleAgentModels: (names) => `Each agent keeps its model, and the single agent has the router's: ${names}.`,
    scaledModels: (names) => `Tokens, cache hits and prices are scaled to the usage that the runs have for: ${names}.`,
    unchangedCallsOf: (names) =>
      `The same under every pattern: the guardrails, or cancelled or overlapping calls, of ${names}.`,
    agentsWithOwnHistory: (names) =>
      `The app trims or replaces the history for ${names}. Only the pattern that it uses there does so too.`,
  };
  return (Object.keys(sentences) as (keyof PatternAssumptions)[])
    .filter((key) => assumptions[key].length > 0)
    .map((key) => ({
      text: sentences[key](listNames(assumptions[key])),
      isWarning: ASSUMPTIONS_THAT_WARN.includes(key) || (key === "unpricedModels" && like === null),
    }));
}

function listNames(names: readonly string[]): string {
  const more = names.length - MAX_LISTED_NAMES;
  return toSingleLine(names.slice(0, MAX_LISTED_NAMES).join(", ")) + (more > 0 ? ` and ${formatCount(more)} more` : "");
}
