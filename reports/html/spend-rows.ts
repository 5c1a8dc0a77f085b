import { addSpend } from "../../engine/trace/spend.ts";
import type { VariantOverview } from "../overview.ts";
import type { AgentSpend } from "./data.ts";

/** The agents before the bench, each with the costliest first, or by tokens where there are no prices. */
export function agentSpendRowsOf(variants: readonly VariantOverview[]): AgentSpend[] {
  const rows = new Map<string, AgentSpend>();
  for (const { name: variant, spend: own } of variants) {
    for (const { agent, bench, spend } of own) {
      const key = `${bench}\0${agent}`;
      const row = rows.get(key);
      rows.set(key, {
        agent,
        bench,
        total: row ? addSpend(row.total, spend) : spend,
        variants: [...(row?.variants ?? []), { variant, spend }],
      });
    }
  }
  const sumOf = ({ variants }: AgentSpend, figure: "costUsd" | "inputTokens"): number =>
    variants.reduce((sum, { spend }) => sum + (spend[figure] ?? 0), 0);
  return [...rows.values()].sort(
    (a, b) =>
      Number(a.bench) - Number(b.bench) ||
      sumOf(b, "costUsd") - sumOf(a, "costUsd") ||
      sumOf(b, "inputTokens") - sumOf(a, "inputTokens") ||
      a.agent.localeCompare(b.agent),
  );
}
