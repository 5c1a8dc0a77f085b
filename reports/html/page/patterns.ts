/** What the batch's conversations would take as one agent, tasks, sub-agents and handoffs. */
import { PATTERNS } from "../../../engine/trace/pattern-estimate.ts";
import type { FlowEstimate } from "../../patterns/report.ts";
import { describeLeftOutRuns, figureCells, flowNotes, flowTitle, GENERAL_ASSUMPTIONS } from "../../patterns/wording.ts";
import { formatCount } from "../../text.ts";
import { type DomChild, el } from "./dom.ts";
import { pageData } from "./report-data.ts";
import { runsLink } from "./run-query.ts";
import {
  caveatList,
  collapsible,
  dataSourceTag,
  paginateWithShowMore,
  tableCard,
  tableRow,
  titledSection,
} from "./widgets.ts";

const FLOWS_PER_PAGE = 2;
const COLUMN_TITLES = [
  "Pattern",
  "Model calls",
  "Tokens",
  "Cached",
  "Cost",
  "Change in cost",
  "Wait",
  "Change in wait",
];

export function patternsSection(): DomChild {
  if (!pageData.patterns) return undefined;
  const { flows, leftOut, sampledRuns } = pageData.patterns;
  const omitted = describeLeftOutRuns(leftOut);
  const list = el("div");
  const busiestFirst = flows.toSorted((a, b) => b.runs - a.runs);
  const more = paginateWithShowMore("patterns", list, busiestFirst, FLOWS_PER_PAGE, flowEstimateView);
  const { runs } = pageData.summary;
  return titledSection(
    "The four patterns",
    [
      "Estimates from these traces of what a conversation would take under each pattern. None of them was run. ",
      sampledRuns < runs && `They rest on a sample of ${formatCount(sampledRuns)} of ${formatCount(runs)} runs. `,
      omitted && `Left out: ${omitted}. `,
      ["For all runs, or another model's prices: ", el("code", {}, "offbook patterns")],
    ],
    list,
    more,
    collapsible("muted assumptions", "What every estimate assumes", () => caveatList(GENERAL_ASSUMPTIONS)),
  );
}

function flowEstimateView(flow: FlowEstimate): HTMLElement {
  const { own, estimates, router, variant } = flow;
  const rows = PATTERNS.map((pattern) =>
    tableRow([pattern, dataSourceTag("estimate")], ...figureCells(estimates[pattern], own)),
  );
  const asItRan = tableRow(runsLink({ move: "start", to: router, variant }, "as it ran"), ...figureCells(own));
  return el(
    "div",
    {},
    el("h3", "group", flowTitle(flow)),
    tableCard("figures patterns", COLUMN_TITLES, el("tbody", {}, asItRan, rows)),
    caveatList(flowNotes(flow, null).map(({ text, isWarning }) => (isWarning ? el("span", "warning", text) : text))),
  );
}
