/** Reliability and latency. Measured times are drawn solid, and modelled ones pale. */
import type { ChartConfiguration } from "chart.js";
import type { LatencyParts } from "../../../engine/trace/turns.ts";
import { measuredOrModelledLabel } from "../../headlines.ts";
import { countWithNoun, formatDuration, formatPercent } from "../../text.ts";
import type { PageLatencyHistogram } from "../data.ts";
import { chartFigure, chartLegend, collapsibleChartTable, variantColour } from "./chart.ts";
import { paletteColour, resolveCssColour } from "./colours.ts";
import { type DomChild, el } from "./dom.ts";
import { hasVariants, pageData } from "./report-data.ts";
import { type RunQuery, runsLink } from "./run-query.ts";
import { dataSourceTag, tableRow, titledSection } from "./widgets.ts";

const LATENCY_PART_LABELS: Record<keyof LatencyParts, string> = {
  modelMs: "model",
  toolMs: "tools",
  detectionMs: "turn detection",
  synthesisMs: "speech synthesis",
  otherMs: "other",
};

export function chartsSection(): DomChild {
  const hasTrials = pageData.variants.some(({ summary }) => summary.passK.length > 1);
  const hasTimes = Boolean(pageData.summary.latency.maxMs);
  if (!hasTrials && !hasTimes) return undefined;
  return titledSection(
    hasTimes ? (hasTrials ? "Reliability and latency" : "Latency") : "Reliability",
    hasTimes && "Latency runs from the caller's last word to the first word in reply.",
    el("div", "charts", hasTrials && passKFigure(), hasTimes && [latencyFigure(), latencyBreakdownFigure()]),
  );
}

const paleIfModelled = (colour: string, { measured }: PageLatencyHistogram): string =>
  resolveCssColour(measured ? colour : `color-mix(in srgb, ${colour} 60%, transparent)`);

function latencySeriesLabel(timing: PageLatencyHistogram): string {
  const isMixed = pageData.timings.some(({ measured }) => measured !== timing.measured);
  const words = [hasVariants && timing.variant, (isMixed || !hasVariants) && measuredOrModelledLabel([timing])];
  return words.filter(Boolean).join(", ");
}

const runQueryOfHistogram = (timing: PageLatencyHistogram): RunQuery => ({
  variant: timing.variant,
  times: measuredOrModelledLabel([timing]),
});

function passKFigure(): HTMLElement {
  const longest = Math.max(...pageData.variants.map(({ summary }) => summary.passK.length));
  const labels = Array.from({ length: longest }, (_, index) => `k = ${index + 1}`);
  const series = pageData.variants.map(({ name, summary }) => ({
    label: hasVariants ? name : "all runs",
    variant: name,
    colour: resolveCssColour(variantColour(name)),
    rates: summary.passK.map(({ rate }) => rate),
  }));
  const datasets = series.map(({ label, colour, rates }) => ({
    label,
    data: rates,
    borderColor: colour,
    backgroundColor: colour,
    borderWidth: 2,
    clip: 8,
  }));
  const chart: ChartConfiguration = {
    type: "line",
    data: { labels, datasets },
    options: {
      plugins: {
        tooltip: { callbacks: { label: ({ dataset, raw }) => `${formatPercent(Number(raw))}: ${dataset.label}` } },
      },
      scales: {
        x: { grid: { display: false } },
        y: { min: 0, max: 1, ticks: { stepSize: 0.25, callback: (rate) => formatPercent(Number(rate)) } },
      },
    },
  };
  const rows = (): DomChild =>
    series.map(({ label, variant, rates }) => tableRow(runsLink({ variant }, label), ...rates.map(formatPercent)));
  const title = "pass^k: the chance that k trials all pass";
  return chartFigure(title, undefined, chart, chartLegend(series), collapsibleChartTable(["Runs", ...labels], rows));
}

