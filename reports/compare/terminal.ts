import { formatTable } from "../terminal/table.ts";
import { paint, paragraphs } from "../terminal/text.ts";
import { oneLine } from "../text.ts";
import type { Compared, Comparison } from "./compare.ts";
import { qualifier } from "./figures.ts";
import { comparisonFigures, type VariantComparison, variantComparisonsOf } from "./variant-comparison.ts";

const COLOURS = { better: "green", worse: "red", equivalent: "cyan", inconclusive: "yellow" } as const;

const LEGEND =
  "Figures are means over the scenarios: latency for a turn, the rest for a conversation. Intervals are 95%.";

export function formatCompared(compared: Compared): string {
  const indented = (lines: string[]): string[] => lines.map((line) => `  ${line}`);
  const sections = variantComparisonsOf(compared).flatMap((group) => [
    [paint("bold", oneLine(`${group.variant} against ${group.baseline}`))],
    group.comparisons.length > 0 ? indented(formatTable([heading(group), ...group.comparisons.map(row)])) : [],
    indented(group.notes.map(oneLine)),
  ]);
  return paragraphs([...sections, [paint("dim", LEGEND)]]);
}

function heading({ baseline, variant }: VariantComparison): string[] {
  const titles = ["", "scenarios", oneLine(baseline), oneLine(variant), "difference", "p", "verdict"];
  return titles.map((title) => paint("dim", title));
}

function row(comparison: Comparison): string[] {
  const { metric, scenarios, verdict } = comparison;
  const [difference, before, after, p] = comparisonFigures(comparison, (range) => paint("dim", range));
  return [
    metric,
    `${scenarios}`,
    before,
    after,
    difference,
    p,
    paint(COLOURS[verdict], verdict) + qualifier(comparison),
  ];
}
