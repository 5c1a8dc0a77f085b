/** The first view: the outcome, what failed and why, and then the figures. */
import { chartsSection } from "./charts.ts";
import { comparisonsSection } from "./comparisons.ts";
import { type DomChild, el, replaceContent } from "./dom.ts";
import { failuresSection } from "./failures.ts";
import { filterBar } from "./filter.ts";
import { flowCoverageSection } from "./flow.ts";
import { scenarioGridSection } from "./grid.ts";
import { patternsSection } from "./patterns.ts";
import { pageData } from "./report-data.ts";
import type { Route } from "./route.ts";
import { scoresSection } from "./scores.ts";
import { spendSection } from "./spend.ts";
import { summaryTiles } from "./tiles.ts";
import { trendSection } from "./trend.ts";
import { voiceSection } from "./voice.ts";
import { caveatList, collapsible, titledSection } from "./widgets.ts";

export function overviewView(route: Route): DomChild {
  const [failures, grid] = [el("div"), el("div")];
  const filter = filterBar(route, (cases) => {
    replaceContent(failures, failuresSection(cases));
    replaceContent(grid, scenarioGridSection(cases));
  });
  const headline = el("div", "headline", el("h1", pageData.headline.outcome, pageData.headline.text), filter);
  const caveats = caveatList([...pageData.caveats, ...pageData.leftOut]);
  const gate =
    pageData.objection &&
    titledSection("The gate", "Why the command failed.", el("pre", "card failure fail", pageData.objection));
  // Its runs were chosen for failing, so their rates and times say nothing of the agents.
  if (pageData.batch.isExplore) return [headline, caveats, gate, failures, grid, omittedDataSection()];
  return [
    headline,
    summaryTiles(),
    caveats,
    gate,
    failures,
    scoresSection(),
    voiceSection(),
    comparisonsSection(),
    grid,
    chartsSection(),
    trendSection(),
    spendSection(),
    patternsSection(),
    flowCoverageSection(),
    omittedDataSection(),
  ];
}

function omittedDataSection(): DomChild {
  if (pageData.leftOut.length === 0) return undefined;
  return titledSection(
    "Left out",
    "To stay small enough to send, the file takes runs for each cause of failure first, then one for each other scenario, and so round again.",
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
