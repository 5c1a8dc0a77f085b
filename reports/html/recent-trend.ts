import { batchHistory } from "../../engine/store/batch-history.ts";
import type { Batch, Store } from "../../engine/store/store.ts";
import type { Overview } from "../overview.ts";
import { caseKey } from "../statistics/tally.ts";
import { type Trend, trendOf } from "../trend/trend.ts";

const BATCHES_SHOWN = 10;
/** Earlier ones are read too, since a mark depends on what came before it. */
const MAX_BATCHES_READ = 20;
const MAX_EARLIER_RUNS_READ = 200_000;

/** The batch's own cases, in it and in the batches just before it. Without those there is no trend. */
export function recentTrendOf({ batch, cases }: Overview, store: Store): Trend | undefined {
  const keys = new Set(cases.map(caseKey));
  const includes = (planned: { scenario: string; variant: string }): boolean => keys.has(caseKey(planned));
  const history = batchHistory(store.batches());
  const position = history.findIndex(({ id }) => id === batch.id);
  const read: Batch[] = [batch];
  let runs = 0;
  for (const earlier of history.slice(0, Math.max(0, position)).reverse()) {
    if (read.length === MAX_BATCHES_READ || runs >= MAX_EARLIER_RUNS_READ) break;
    if (!store.plan(earlier.id).some(includes)) continue;
    read.unshift(earlier);
    runs += store.countRuns(earlier.id);
  }
  if (read.length === 1) return undefined;
  const reader = { batches: () => read, plan: store.plan.bind(store), runs: store.runs.bind(store) };
  const { batches, marks } = trendOf(reader, { last: BATCHES_SHOWN, includes });
  // A case that fails where the reading began may have failed for long before.
  return batches.length > 1 ? { batches, marks: marks.filter(({ before }) => before !== null) } : undefined;
}
