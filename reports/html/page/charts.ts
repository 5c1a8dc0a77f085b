/** Reliability and latency. Measured times are drawn solid, and modelled ones pale. */
import {
  BarController,
  BarElement,
  CategoryScale,
  Chart,
  type ChartConfiguration,
  Legend,
  LinearScale,
  LineController,
  LineElement,
  PointElement,
  ScatterController,
  Tooltip,
} from "chart.js";
import type { LatencyParts } from "../../../engine/trace/turns.ts";
import { measuredOrModelledLabel } from "../../headlines.ts";
import { formatCount, formatDuration, formatPercent, toSingleLine, truncateText } from "../../text.ts";
import type { PageLatencyHistogram } from "../data.ts";
import { paletteColour, resolveCssColour } from "./colours.ts";
import { type DomChild, el } from "./dom.ts";
import { dataSourceTag, titledSection } from "./parts.ts";
import { hasVariants, pageData } from "./report-data.ts";

Chart.register(
  BarController,
  BarElement,
  CategoryScale,
  Legend,
  LinearScale,
  LineController,
  LineElement,
  PointElement,
  ScatterController,
  Tooltip,
);
Chart.defaults.animation = false;
Chart.defaults.maintainAspectRatio = false;
Chart.defaults.locale = "en-US";
Chart.defaults.plugins.legend.position = "bottom";
Object.assign(Chart.defaults.plugins.legend.labels, { boxWidth: 10, boxHeight: 10 });

const LATENCY_PART_LABELS: Record<keyof LatencyParts, string> = {
  modelMs: "model",
  toolMs: "tools",
  detectionMs: "turn detection",
  synthesisMs: "speech synthesis",
  otherMs: "other",
};
const MAX_LABEL_CHARS = 28;

export function discardCharts(): void {
  for (const chart of Object.values(Chart.instances)) chart.destroy();
}

export function chartsSection(): DomChild {
  Chart.defaults.color = resolveCssColour("var(--muted)");
  Chart.defaults.borderColor = resolveCssColour("var(--line)");
  Chart.defaults.font.family = getComputedStyle(document.body).fontFamily;
  const hasTrials = pageData.variants.some(({ summary }) => summary.passK.length > 1);
  const hasTimes = Boolean(pageData.summary.latency.maxMs);
  if (!hasTrials && !hasTimes) return undefined;
  return titledSection(
    hasTimes ? (hasTrials ? "Reliability and latency" : "Latency") : "Reliability",
    hasTimes && "Latency runs from the caller's last word to the first word in reply.",
    el(
      "div",
      "charts",
      hasTrials && chartFigure("pass^k: the chance that k trials all pass", undefined, passKChart()),
      hasTimes && chartFigure("Turns by latency", dataSourceTag(pageData.timeSource), latencyChart()),
      hasTimes &&
        chartFigure("Where a mean turn's time went", dataSourceTag(pageData.timeSource), latencyBreakdownChart()),
    ),
  );
}

/** A point for each variant, if several have a voice. */
export function latencyAgainstCutInsFigure(): DomChild {
  const datasets = pageData.variants.flatMap(({ name, summary }) => {
    const { firstWord: x = null, cutIns: y = null } = summary.voice ?? {};
    if (x === null || y === null) return [];
    const backgroundColor = resolveCssColour(variantColour(name));
    return {
      label: clipChartLabel(name),
      data: [{ x, y }],
      backgroundColor,
      pointRadius: 6,
      pointHoverRadius: 8,
      clip: 10,
    };
  });
  if (datasets.length < 2) return undefined;
  const chart: ChartConfiguration<"scatter"> = {
    type: "scatter",
    data: { datasets },
    options: {
      layout: { padding: 8 },
      plugins: {
        tooltip: {
          callbacks: {
            label: ({ dataset, parsed: { x, y } }) =>
              `${dataset.label}: ${formatDuration(x ?? 0)}, ${formatPercent(y ?? 0)}`,
          },
        },
      },
      scales: {
        x: {
          grace: "10%",
          title: { display: true, text: "time to the first word" },
          ticks: { maxRotation: 0, maxTicksLimit: 8, callback: (ms) => formatDuration(Number(ms)) },
        },
        y: {
          min: 0,
          suggestedMax: 0.1,
          title: { display: true, text: "turns cut in on" },
          ticks: { maxTicksLimit: 5, callback: (share) => formatPercent(Number(share)) },
        },
      },
    },
  };
  const title = "Latency against cutting in: the lower left is best";
  return el("div", "charts wide", chartFigure(title, dataSourceTag(pageData.timeSource), chart as ChartConfiguration));
}

