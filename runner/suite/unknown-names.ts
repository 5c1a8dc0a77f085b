/** Finds misspelt names, which only the traces of a whole suite can tell from names that one conversation does not meet. */
import type { PlannedCase, RunRow } from "../../engine/store/record.ts";
import type { BatchOptions } from "../../engine/store/store.ts";
import { unknownNameMessages, unusedVariantOverrideMessages } from "../../reports/coverage/names.ts";
import { caseKey, RunTally } from "../../reports/statistics/tally.ts";
import { toSingleLine } from "../../reports/text.ts";
import { LocalCoordinator } from "../../simulators/live/coordinator.ts";
import type { RunSettings } from "../run/execute.ts";
import { type PoolOptions, WorkerPool } from "../workers/pool.ts";

export interface SelectionNameCheck {
  /** A message for each name that no run of the suite has. */
  unknown: string[];
  /** The same, if a run that might have had the name did not pass. */
  unconfirmed: string[];
}

export const nameProblemsOf = (selected: readonly PlannedCase[], tally: RunTally): string[] => [
  ...unusedVariantOverrideMessages(selected, tally.askedModels).values(),
  ...unknownNameMessages(selected, tally.coverage()),
];

/**
 * Checks the names that the `selected` cases use and their `runs` lack, by running the suite's other cases until each name
 * has turned up. Those runs replay their tapes, stop before any side effect, and are not stored.
 */
export async function checkNamesOfSelection(
  selected: readonly PlannedCase[],
  runs: Iterable<RunRow>,
  options: BatchOptions & Omit<PoolOptions, "coordinator"> & { settings: RunSettings },
): Promise<SelectionNameCheck> {
  const tally = RunTally.of(runs);
  const problems = (): string[] => nameProblemsOf(selected, tally);
  if (problems().length === 0) return { unknown: [], unconfirmed: [] };
  const { paths, seed, variants, settings } = options;
  const spec = { options: { paths, seed, variants }, settings: { ioLimitMs: settings.ioLimitMs } };
  using pool = await WorkerPool.open(spec, { ...options, coordinator: new LocalCoordinator() });
  const files = new Set(selected.map(({ file }) => file));
  const ran = new Map(Array.from(tally.cases, ([key, { trials }]) => [key, options.shard ? 0 : trials]));
  const slots = pool.loaded.plan
    .flatMap((row, entry) =>
      Array.from({ length: row.trials }, (_, index) => ({ row, entry, trial: index + 1 })).slice(
        ran.get(caseKey(row)) ?? 0,
      ),
    )
    .sort((a, b) => a.trial - b.trial || Number(files.has(b.row.file)) - Number(files.has(a.row.file)));
  let mayHaveStoppedEarly = false;
  for (const { row, entry, trial } of slots) {
    const record = await pool.runAlone([entry, trial], { stopsAtSideEffect: true });
    tally.add(record);
    if (problems().length === 0) break;
    mayHaveStoppedEarly ||= record.verdict === "error" || (record.verdict === "fail" && !row.facts.minPassRate);
  }
  return mayHaveStoppedEarly ? { unknown: [], unconfirmed: problems() } : { unknown: problems(), unconfirmed: [] };
}

export const describeUnconfirmedNames = ({ unconfirmed }: SelectionNameCheck): string[] =>
  unconfirmed.map((message) =>
    toSingleLine(`Note     ${message} A scenario that was not chosen may have it, but could not be run to its end.`),
  );
