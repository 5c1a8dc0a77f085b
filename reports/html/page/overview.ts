/** The first view: the outcome, what failed and why, and then the figures. */
import { tokenSourceOf } from "../../headlines.ts";
import { count, dollars, duration, percent, plural } from "../../text.ts";
import { chartsSection } from "./charts.ts";
import { comparisonsSection } from "./comparisons.ts";
import { type Child, el, replace } from "./dom.ts";
import { failuresSection } from "./failures.ts";
import { flowSection } from "./flow.ts";
import { gridSection, verdictBar } from "./grid.ts";
import { collapsible, section, sourceTag } from "./parts.ts";
import { data } from "./report-data.ts";
import { linkTo, type Route } from "./route.ts";
import { spendSection } from "./spend.ts";

export function overviewView(route: Route): Child {
  const [failures, grid] = [el("div"), el("div")];
  const filter = filterBar(route, ({ filter = "", only }) => {
    const words = filter.toLowerCase().split(/\s+/);
    const cases = data.cases.filter(({ scenario, variant, file, failure, pass, trials }) => {
      const text = [scenario, variant, file, failure?.message].join("\n").toLowerCase();
      return words.every((word) => text.includes(word)) && !(only && pass === trials);
    });
    replace(failures, failuresSection(cases));
    replace(grid, gridSection(cases));
  });
  return [
    el("div", "headline", el("h1", data.headline.outcome, data.headline.text), filter),
    summaryTiles(),
    el(
      "ul",
      "caveats",
      [...data.caveats, ...data.leftOut].map((caveat) => el("li", {}, caveat)),
    ),
    data.objection && section("The gate", "Why the command failed.", el("pre", "card failure fail", data.objection)),
    failures,
    comparisonsSection(),
    grid,
    chartsSection(),
    spendSection(),
    flowSection(),
    leftOutSection(),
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
    history.replaceState(null, "", linkTo(chosen));
    apply(chosen);
  });
  apply(route);
  return bar;
}

function summaryTiles(): HTMLElement {
  const { runs, pass, fail, error, passK, latency, spend } = data.summary;
  const tile = (title: Child, figure: string, ...detail: Child[]): HTMLElement =>
    el("div", "card tile", el("h3", {}, title), el("strong", {}, figure), el("div", "muted", detail));
  const last = passK.at(-1);
  const counted = spend.calls > 0 && spend.inputTokens !== null;
  const tokens = (spend.inputTokens ?? 0) + (spend.outputTokens ?? 0);
  return el(
    "div",
    "tiles",
    tile(
      "Runs passed",
      `${count(pass)} of ${count(runs)}`,
      `${count(fail)} failed, ${plural(error, "error")}`,
      verdictBar(data.summary),
    ),
    last && last.k > 1 && tile(`pass^${last.k}`, percent(last.rate), `the chance that ${last.k} trials all pass`),
    !!latency.maxMs &&
      tile(
        ["Latency p50", sourceTag(data.timeSource)],
        duration(latency.p50Ms ?? 0),
        `p95 ${duration(latency.p95Ms ?? 0)}, max ${duration(latency.maxMs)}`,
      ),
    counted
      ? tile(
          ["Cost", sourceTag(tokenSourceOf(spend))],
          spend.costUsd === null ? "unknown" : dollars(spend.costUsd),
          `${plural(tokens, "token")}, ${plural(spend.calls, "call")}`,
        )
      : tile("Model calls", count(spend.calls), "tokens and cost unknown"),
  );
}

function leftOutSection(): Child {
  if (data.leftOut.length === 0) return undefined;
  return section(
    "Left out",
    "To stay small enough to send, the file takes a run for each failure first, then one for each other scenario, and so round again.",
    el(
      "div",
      "card padded",
      data.leftOut.map((sentence) => el("p", {}, sentence)),
      data.leftOutIds && collapsible("", "The runs whose traces are not here", () => el("p", "mono", data.leftOutIds)),
      el("p", {}, "The database has them all: ", el("code", {}, data.commands.show)),
    ),
  );
}
