import type { TraceEvent } from "../../../engine/trace/events.ts";
import { measuredOrModelledLabel } from "../../headlines.ts";
import { caseKey } from "../../statistics/tally.ts";
import {
  DATA_ELEMENT_ID,
  type ListedRun,
  type PageCase,
  type PageData,
  type PageRun,
  RUN_ID_PLACEHOLDER,
} from "../data.ts";

export const pageData: PageData = JSON.parse(document.getElementById(DATA_ELEMENT_ID)?.textContent ?? "");

const casesByOrder = new Map(pageData.cases.map((each) => [each.order, each]));
export const caseOfListedRun = (run: ListedRun): PageCase => casesByOrder.get(run.case) as PageCase;

const caseOrderByKey = new Map(pageData.cases.map((each) => [caseKey(each), each.order]));
const caseOrderOfRun = (run: PageRun): number => caseOrderByKey.get(caseKey(run)) ?? Infinity;

/** Only those whose traces are here, in the order of the grid. */
export const tracedRunsById = new Map(
  pageData.runs
    .toSorted((a, b) => caseOrderOfRun(a) - caseOrderOfRun(b) || a.trial - b.trial)
    .map((run) => [run.id, run]),
);

export const hasVariants = pageData.variants.length > 1;

/** Whether the times of these variants were measured or modelled. */
export const timeSourceLabelOf = (variants: readonly string[]): string =>
  measuredOrModelledLabel(pageData.timings.filter(({ variant }) => variants.includes(variant)));

export const traceEventsOfRun = (run: PageRun): TraceEvent[] => pageData.traces[run.digest] ?? [];

export const cliCommandForRun = (name: keyof PageData["commands"], runId: number): string =>
  pageData.commands[name].replace(RUN_ID_PLACEHOLDER, String(runId));

export const describeRun = ({ variant, trial, id }: PageRun): string =>
  `${hasVariants ? `${variant}, ` : ""}trial ${trial} (run ${id})`;

/** The other runs of its scenario, or for a finding those of the one explored. Those that went another way come first, and then those most like it. */
export function comparableRuns(run: PageRun): PageRun[] {
  const rank = ({ verdict, digest, variant, trial }: PageRun): number =>
    8 * Number(verdict === run.verdict) +
    4 * Number(digest === run.digest) +
    2 * Number(variant !== run.variant && trial !== run.trial);
  return [...tracedRunsById.values()]
    .filter(({ scenario, id }) => (scenario === run.scenario || scenario === run.perturbed?.basedOn) && id !== run.id)
    .sort((a, b) => rank(a) - rank(b));
}
