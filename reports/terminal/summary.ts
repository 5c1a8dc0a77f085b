import { VOICE_MEASURE_NAMES } from "../../engine/scoring/measures.ts";
import type { Spend } from "../../engine/trace/spend.ts";
import { formatMetricValue, VOICE_MEASURE_LABELS } from "../compare/figures.ts";
import type { BatchSummary, VariantSummary, VerdictCounts, VoiceSummary } from "../statistics/tally.ts";
import { countWithNoun, formatCount, toSingleLine } from "../text.ts";
import { coverageRows } from "./coverage.ts";
import { formatScoreSummaries } from "./scores.ts";
import { formatTable } from "./table.ts";
import { colourText } from "./text.ts";

export function formatSummary(summary: BatchSummary): string {
  const { passK, latency, unvaried, variants } = summary;
  const rows: [string, string | false][] = [
    ["Runs", formatVerdictCounts(summary)],
    ["Trials", passK.length > 1 && passK.map(({ k, rate }) => `pass^${k} ${rate.toFixed(3)}`).join("  ")],
    [
      "",
      unvaried > 0 &&
        `The trials of ${countWithNoun(unvaried, "scenario")} did not vary: they had one digest, so they are one sample.`,
    ],
    [
      "Latency",
      latency.turns > 0 &&
        `p50 ${latency.p50Ms} ms  p95 ${latency.p95Ms} ms  max ${latency.maxMs} ms  ` +
          colourText(
            "dim",
            `over ${countWithNoun(latency.turns, "turn")}, ${latency.measured ? "including measured model times" : "modelled"}`,
          ),
    ],
    ...formatVoice(summary),
    ...formatScoreSummaries(summary).map((line, index): [string, string] => [index === 0 ? "Scores" : "", line]),
    ["Calls", formatToolErrors(summary.toolErrors)],
    ["Agents", formatSpend(summary.spend)],
    ["Bench", formatSpend(summary.benchSpend)],
    ...coverageRows(summary.coverage),
    ...(variants.length > 1 ? formatVariants(variants) : []),
  ];
  return rows.flatMap(([label, text]) => (text ? [`${label.padEnd(9)}${text}`] : [])).join("\n");
}

function formatVerdictCounts({ runs, pass, fail, error }: VerdictCounts & { runs: number }): string {
  return [
    colourText(pass > 0 ? "green" : "dim", `${formatCount(pass)} of ${formatCount(runs)} passed`),
    colourText(fail > 0 ? "red" : "dim", `${formatCount(fail)} failed`),
    colourText(error > 0 ? "yellow" : "dim", countWithNoun(error, "error")),
  ].join(", ");
}

function formatToolErrors({ refusals, badCalls }: BatchSummary["toolErrors"]): string {
  return [
    refusals > 0 && `${countWithNoun(refusals, "refusal")} by tools`,
    badCalls > 0 && `${countWithNoun(badCalls, "bad call")} by models`,
  ]
    .filter(Boolean)
    .join(", ");
}

/** One line, or one for each variant that has a voice. */
function formatVoice({ voice, variants }: BatchSummary): [string, string][] {
  if (!voice) return [];
  const names = VOICE_MEASURE_NAMES.filter((of) =>
    of.startsWith("discarded") ? voice.discardedCalls : voice[of] !== null,
  );
  const cells = (figures: VoiceSummary): string[] =>
    names.map((of) => `${VOICE_MEASURE_LABELS[of]} ${figures[of] === null ? "-" : formatMetricValue(of, figures[of])}`);
  const rows = variants.flatMap((each) => (each.voice ? [[toSingleLine(each.variant), ...cells(each.voice)]] : []));
  const lines = formatTable(variants.length > 1 && rows.length > 0 ? rows : [cells(voice)]);
  return lines.map((line, index) => [index === 0 ? "Voice" : "", line]);
}

function formatVariants(variants: readonly VariantSummary[]): [string, string][] {
  const rows = variants.map(({ variant, latency, calls, tokens, cost, ...counts }) => [
    toSingleLine(variant),
    formatVerdictCounts(counts),
    latency === null ? "" : `${formatMetricValue("latency", latency)} a turn`,
    calls === null ? "" : `${formatMetricValue("calls", calls)} model calls`,
    tokens === null ? "" : `${formatMetricValue("tokens", tokens)} tokens`,
    cost === null ? "" : formatMetricValue("cost", cost),
  ]);
  const lines = [
    ...formatTable(rows),
    colourText("dim", "Means for a conversation. `offbook compare` tests the differences."),
  ];
  return lines.map((line, index) => [index === 0 ? "Variants" : "", line]);
}

function formatSpend({ calls, inputTokens, cachedTokens, outputTokens, costUsd, estimated }: Spend): string | false {
  if (calls === 0 || inputTokens === null || cachedTokens === null || outputTokens === null) return false;
  const tokens = `${formatCount(inputTokens)} tokens in (${formatCount(cachedTokens)} cached), ${formatCount(outputTokens)} out`;
  const cost = costUsd === null ? "cost unknown" : `$${costUsd.toFixed(4)}`;
  return `${countWithNoun(calls, "model call")}, ${tokens}, ${cost}  ${colourText("dim", estimated ? "estimated" : "reported")}`;
}
