import { tokenSourceOf } from "../../headlines.ts";
import { count, dollars } from "../../text.ts";
import { agentColour } from "./colours.ts";
import { type Child, el } from "./dom.ts";
import { paged, row, section, sourceTag, table } from "./parts.ts";
import { data, hasVariants } from "./report-data.ts";

const AT_A_TIME = 20;
const COLUMN_TITLES = ["Agent", "Calls", "Tokens in", "Cached", "Tokens out", "Peak context", "Cost", ""];

export function spendSection(): Child {
  if (data.spend.length === 0) return undefined;
  const known = (value: number | null, format = count): Child =>
    value === null ? el("span", "muted", "–") : format(value);
  const mostUsd = Math.max(...data.spend.map(({ spend }) => spend.costUsd ?? 0));
  const rows = data.spend.toSorted((a, b) => Number(a.bench) - Number(b.bench) || a.agent.localeCompare(b.agent));
  const body = el("tbody");
  const more = paged(body, rows, AT_A_TIME, ({ variant, agent, bench, spend }) => {
    const colour = bench ? "var(--muted)" : agentColour(agent);
    return row(
      [
        el("span", { class: "agent", "--colour": colour }, agent),
        bench && el("span", "tag", "the bench's"),
        hasVariants && el("span", "tag", variant),
      ],
      ...[spend.calls, spend.inputTokens, spend.cachedTokens, spend.outputTokens, spend.peakTokens].map((value) =>
        known(value),
      ),
      known(spend.costUsd, dollars),
      [
        !!spend.costUsd && el("span", { class: "meter", "--colour": colour, "--share": spend.costUsd / mostUsd }),
        spend.inputTokens !== null && sourceTag(tokenSourceOf(spend)),
      ],
    );
  });
  const about =
    "Over all runs. A provider reported the tokens, or the bench estimated them. A dash is unknown, never zero.";
  return section("Tokens and cost", about, table("figures", COLUMN_TITLES, body), more);
}
