import type { StoredRunSummary } from "../../engine/store/record.ts";
import type { Store } from "../../engine/store/store.ts";
import type { EstimatedRun } from "../../engine/trace/pattern-estimate.ts";
import type { Overview } from "../overview.ts";
import { patternsReportOf } from "../patterns/report.ts";
import type { PagePatterns } from "./data.ts";

/** It is a simulator, which a report may not import. */
export type PatternEstimator = (store: Pick<Store, "runs" | "events">, batch: number) => EstimatedRun[];

/** An estimate counts the tokens of a whole trace five times. */
const MAX_RUNS_ESTIMATED = 200;

/** Of all the runs of a small batch, or else of the first trials of cases spread evenly over the suite. */
export function estimatedPatternsOf(
  overview: Overview,
  store: Store,
  estimate: PatternEstimator,
): PagePatterns | undefined {
  const { batch, summary, variants } = overview;
  const hasTeam = variants.some(({ spend }) => spend.filter(({ bench }) => !bench).length > 1);
  if (!hasTeam || overview.isExplore) return undefined;
  const runs = summary.runs <= MAX_RUNS_ESTIMATED ? [...store.runs(batch.id)] : sampleRuns(overview, store);
  const sample = {
    *runs(): Generator<StoredRunSummary> {
      yield* runs;
    },
    events: store.events.bind(store),
  };
  const { flows, leftOut } = patternsReportOf(batch.id, estimate(sample, batch.id));
  return flows.length > 0 ? { flows, leftOut, sampledRuns: runs.length } : undefined;
}

/** Takes whole scenarios, so that the variants are estimated on the same work. */
function sampleRuns({ cases }: Overview, store: Store): StoredRunSummary[] {
  const step = Math.ceil(cases.length / MAX_RUNS_ESTIMATED);
  const scenarios = new Set([...new Set(cases.map(({ scenario }) => scenario))].filter((_, at) => at % step === 0));
  const chosen = cases.filter(({ scenario }) => scenarios.has(scenario));
  const trials = Math.max(1, Math.floor(MAX_RUNS_ESTIMATED / chosen.length));
  return chosen.flatMap(({ samples }) => samples.slice(0, trials)).map(({ id }) => store.run(id));
}