function latencyFigure(): HTMLElement {
  const { timings, binMs } = pageData;
  const all = timings[0]?.bins.length ?? 0;
  const used = 1 + Math.max(...timings.map(({ bins }) => bins.findLastIndex((turns) => turns > 0)));
  const bins = Array.from({ length: Math.min(all, used + 1) }, (_, bin) => {
    const [minMs, maxMs] = [bin * binMs, bin === all - 1 ? undefined : (bin + 1) * binMs];
    return {
      range: `${formatDuration(minMs)} ${maxMs === undefined ? "or more" : `to ${formatDuration(maxMs)}`}`,
      query: { minMs: String(minMs), maxMs: maxMs?.toString() },
      turns: timings.map((timing) => timing.bins[bin] ?? 0),
    };
  });
  const series = timings.map((timing) => ({
    label: latencySeriesLabel(timing),
    colour: paleIfModelled(variantColour(timing.variant), timing),
  }));
  const datasets = timings.map(({ turns: total }, index) => ({
    label: series[index]?.label,
    data: bins.map(({ turns }, bin) => ({ x: (bin + 0.5) * binMs, y: (turns[index] ?? 0) / total })),
    backgroundColor: series[index]?.colour,
    categoryPercentage: 0.9,
    barPercentage: 1,
  }));
  const chart: ChartConfiguration = {
    type: "bar",
    data: { datasets },
    options: {
      plugins: {
        tooltip: {
          callbacks: {
            title: ([item]) => bins[item?.dataIndex ?? 0]?.range,
            label: ({ dataset, datasetIndex, dataIndex }) =>
              `${countWithNoun(bins[dataIndex]?.turns[datasetIndex] ?? 0, "turn")}: ${dataset.label}`,
          },
        },
      },
      scales: {
        x: {
          type: "linear",
          offset: false,
          min: 0,
          suggestedMax: bins.length * binMs,
          grid: { display: false },
          ticks: { maxRotation: 0, maxTicksLimit: 6, callback: (ms) => formatDuration(Number(ms)) },
        },
        y: { ticks: { maxTicksLimit: 5, callback: (share) => formatPercent(Number(share)) } },
      },
    },
  };
  const rows = (): DomChild =>
    bins
      .filter(({ turns }) => turns.some(Boolean))
      .map(({ range, query, turns }) =>
        tableRow(
          range,
          ...timings.map((timing, index) =>
            runsLink({ ...runQueryOfHistogram(timing), ...query }, countWithNoun(turns[index] ?? 0, "turn")),
          ),
        ),
      );
  const numbers = collapsibleChartTable(["Latency", ...series.map(({ label }) => label)], rows);
  const note = used === all && el("p", "muted", `The last bars hold every turn of ${bins.at(-1)?.range}.`);
  return chartFigure("Turns by latency", dataSourceTag(pageData.timeSource), chart, chartLegend(series), note, numbers);
}

/** Plain elements, so that each bar has its whole name and its numbers beside it. */
function latencyBreakdownFigure(): HTMLElement {
  const totalMs = ({ meanParts }: PageLatencyHistogram): number => Object.values(meanParts).reduce((a, b) => a + b);
  const longestMs = Math.max(...pageData.timings.map(totalMs));
  const bars = pageData.timings.map((timing) => {
    const parts = (Object.keys(LATENCY_PART_LABELS) as (keyof LatencyParts)[])
      .map((part, index) => ({
        part,
        ms: timing.meanParts[part],
        colour: paleIfModelled(paletteColour(index + 2), timing),
      }))
      .filter(({ ms }) => Math.round(ms) > 0);
    const mean = `${formatDuration(totalMs(timing))} over ${countWithNoun(timing.turns, "turn")}`;
    return el(
      "div",
      "breakdown",
      el("p", {}, `${latencySeriesLabel(timing)}: `, runsLink({ ...runQueryOfHistogram(timing), minMs: "0" }, mean)),
      el(
        "p",
        "parts",
        parts.map(({ ms, colour }) => el("i", { "--colour": colour, "--share": ms / longestMs })),
      ),
      el(
        "ul",
        "series",
        parts.map(({ part, ms, colour }) =>
          el("li", { class: "agent", "--colour": colour }, `${LATENCY_PART_LABELS[part]} ${formatDuration(ms)}`),
        ),
      ),
    );
  });
  return el(
    "figure",
    "card",
    el("figcaption", {}, "Where a mean turn's time went", dataSourceTag(pageData.timeSource)),
    bars,
    (pageData.groups.length > 0 || pageData.trend) &&
      el("p", "muted", "Each turn counts once here. In the tables each scenario does, so their means can differ."),
  );
}
