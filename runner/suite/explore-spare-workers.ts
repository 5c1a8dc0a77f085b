/** Workers that no scenario is waiting for do runs of a search ahead of it. See `Lookahead`. */
import type { LimitFunction } from "p-limit";
import type { ExploreBudget } from "../explore/explore.ts";
import type { WorkerPool } from "../workers/pool.ts";
import { type Worker, WorkerLost } from "../workers/worker.ts";

/** A shorter search is over before another worker has started. */
const MIN_RUNS_FOR_SPARE_WORKERS = 200;
/** More would find no runs left to claim. */
const MAX_WORKERS_PER_SEARCH = 8;

export interface SharedSearch<Result> {
  worker: Worker;
  entry: number;
  budget: ExploreBudget;
  /** It also rejects if `worker` is lost. */
  result: Promise<Result>;
}

/** Gives the search's result. The spare workers queue in `limit` behind every scenario. */
export function withSpareWorkers<Result>(
  pool: WorkerPool,
  limit: LimitFunction,
  search: SharedSearch<Result>,
): Promise<Result> {
  const { worker, entry, budget, result } = search;
  // A run that is done ahead may be done twice, or never be needed.
  if (budget.repeatSideEffects || budget.runs < MIN_RUNS_FOR_SPARE_WORKERS) return result;
  const workers = Math.min(limit.concurrency, MAX_WORKERS_PER_SEARCH);
  const runAhead = async (): Promise<void> => {
    for (;;) {
      const trials = await worker.service.claimRuns(entry, workers);
      if (!trials) return;
      void worker.service.deliverRuns(entry, await pool.withWorker(({ service }) => service.runAhead(entry, trials)));
    }
  };
  return new Promise((resolve, reject) => {
    result.then(resolve, reject);
    for (let started = 1; started < workers; started++) {
      // The search will come to the run that lost a spare worker, and report it.
      limit(() => Promise.race([result, runAhead()])).catch((error) => error instanceof WorkerLost || reject(error));
    }
  });
}