function chartFigure(title: string, tag: DomChild, configuration: ChartConfiguration): HTMLElement {
  const canvas = el("canvas", { role: "img", "aria-label": title });
  // A chart takes its size from the page, which it has joined by then.
  queueMicrotask(() => new Chart(canvas, configuration));
  return el("figure", "card", el("figcaption", {}, title, tag), el("div", {}, canvas));
}

const clipChartLabel = (name: string): string => truncateText(toSingleLine(name), MAX_LABEL_CHARS);
const variantColour = (variant: string): string =>
  paletteColour(pageData.variants.findIndex(({ name }) => name === variant));
const paleIfModelled = (colour: string, { measured }: PageLatencyHistogram): string =>
  resolveCssColour(colour).replace(/^rgb\((.*)\)$/, `rgba($1, ${measured ? 1 : 0.6})`);

function latencySeriesLabel(timing: PageLatencyHistogram): string {
  const isMixed = pageData.timings.some(({ measured }) => measured !== timing.measured);
  const words = [
    hasVariants && clipChartLabel(timing.variant),
    (isMixed || !hasVariants) && measuredOrModelledLabel([timing]),
  ];
  return words.filter(Boolean).join(", ");
}

function passKChart(): ChartConfiguration {
  const longest = Math.max(...pageData.variants.map(({ summary }) => summary.passK.length));
  const datasets = pageData.variants.map(({ name, summary }) => {
    const colour = resolveCssColour(variantColour(name));
    const rates = summary.passK.map(({ rate }) => rate);
    return {
      label: clipChartLabel(name),
      data: rates,
      borderColor: colour,
      backgroundColor: colour,
      borderWidth: 2,
      clip: 8,
    };
  });
  return {
    type: "line",
    data: { labels: Array.from({ length: longest }, (_, index) => `k = ${index + 1}`), datasets },
    options: {
      plugins: { legend: { display: hasVariants } },
      scales: {
        x: { grid: { display: false } },
        y: { min: 0, max: 1, ticks: { stepSize: 0.25, callback: (rate) => formatPercent(Number(rate)) } },
      },
    },
  };
}

function latencyChart(): ChartConfiguration {
  const { timings, binMs } = pageData;
  const all = timings[0]?.bins.length ?? 0;
  const used = 1 + Math.max(...timings.map(({ bins }) => bins.findLastIndex((turns) => turns > 0)));
  const labels = Array.from({ length: Math.min(all, used + 1) }, (_, bin) => formatDuration(bin * binMs));
  const range = (bin: number): string =>
    bin === all - 1 ? `${labels[bin]} or more` : `${labels[bin]} to ${formatDuration((bin + 1) * binMs)}`;
  const datasets = timings.map((timing) => ({
    label: latencySeriesLabel(timing),
    data: timing.bins.slice(0, labels.length).map((turns) => turns / timing.turns),
    backgroundColor: paleIfModelled(variantColour(timing.variant), timing),
    categoryPercentage: 0.9,
    barPercentage: 1,
  }));
  return {
    type: "bar",
    data: { labels, datasets },
    options: {
      plugins: {
        legend: { display: timings.length > 1 },
        tooltip: {
          callbacks: {
            title: ([item]) => range(item?.dataIndex ?? 0),
            label: ({ datasetIndex, dataIndex }) => `${formatCount(timings[datasetIndex]?.bins[dataIndex] ?? 0)} turns`,
          },
        },
      },
      scales: {
        x: { grid: { display: false }, ticks: { maxRotation: 0, maxTicksLimit: 5 } },
        y: { ticks: { maxTicksLimit: 5, callback: (share) => formatPercent(Number(share)) } },
      },
    },
  };
}

function latencyBreakdownChart(): ChartConfiguration {
  const { timings } = pageData;
  const datasets = (Object.keys(LATENCY_PART_LABELS) as (keyof LatencyParts)[])
    .map((part, index) => ({
      label: LATENCY_PART_LABELS[part],
      data: timings.map(({ meanParts }) => Math.round(meanParts[part])),
      backgroundColor: timings.map((timing) => paleIfModelled(paletteColour(index + 2), timing)),
      maxBarThickness: 36,
    }))
    .filter((dataset) => dataset.data.some((ms) => ms > 0));
  return {
    type: "bar",
    data: { labels: timings.map(latencySeriesLabel), datasets },
    options: {
      indexAxis: "y",
      scales: {
        x: { stacked: true, ticks: { maxRotation: 0, maxTicksLimit: 4, callback: (ms) => formatDuration(Number(ms)) } },
        y: { stacked: true, grid: { display: false } },
      },
    },
  };
}
