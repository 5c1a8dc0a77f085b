/** The voice figures of each variant. */
import type { ChartConfiguration } from "chart.js";
import { VOICE_MEASURE_NAMES } from "../../../engine/scoring/measures.ts";
import { formatMetricValue, VOICE_MEASURE_LABELS } from "../../compare/figures.ts";
import { capitalise, formatDuration, formatPercent } from "../../text.ts";
import { chartFigure, chartLegend, variantColour } from "./chart.ts";
import { resolveCssColour } from "./colours.ts";
import { type DomChild, el } from "./dom.ts";
import { hasVariants, pageData, timeSourceLabelOf } from "./report-data.ts";
import { runsLink } from "./run-query.ts";
import { dataSourceTag, tableCard, tableRow, titledSection } from "./widgets.ts";

export function voiceSection(): DomChild {
  const rows = pageData.variants.flatMap(({ name, summary: { voice } }) => {
    if (!voice) return [];
    const cells = VOICE_MEASURE_NAMES.map((of) =>
      voice[of] === null ? "–" : runsLink({ variant: name, by: of }, formatMetricValue(of, voice[of])),
    );
    return tableRow(hasVariants ? name : "all", ...cells);
  });
  if (rows.length === 0) return undefined;
  const titles = [hasVariants ? "Variant" : "Runs", ...VOICE_MEASURE_NAMES.map((of) => VOICE_MEASURE_LABELS[of])];
  return titledSection(
    "Voice",
    "Means over the scenarios that have a voice. Lower is better. Cut-ins and early ends are shares of the caller's spoken turns.",
    tableCard("figures", titles.map(capitalise), el("tbody", {}, rows)),
    latencyAgainstCutInsFigure(),
  );
}

/** A point for each variant, if several have a voice and any cuts in. */
function latencyAgainstCutInsFigure(): DomChild {
  const datasets = pageData.variants.flatMap(({ name, summary }) => {
    const { firstWord: x = null, cutIns: y = null } = summary.voice ?? {};
    if (x === null || y === null) return [];
    const backgroundColor = resolveCssColour(variantColour(name));
    return {
      label: name,
      data: [{ x, y }],
      backgroundColor,
      pointRadius: 6,
      pointHoverRadius: 8,
      clip: 10,
    };
  });
  if (datasets.length < 2 || !pageData.summary.voice?.cutIns) return undefined;
  const chart: ChartConfiguration<"scatter"> = {
    type: "scatter",
    data: { datasets },
    options: {
      layout: { padding: 8 },
      plugins: {
        tooltip: {
          callbacks: {
            label: ({ dataset, parsed: { x, y } }) =>
              `${formatDuration(x ?? 0)}, ${formatPercent(y ?? 0)}: ${dataset.label}`,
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
  const source = dataSourceTag(timeSourceLabelOf(datasets.map(({ label }) => label)));
  const legend = chartLegend(datasets.map(({ label, backgroundColor }) => ({ label, colour: backgroundColor })));
  return el("div", "charts wide", chartFigure(title, source, chart as ChartConfiguration, legend));
}
