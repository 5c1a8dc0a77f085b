import type { Spend } from "../../engine/trace/spend.ts";
import { formatFigure } from "../compare/figures.ts";
import type { Counts, Summary, VariantSummary } from "../statistics/tally.ts";
import { count, oneLine, plural } from "../text.ts";
import { coverageRows } from "./coverage.ts";
import { formatTable } from "./table.ts";
import { paint } from "./text.ts";

export function formatSummary(summary: Summary): string {
  const { passK, latency, unvaried, variants } = summary;
  const rows: [string, string | false][] = [
    ["Runs", formatCounts(summary)],
    ["Trials", passK.length > 1 && passK.map(({ k, rate }) => `pass^${k} ${rate.toFixed(3)}`).join("  ")],
    [
      "",
      unvaried > 0 &&
        `The trials of ${plural(unvaried, "scenario")} did not vary: they had one digest, so they are one sample.`,
    ],
    [
      "Latency",
      latency.turns > 0 &&
        `p50 ${latency.p50Ms} ms  p95 ${latency.p95Ms} ms  max ${latency.maxMs} ms  ` +
          paint(
            "dim",
            `over ${plural(latency.turns, "turn")}, ${latency.measured ? "with measured model times" : "modelled"}`,
          ),
    ],
    ["Calls", formatToolErrors(summary.toolErrors)],
    ["Agents", formatSpend(summary.spend)],
    ["Bench", formatSpend(summary.benchSpend)],
    ...coverageRows(summary.coverage),
    ...(variants.length > 1 ? formatVariants(variants) : []),
  ];
  return rows.flatMap(([label, text]) => (text ? [`${label.padEnd(9)}${text}`] : [])).join("\n");
}

function formatCounts({ runs, pass, fail, error }: Counts & { runs: number }): string {
  return [
    paint(pass > 0 ? "green" : "dim", `${count(pass)} of ${count(runs)} passed`),
    paint(fail > 0 ? "red" : "dim", `${count(fail)} failed`),
    paint(error > 0 ? "yellow" : "dim", plural(error, "error")),
  ].join(", ");
}

function formatToolErrors({ refusals, badCalls }: Summary["toolErrors"]): string {
  return [
    refusals > 0 && `${plural(refusals, "refusal")} by tools`,
    badCalls > 0 && `${plural(badCalls, "bad call")} by models`,
  ]
    .filter(Boolean)
    .join(", ");
}

function formatVariants(variants: readonly VariantSummary[]): [string, string][] {
  const rows = variants.map(({ variant, latency, calls, tokens, cost, ...counts }) => [
    oneLine(variant),
    formatCounts(counts),
    latency === null ? "" : `${formatFigure("latency", latency)} a turn`,
    calls === null ? "" : `${formatFigure("calls", calls)} model calls`,
    tokens === null ? "" : `${formatFigure("tokens", tokens)} tokens`,
    cost === null ? "" : formatFigure("cost", cost),
  ]);
  const lines = [
    ...formatTable(rows),
    paint("dim", "Means for a conversation. `offbook compare` tests the differences."),
  ];
  return lines.map((line, index) => [index === 0 ? "Variants" : "", line]);
}

function formatSpend({ calls, inputTokens, cachedTokens, outputTokens, costUsd, estimated }: Spend): string | false {
  if (calls === 0 || inputTokens === null || cachedTokens === null || outputTokens === null) return false;
  const tokens = `${count(inputTokens)} tokens in (${count(cachedTokens)} cached), ${count(outputTokens)} out`;
  const cost = costUsd === null ? "cost unknown" : `$${costUsd.toFixed(4)}`;
  return `${plural(calls, "model call")}, ${tokens}, ${cost}  ${paint("dim", estimated ? "estimated" : "reported")}`;
}
