/**
 * Vitest gives its workers no id for the test run, so they coordinate through the database. They share the latest batch
 * of their Vitest process. A test that is in it already, as on a rerun in watch mode, begins a new batch.
 */
import { existsSync, readFileSync } from "node:fs";
import { isMainThread } from "node:worker_threads";
import type { RunnerTestCase } from "vitest";
import { InputError } from "../../engine/input/errors.ts";
import type { PlannedCase } from "../../engine/store/record.ts";
import type { BatchOptions, Store } from "../../engine/store/store.ts";

/** One run of one test file. Vitest makes a new task for a file each time that it runs it. */
interface TestFileState {
  /** By database, the batch of the latest test. */
  batches: Map<string, number>;
  /** By database, scenario and variant, the test that ran it and the batch that it joined. */
  tests: Map<string, { id: string; batch: number }>;
}

const stateByTestFile = new WeakMap<RunnerTestCase["file"], TestFileState>();

/** Adds `row` to the plan of this Vitest run's batch, and gives that batch. */
export function joinBatch(
  store: Store,
  task: Readonly<RunnerTestCase>,
  row: PlannedCase,
  options: BatchOptions,
): number {
  const fileRun: TestFileState = stateByTestFile.get(task.file) ?? { batches: new Map(), tests: new Map() };
  stateByTestFile.set(task.file, fileRun);
  const key = [store.path, row.scenario, row.variant].join("\0");
  const earlier = fileRun.tests.get(key);
  // A new batch for a retry would leave all that had failed before it out of the latest one.
  if (earlier?.id === task.id) return earlier.batch;
  if (earlier) throw duplicateNameError(row, row.file);

  const hasRoom = (batch: number | undefined): batch is number => {
    const planned = batch === undefined ? undefined : store.planned(batch, row);
    // In watch mode the scenario may just have moved.
    if (planned && planned.file !== row.file && process.env.VITEST_MODE !== "WATCH")
      throw duplicateNameError(row, planned.file);
    return batch !== undefined && !planned;
  };
  return store.atomically(() => {
    let batch = fileRun.batches.get(store.path);
    if (!hasRoom(batch))
      batch = store.batches().findLast((other) => other.options.vitest?.process === options.vitest?.process)?.id;
    if (!hasRoom(batch)) batch = store.beginBatch(options);
    store.addPlan(batch, [row]);
    fileRun.batches.set(store.path, batch);
    fileRun.tests.set(key, { id: task.id, batch });
    return batch;
  });
}

export function identifyVitestProcess(): BatchOptions["vitest"] {
  const pid = isMainThread ? process.ppid : process.pid;
  // Each container counts process ids from 1, so on Linux the start time, field 22 of proc_pid_stat(5), is added.
  const stat = `/proc/${pid}/stat`;
  const startTime = existsSync(stat) ? readFileSync(stat, "utf8").split(") ").at(-1)?.split(" ")[19] : "";
  return { process: `${pid} ${startTime}`, timeZone: Intl.DateTimeFormat().resolvedOptions().timeZone };
}

const duplicateNameError = ({ scenario, file }: PlannedCase, other: string | null): InputError =>
  new InputError(`Two scenarios are named "${scenario}": in ${other} and in ${file}.`);
