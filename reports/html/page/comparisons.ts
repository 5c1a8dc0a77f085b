import { verdictDetailSuffix } from "../../compare/figures.ts";
import type { MetricComparison } from "../../compare/metric-comparison.ts";
import {
  comparisonColumnTitles,
  comparisonNumberCells,
  metricRowTitle,
  type VariantComparison,
} from "../../compare/variant-comparison.ts";
import { type DomChild, el } from "./dom.ts";
import { pageData, timeSourceLabelOf } from "./report-data.ts";
import { runsLink } from "./run-query.ts";
import { caveatList, dataSourceTag, tableCard, tableRow, titledSection, verdictBadge } from "./widgets.ts";

export function comparisonsSection(): DomChild {
  if (pageData.groups.length === 0) return undefined;
  const about =
    "Paired by scenario, with 95% intervals. Figures are means over the scenarios: times for a turn, the rest for a conversation.";
  return titledSection("Variants", about, pageData.groups.map(comparisonTable));
}

function comparisonTable(group: VariantComparison): DomChild {
  const rows = group.comparisons.map((comparison) => {
    const [difference, before, after, ...rest] = comparisonNumberCells(comparison);
    const by = comparison.metric === "pass" ? undefined : comparison.metric;
    const verdict = [
      verdictBadge(comparison.verdict),
      el("span", "muted", verdictDetailSuffix(comparison).replace(/^,? /, "")),
    ];
    return tableRow(
      [
        metricRowTitle(comparison, group),
        by === "latency" && dataSourceTag(timeSourceLabelOf([group.baseline, group.variant])),
      ],
      verdict,
      [difference, confidenceIntervalBar(comparison)],
      runsLink({ variant: group.baseline, by }, before),
      runsLink({ variant: group.variant, by }, after),
      ...rest,
    );
  });
  return [
    el("h3", "group", `${group.variant} against ${group.baseline}`),
    rows.length > 0 && tableCard("figures comparisons", comparisonColumnTitles(group), el("tbody", {}, rows)),
    caveatList(group.notes),
  ];
}

/** The difference and its interval, about a line at zero. An interval that the data cannot bound fills the width. */
function confidenceIntervalBar({ difference, interval, margin, verdict }: MetricComparison): HTMLElement {
  const reach = 1.15 * Math.max(Math.abs(difference), margin, ...(interval ?? []).map(Math.abs)) || 1;
  const at = (value: number): number => 0.5 + value / reach / 2;
  const [low, high] = interval ?? [-reach, reach];
  return el(
    "span",
    { class: `interval-bar ${verdict}`, "--from": at(low), "--to": at(high), "--at": at(difference) },
    el("i"),
  );
}
