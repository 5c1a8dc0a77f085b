import type { Comparison } from "../../compare/compare.ts";
import { qualifier } from "../../compare/figures.ts";
import { comparisonFigures, comparisonTitles, type VariantComparison } from "../../compare/variant-comparison.ts";
import { type Child, el } from "./dom.ts";
import { badge, row, section, table } from "./parts.ts";
import { data } from "./report-data.ts";

export function comparisonsSection(): Child {
  if (data.groups.length === 0) return undefined;
  const about = `Paired by scenario, with 95% intervals. Latency (${data.timeSource}) is for a turn, the rest for a conversation.`;
  return section("Variants", about, data.groups.map(comparisonTable));
}

function comparisonTable(group: VariantComparison): Child {
  const rows = group.comparisons.map((comparison) => {
    const [difference, ...figures] = comparisonFigures(comparison);
    const verdict = [badge(comparison.verdict), el("span", "muted", qualifier(comparison).replace(/^,? /, ""))];
    return row(comparison.metric, verdict, [difference, intervalBar(comparison)], ...figures);
  });
  return [
    el("h3", "group", `${group.variant} against ${group.baseline}`),
    rows.length > 0 && table("figures comparisons", comparisonTitles(group), el("tbody", {}, rows)),
    el(
      "ul",
      "caveats",
      group.notes.map((note) => el("li", {}, note)),
    ),
  ];
}

/** The difference and its interval, about a line at zero. An interval that the data cannot bound fills the width. */
function intervalBar({ difference, interval, margin, verdict }: Comparison): HTMLElement {
  const reach = 1.15 * Math.max(Math.abs(difference), margin, ...(interval ?? []).map(Math.abs)) || 1;
  const at = (value: number): number => 0.5 + value / reach / 2;
  const [low, high] = interval ?? [-reach, reach];
  return el(
    "span",
    { class: `interval-bar ${verdict}`, "--from": at(low), "--to": at(high), "--at": at(difference) },
    el("i"),
  );
}
