import type { RunRecord } from "../../engine/store/record.ts";
import type { Store } from "../../engine/store/store.ts";
import type { Schedule, Slots } from "../workers/schedule.ts";
import type { Finished } from "../workers/service.ts";

/** Whatever does the runs: workers on this machine, or a queue. */
export interface Executor {
  /** `report` says how many of the runs were new: a queue delivers some twice when a worker dies. */
  run(slots: Slots, report: (runs: Finished[]) => number): Promise<void>;
}

export interface BatchRun {
  store: Store;
  batch: number;
  schedule: Schedule;
  executor: Executor;
  /** Told of each group of runs once it is safely stored. */
  onStored(runs: (RunRecord & { id: number })[]): void;
}

const COMMIT_EVERY_MS = 50;
/** Time for workers to send what they had finished when the signal came. */
const FLUSH_WAIT_MS = 100;
const SIGNALS = ["SIGINT", "SIGTERM"] as const;

/** Stores runs as they finish. It gives the signal that interrupted it, if one did. */
export async function runBatch({
  store,
  batch,
  schedule,
  executor,
  onStored,
}: BatchRun): Promise<NodeJS.Signals | undefined> {
  let finished: Finished[] = [];
  const commit = (): void => {
    if (finished.length === 0) return;
    const records = finished.sort(({ slot: a }, { slot: b }) => a[0] - b[0] || a[1] - b[1]).map(({ record }) => record);
    finished = [];
    const ids = store.add(batch, records);
    onStored(records.map((record, index) => Object.assign(record, { id: ids[index] as number })));
  };
  let timer: NodeJS.Timeout | undefined;
  let interrupt: (signal: NodeJS.Signals) => void = () => {};
  try {
    return await new Promise((resolve, reject) => {
      interrupt = (signal) => void setTimeout(resolve, FLUSH_WAIT_MS, signal);
      for (const signal of SIGNALS) process.once(signal, interrupt);
      timer = setInterval(() => Promise.resolve().then(commit).catch(reject), COMMIT_EVERY_MS);
      const collect = (runs: Finished[]): number => {
        const before = finished.length;
        for (const run of runs) if (schedule.settle(run.slot)) finished.push(run);
        return finished.length - before;
      };
      executor.run(schedule, collect).then(() => resolve(undefined), reject);
    });
  } finally {
    clearInterval(timer);
    for (const signal of SIGNALS) process.off(signal, interrupt);
    commit();
  }
}
