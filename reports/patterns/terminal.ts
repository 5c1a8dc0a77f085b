import { type LeftOutReason, PATTERNS, type PatternAssumptions } from "../../engine/trace/pattern-estimate.ts";
import { formatTable } from "../terminal/table.ts";
import { colourText, joinParagraphs } from "../terminal/text.ts";
import { countWithNoun, formatCount, formatDollars, formatDuration, formatPercent, toSingleLine } from "../text.ts";
import { CHECK_TOLERANCE, type FlowEstimate, type MeanFigures, type PatternsReport } from "./report.ts";

const TITLES = ["", "model calls", "tokens", "cached", "cost", "", "wait", ""];
const MAX_LISTED_NAMES = 8;

const LEFT_OUT_WORDS: Record<LeftOutReason, string> = {
  erred: "that erred",
  singleAgent: "in which only one agent asked a model",
  promptsUnseen: "whose prompts are unseen",
};

const GENERAL_ASSUMPTIONS = [
  "Figures are means for a conversation, and the wait is from the caller's words to the first word in reply.",
  "Every pattern is assumed to say the same words, call the same tools and route without a mistake.",
  "A sub-agent is assumed to need only the last reply, the caller's words and its calls' arguments, and the router to repeat its answer.",
  "The method and its measured errors are in docs/delegation-or-handoff.md.",
];

const dim = (text: string): string => colourText("dim", text);
const warning = (text: string): string => colourText("yellow", text);

export function formatPatternsReport({ flows, leftOut, like }: PatternsReport): string {
  const omitted = describeLeftOutRuns(leftOut);
  return joinParagraphs([
    ...flows.map((flow) => flowLines(flow, like)),
    omitted ? [`Left out: ${omitted}.`] : [],
    GENERAL_ASSUMPTIONS.map(dim),
  ]);
}

export function describeLeftOutRuns(leftOut: PatternsReport["leftOut"]): string {
  return (Object.keys(LEFT_OUT_WORDS) as LeftOutReason[])
    .filter((reason) => leftOut[reason] > 0)
    .map((reason) => `${countWithNoun(leftOut[reason], "run")} ${LEFT_OUT_WORDS[reason]}`)
    .join(", ");
}

function flowLines(flow: FlowEstimate, like: string | null): string[] {
  const { router, agents, variant, runs, used, own, estimates, assumptions } = flow;
  const team = `${toSingleLine(router)} with ${listNames(agents.filter((name) => name !== router))}`;
  const scope = `${countWithNoun(runs, "run")}${variant === "default" ? "" : ` of variant ${toSingleLine(variant)}`}`;
  const rows = PATTERNS.map((pattern) => figureCells(pattern, estimates[pattern], own));
  const table = formatTable([TITLES.map(dim), figureCells("as it ran", own), ...rows]);
  const body = [...table, checkLine(flow), ...assumptionLines(assumptions, like)];
  return [`${team}: ${scope}, using ${used.join(" and ")}`, ...body.map((line) => `  ${line}`)];
}

function figureCells(name: string, figures: MeanFigures, own?: MeanFigures): string[] {
  const { modelCalls, inputTokens, cachedTokens, outputTokens, costUsd, waitMs } = figures;
  return [
    name,
    modelCalls.toFixed(1),
    formatCount(inputTokens + outputTokens),
    formatCount(cachedTokens),
    costUsd === null ? "unknown" : formatDollars(costUsd),
    costUsd !== null && own?.costUsd ? formatChange(costUsd / own.costUsd - 1) : "",
    waitMs === null ? "unknown" : formatDuration(waitMs),
    waitMs !== null && own?.waitMs ? formatChange(waitMs / own.waitMs - 1) : "",
  ];
}

function formatChange(share: number): string {
  const rounded = Math.round(share * 1000) / 1000;
  return `${rounded > 0 ? "+" : rounded < 0 ? "-" : ""}${formatPercent(Math.abs(rounded))}`;
}

function checkLine({ check, used, runs }: FlowEstimate): string {
  if (!check) return warning("Not checked: this flow mixes patterns, so no estimate stands for the runs as they were.");
  const { of, runsOutsideTolerance, worst } = check;
  const tolerance = formatPercent(CHECK_TOLERANCE);
  if (runsOutsideTolerance === 0)
    return `Checked: the estimate for ${used[0]} is within ${tolerance} of each run's own ${of}.`;
  return warning(
    `Unreliable: the estimate for ${used[0]} is more than ${tolerance} from the run's own ${of} in ` +
      `${formatCount(runsOutsideTolerance)} of ${countWithNoun(runs, "run")}, and ${formatChange(worst.error)} in run ` +
      `${worst.run} (${toSingleLine(worst.scenario)}). The app may show its agents another history than the pattern does.`,
  );
}

function assumptionLines(assumptions: PatternAssumptions, like: string | null): string[] {
  const sentences: Record<keyof PatternAssumptions, (names: string) => string> = {
    unpricedModels: (names) =>
      like === null
        ? warning(`No price is known for: ${names}. Name a model to price by, as in --like openai/gpt-4.1.`)
        : `Priced as ${toSingleLine(like)}: ${names}.`,
    unseenAgents: (names) =>
      warning(
        `No run shows the instructions or tools of ${names}, which count as empty. The single agent then looks too cheap.`,
      ),
    stackDoubts: (reasons) => warning(`The stack may be wrong. ${reasons}`),
    routingTools: (names) => `Taken to do nothing but move control: ${names}.`,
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
    .map((key) => sentences[key](listNames(assumptions[key])));
}

function listNames(names: readonly string[]): string {
  const more = names.length - MAX_LISTED_NAMES;
  return toSingleLine(names.slice(0, MAX_LISTED_NAMES).join(", ")) + (more > 0 ? ` and ${formatCount(more)} more` : "");
}
