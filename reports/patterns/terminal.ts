import { PATTERNS } from "../../engine/trace/pattern-estimate.ts";
import { formatTable } from "../terminal/table.ts";
import { colourText, joinParagraphs } from "../terminal/text.ts";
import type { FlowEstimate, PatternsReport } from "./report.ts";
import { describeLeftOutRuns, figureCells, flowNotes, flowTitle, GENERAL_ASSUMPTIONS } from "./wording.ts";

const PATTERN_COLUMN_TITLES = ["", "model calls", "tokens", "cached", "cost", "", "wait", ""];

const dim = (text: string): string => colourText("dim", text);

export function formatPatternsReport({ flows, leftOut, like }: PatternsReport): string {
  const omitted = describeLeftOutRuns(leftOut);
  return joinParagraphs([
    ...flows.map((flow) => flowLines(flow, like)),
    omitted ? [`Left out: ${omitted}.`] : [],
    GENERAL_ASSUMPTIONS.map(dim),
  ]);
}

function flowLines(flow: FlowEstimate, like: string | null): string[] {
  const { own, estimates } = flow;
  const rows = PATTERNS.map((pattern) => [pattern, ...figureCells(estimates[pattern], own)]);
  const table = formatTable([PATTERN_COLUMN_TITLES.map(dim), ["as it ran", ...figureCells(own)], ...rows]);
  const notes = flowNotes(flow, like).map(({ text, isWarning }) => (isWarning ? colourText("yellow", text) : text));
  return [flowTitle(flow), ...[...table, ...notes].map((line) => `  ${line}`)];
}
