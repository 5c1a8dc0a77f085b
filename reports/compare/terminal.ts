import { formatTable } from "../terminal/table.ts";
import { colourText, joinParagraphs } from "../terminal/text.ts";
import { toSingleLine } from "../text.ts";
import type { ComparisonReport } from "./compare.ts";
import { verdictDetailSuffix } from "./figures.ts";
import type { MetricComparison } from "./metric-comparison.ts";
import {
  comparisonNumberCells,
  groupComparisonsByVariant,
  metricRowTitle,
  type VariantComparison,
} from "./variant-comparison.ts";

const VERDICT_COLOURS = { better: "green", worse: "red", equivalent: "cyan", inconclusive: "yellow" } as const;

const TABLE_LEGEND =
  "Figures are means over the scenarios: times for a turn, the rest for a conversation. Intervals are 95%.";

export function formatComparisonReport(compared: ComparisonReport): string {
  const indented = (lines: string[]): string[] => lines.map((line) => `  ${line}`);
  const sections = groupComparisonsByVariant(compared).flatMap((group) => [
    [colourText("bold", toSingleLine(`${group.variant} against ${group.baseline}`))],
    group.comparisons.length > 0
      ? indented(
          formatTable([comparisonHeaderRow(group), ...group.comparisons.map((each) => comparisonRow(each, group))]),
        )
      : [],
    indented(group.notes.map(toSingleLine)),
  ]);
  return joinParagraphs([...sections, [colourText("dim", TABLE_LEGEND)]]);
}

function comparisonHeaderRow({ baseline, variant }: VariantComparison): string[] {
  const titles = ["", "scenarios", toSingleLine(baseline), toSingleLine(variant), "difference", "p", "verdict"];
  return titles.map((title) => colourText("dim", title));
}

function comparisonRow(comparison: MetricComparison, group: VariantComparison): string[] {
  const { verdict } = comparison;
  const [difference, before, after, p, scenarios] = comparisonNumberCells(comparison, (range) =>
    colourText("dim", range),
  );
  return [
    metricRowTitle(comparison, group),
    scenarios,
    before,
    after,
    difference,
    p,
    colourText(VERDICT_COLOURS[verdict], verdict) + verdictDetailSuffix(comparison),
  ];
}
