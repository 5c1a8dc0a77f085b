import { InputError } from "../../engine/input/errors.ts";
import type { StoredRun } from "../../engine/store/record.ts";
import type { BatchOptions, Store } from "../../engine/store/store.ts";
import { caseKey } from "../../reports/statistics/tally.ts";
import type { Schedule } from "../workers/schedule.ts";
import type { Loaded } from "../workers/service.ts";

export function beginBatch(store: Store, options: BatchOptions, { plan, fingerprint }: Loaded): number {
  return store.atomically(() => {
    const batch = store.beginBatch(options, fingerprint);
    store.addPlan(batch, plan);
    return batch;
  });
}

/** Takes up the latest batch of this very suite, and strikes the runs that it has from `schedule`. */
export function resumeBatch(
  store: Store,
  options: BatchOptions,
  loaded: Loaded,
  schedule: Schedule,
  onRun: (run: StoredRun) => void,
): number {
  const batches = store.batches();
  // The command that was killed may not have got as far as storing anything.
  if (batches.length === 0) return beginBatch(store, options, loaded);
  const sameShard = (other: BatchOptions): boolean => JSON.stringify(other.shard) === JSON.stringify(options.shard);
  const batch = batches.findLast((other) => other.fingerprint === loaded.fingerprint && sameShard(other.options));
  if (!batch) {
    throw new InputError(
      `${store.path} has no batch to resume: the scenarios, their code, or --trials, --seed, --variant or --shard ` +
        "differ from those of every batch in it. Run without --resume to start a new one.",
    );
  }
  const entries = new Map(loaded.plan.map((row, entry) => [caseKey(row), entry]));
  for (const run of store.runs(batch.id)) {
    schedule.settle([entries.get(caseKey(run)) as number, run.trial]);
    onRun(run);
  }
  return batch.id;
}
