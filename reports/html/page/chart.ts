/** What every chart has. A canvas needs a pointer and clips names, so its legend and its numbers are in the page. */
import {
  BarController,
  BarElement,
  CategoryScale,
  Chart,
  type ChartConfiguration,
  LinearScale,
  LineController,
  LineElement,
  PointElement,
  ScatterController,
  Tooltip,
} from "chart.js";
import { paletteColour, resolveCssColour } from "./colours.ts";
import { type DomChild, el } from "./dom.ts";
import { pageData } from "./report-data.ts";
import { collapsible, tableCard } from "./widgets.ts";

Chart.register(
  BarController,
  BarElement,
  CategoryScale,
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

export function discardCharts(): void {
  for (const chart of Object.values(Chart.instances)) chart.destroy();
}

export function chartFigure(
  title: string,
  tag: DomChild,
  configuration: ChartConfiguration,
  ...below: DomChild[]
): HTMLElement {
  Chart.defaults.color = resolveCssColour("var(--muted)");
  Chart.defaults.borderColor = resolveCssColour("var(--line)");
  Chart.defaults.font.family = getComputedStyle(document.body).fontFamily;
  const canvas = el("canvas", { role: "img", "aria-label": title });
  // A chart takes its size from the page, which it has joined by then.
  queueMicrotask(() => new Chart(canvas, configuration));
  return el("figure", "card", el("figcaption", {}, title, tag), el("div", "drawing", canvas), below);
}

export const chartLegend = (series: readonly { label: string; colour: string }[]): DomChild =>
  series.length > 1 &&
  el(
    "ul",
    "series",
    series.map(({ label, colour }) => el("li", { class: "agent", "--colour": colour }, label)),
  );

export const collapsibleChartTable = (titles: DomChild[], rows: () => DomChild): HTMLElement =>
  collapsible("numbers", "The numbers", () => tableCard("figures", titles, el("tbody", {}, rows())));

export const variantColour = (variant: string): string =>
  paletteColour(pageData.variants.findIndex(({ name }) => name === variant));
