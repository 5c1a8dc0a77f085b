/** The first view: the outcome, what failed and why, and then the figures. */
import { estimatedOrReportedLabel } from "../../headlines.ts";
import { countWithNoun, formatCount, formatDollars, formatDuration, formatPercent } from "../../text.ts";
import { chartsSection } from "./charts.ts";
import { comparisonsSection } from "./comparisons.ts";
import { type DomChild, el, replaceContent } from "./dom.ts";
import { failuresSection } from "./failures.ts";
import { flowCoverageSection } from "./flow.ts";
import { scenarioGridSection, verdictBar } from "./grid.ts";
import { collapsible, dataSourceTag, titledSection } from "./parts.ts";
import { pageData } from "./report-data.ts";
import { type Route, writeSettings } from "./route.ts";
import { spendSection } from "./spend.ts";
import { voiceSection } from "./voice.ts";

export function overviewView(route: Route): DomChild {
  const [failures, grid] = [el("div"), el("div")];
  const filter = filterBar(route, ({ filter = "", only }) => {
    const words = filter.toLowerCase().split(/\s+/);
    const cases = pageData.cases.filter(({ scenario, variant, file, failure, pass, trials }) => {
      const text = [scenario, variant, file, failure?.message].join("\n").toLowerCase();
      return words.every((word) => text.includes(word)) && !(only && pass === trials);
    });
    replaceContent(failures, failuresSection(cases));
    replaceContent(grid, scenarioGridSection(cases));
  });
  return [
    el("div", "headline", el("h1", pageData.headline.outcome, pageData.headline.text), filter),
    summaryTiles(),
    el(
      "ul",
      "caveats",
      [...pageData.caveats, ...pageData.leftOut].map((caveat) => el("li", {}, caveat)),
    ),
    pageData.objection &&
      titledSection("The gate", "Why the command failed.", el("pre", "card failure fail", pageData.objection)),
    failures,
    voiceSection(),
    comparisonsSection(),
    grid,
    chartsSection(),
    spendSection(),
    flowCoverageSection(),
    omittedDataSection(),
  ];
}

function filterBar(route: Route, apply: (route: Route) => void): HTMLElement {
  const search = el("input", { type: "search", placeholder: "Filter scenarios", "aria-label": "Filter scenarios" });
  const failingOnly = el("input", { type: "checkbox" });
  search.value = route.filter ?? "";
  failingOnly.checked = route.only !== undefined;
  const bar = el("div", "filter", search, el("label", {}, failingOnly, "Failing only"));
  bar.addEventListener("input", () => {
    const chosen: Route = { filter: search.value, only: failingOnly.checked ? "failing" : undefined };
    writeSettings({ ...chosen });
    apply(chosen);
  });
  apply(route);
  return bar;
}

function summaryTiles(): HTMLElement {
  const { runs, pass, fail, error, passK, latency, spend } = pageData.summary;
  const tile = (title: DomChild, figure: string, ...detail: DomChild[]): HTMLElement =>
    el("div", "card tile", el("h3", {}, title), el("strong", {}, figure), el("div", "muted", detail));
  const last = passK.at(-1);
  const counted = spend.calls > 0 && spend.inputTokens !== null;
  const tokens = (spend.inputTokens ?? 0) + (spend.outputTokens ?? 0);
  return el(
    "div",
    "tiles",
    tile(
      "Runs passed",
      `${formatCount(pass)} of ${formatCount(runs)}`,
      `${formatCount(fail)} failed, ${countWithNoun(error, "error")}`,
      verdictBar(pageData.summary),
    ),
    last && last.k > 1 && tile(`pass^${last.k}`, formatPercent(last.rate), `the chance that ${last.k} trials all pass`),
    !!latency.maxMs &&
      tile(
        ["Latency p50", dataSourceTag(pageData.timeSource)],
        formatDuration(latency.p50Ms ?? 0),
        `p95 ${formatDuration(latency.p95Ms ?? 0)}, max ${formatDuration(latency.maxMs)}`,
      ),
    counted
      ? tile(
          ["Cost", dataSourceTag(estimatedOrReportedLabel(spend))],
          spend.costUsd === null ? "unknown" : formatDollars(spend.costUsd),
          `${countWithNoun(tokens, "token")}, ${countWithNoun(spend.calls, "call")}`,
        )
      : tile("Model calls", formatCount(spend.calls), "tokens and cost unknown"),
  );
}

function omittedDataSection(): DomChild {
  if (pageData.leftOut.length === 0) return undefined;
  return titledSection(
    "Left out",
    "To stay small enough to send, the file takes a run for each failure first, then one for each other scenario, and so round again.",
    el(
      "div",
      "card padded",
      pageData.leftOut.map((sentence) => el("p", {}, sentence)),
      pageData.leftOutIds &&
        collapsible("", "The runs whose traces are not here", () => el("p", "mono", pageData.leftOutIds)),
      el("p", {}, "The database has them all: ", el("code", {}, pageData.commands.show)),
    ),
  );
}
