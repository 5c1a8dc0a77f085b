import type { Spend } from "../../../engine/trace/spend.ts";
import { estimatedOrReportedLabel } from "../../headlines.ts";
import { formatCount, formatDollars } from "../../text.ts";
import type { AgentSpend } from "../data.ts";
import { agentColour } from "./colours.ts";
import { type DomChild, el } from "./dom.ts";
import { hasVariants, pageData } from "./report-data.ts";
import { type RunQuery, runsLink } from "./run-query.ts";
import { dataSourceTag, paginateWithShowMore, tableCard, tableRow, titledSection } from "./widgets.ts";

const AGENTS_PER_PAGE = 10;
const COLUMN_TITLES = ["Agent", "Cost", "Calls", "Tokens in", "Cached", "Tokens out", "Peak context", "Tokens are"];

export function spendSection(): DomChild {
  if (pageData.spend.length === 0) return undefined;
  const mostUsd = Math.max(...pageData.spend.flatMap(totalAndVariantSpendsOf).map(({ costUsd }) => costUsd ?? 0));
  const body = el("tbody");
  const more = paginateWithShowMore("spend", body, pageData.spend, AGENTS_PER_PAGE, (row) => agentRows(row, mostUsd));
  const about =
    "Over all runs, costliest first. A provider reported the tokens, or the bench estimated them. A dash is unknown, never zero.";
  return titledSection("Tokens and cost", about, tableCard("figures spend", COLUMN_TITLES, body), more);
}

const totalAndVariantSpendsOf = ({ total, variants }: AgentSpend): Spend[] => [
  total,
  ...variants.map(({ spend }) => spend),
];

/** Its total, then its part in each variant. */
function agentRows({ agent, bench, total, variants }: AgentSpend, mostUsd: number): DomChild {
  const colour = bench ? "var(--muted)" : agentColour(agent);
  const row = (title: DomChild, spend: Spend, variant?: string): HTMLElement => {
    const { costUsd, calls, inputTokens, cachedTokens, outputTokens, peakTokens } = spend;
    const known = (value: number | null, by: string, format = formatCount): DomChild => {
      const query: RunQuery = bench ? { bench: agent, variant } : { agent, variant, by };
      return value === null ? el("span", "muted", "–") : runsLink(query, format(value));
    };
    return tableRow(
      title,
      [
        known(costUsd, "cost", formatDollars),
        !!costUsd && el("span", { class: "meter", "--colour": colour, "--share": costUsd / mostUsd }),
      ],
      known(calls, "calls"),
      ...[inputTokens, cachedTokens, outputTokens, peakTokens].map((tokens) => known(tokens, "tokens")),
      inputTokens !== null && dataSourceTag(estimatedOrReportedLabel(spend)),
    );
  };
  const [only] = hasVariants && variants.length === 1 ? variants : [];
  const tags = [bench && el("span", "tag", "the bench's"), only && el("span", "tag", only.variant)];
  return [
    row([el("span", { class: "agent", "--colour": colour }, agent), tags], total),
    variants.length > 1 && variants.map(({ variant, spend }) => row(el("span", "part muted", variant), spend, variant)),
  ];
}
