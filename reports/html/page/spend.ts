import { estimatedOrReportedLabel } from "../../headlines.ts";
import { formatCount, formatDollars } from "../../text.ts";
import { agentColour } from "./colours.ts";
import { type DomChild, el } from "./dom.ts";
import { dataSourceTag, paginateWithShowMore, tableCard, tableRow, titledSection } from "./parts.ts";
import { hasVariants, pageData } from "./report-data.ts";

const AT_A_TIME = 20;
const COLUMN_TITLES = ["Agent", "Calls", "Tokens in", "Cached", "Tokens out", "Peak context", "Cost", ""];

export function spendSection(): DomChild {
  if (pageData.spend.length === 0) return undefined;
  const known = (value: number | null, format = formatCount): DomChild =>
    value === null ? el("span", "muted", "–") : format(value);
  const mostUsd = Math.max(...pageData.spend.map(({ spend }) => spend.costUsd ?? 0));
  const rows = pageData.spend.toSorted((a, b) => Number(a.bench) - Number(b.bench) || a.agent.localeCompare(b.agent));
  const body = el("tbody");
  const more = paginateWithShowMore("spend", body, rows, AT_A_TIME, ({ variant, agent, bench, spend }) => {
    const colour = bench ? "var(--muted)" : agentColour(agent);
    return tableRow(
      [
        el("span", { class: "agent", "--colour": colour }, agent),
        bench && el("span", "tag", "the bench's"),
        hasVariants && el("span", "tag", variant),
      ],
      ...[spend.calls, spend.inputTokens, spend.cachedTokens, spend.outputTokens, spend.peakTokens].map((value) =>
        known(value),
      ),
      known(spend.costUsd, formatDollars),
      [
        !!spend.costUsd && el("span", { class: "meter", "--colour": colour, "--share": spend.costUsd / mostUsd }),
        spend.inputTokens !== null && dataSourceTag(estimatedOrReportedLabel(spend)),
      ],
    );
  });
  const about =
    "Over all runs. A provider reported the tokens, or the bench estimated them. A dash is unknown, never zero.";
  return titledSection("Tokens and cost", about, tableCard("figures", COLUMN_TITLES, body), more);
}
