import type { TraceEvent } from "../../../engine/trace/events.ts";
import { DATA_ELEMENT_ID, type PageData, type PageRun, RUN_ID_PLACEHOLDER } from "../data.ts";

export const pageData: PageData = JSON.parse(document.getElementById(DATA_ELEMENT_ID)?.textContent ?? "");

/** Only those whose traces are here, in the order of the grid. */
export const tracedRunsById = new Map<number, PageRun>();
const unorderedRunsById = new Map(pageData.runs.map((run) => [run.id, run]));
for (const { id } of pageData.cases.flatMap(({ samples }) => samples)) {
  const run = unorderedRunsById.get(id);
  if (run) tracedRunsById.set(id, run);
}

export const hasVariants = pageData.variants.length > 1;

export const traceEventsOfRun = (run: PageRun): TraceEvent[] => pageData.traces[run.digest] ?? [];

export const cliCommandForRun = (name: keyof PageData["commands"], runId: number): string =>
  pageData.commands[name].replace(RUN_ID_PLACEHOLDER, String(runId));

export const describeRun = ({ variant, trial, id }: PageRun): string =>
  `${hasVariants ? `${variant}, ` : ""}trial ${trial} (run ${id})`;

/** The other runs of its scenario. Those that went another way come first, and then those most like it. */
export function comparableRuns(run: PageRun): PageRun[] {
  const rank = ({ verdict, digest, variant, trial }: PageRun): number =>
    8 * Number(verdict === run.verdict) +
    4 * Number(digest === run.digest) +
    2 * Number(variant !== run.variant && trial !== run.trial);
  return [...tracedRunsById.values()]
    .filter(({ scenario, id }) => scenario === run.scenario && id !== run.id)
    .sort((a, b) => rank(a) - rank(b));
}
