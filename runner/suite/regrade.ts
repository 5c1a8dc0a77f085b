/** Which stored runs a regrade covers. */
import { join, resolve, sep } from "node:path";
import { InputError } from "../../engine/input/errors.ts";
import type { PlannedCase } from "../../engine/store/record.ts";
import type { Selection } from "../../engine/store/selection.ts";
import { type Batch, type BatchOptions, isExploreBatch, Store } from "../../engine/store/store.ts";
import { caseKey, caseName, RunTally } from "../../reports/statistics/tally.ts";
import { listNames } from "../run/select.ts";
import type { LoadedBatch } from "../workers/service.ts";
import { nameProblemsOf, type SelectionNameCheck } from "./unknown-names.ts";

export interface RegradeSource {
  batch: Batch;
  /** Those of its cases that the command chose. */
  cases: PlannedCase[];
  /** If it was a selection: the last batch before it that was none. */
  lastWholeBatch: number | undefined;
}

export interface RegradeFilter {
  batch?: number;
  /** Unset to take all of the batch. */
  paths?: readonly string[];
  variants?: readonly string[];
}

export function findRegradeSource(db: string, { batch: id, paths, variants }: RegradeFilter): RegradeSource {
  using store = new Store(db, { create: false });
  const batch = store.batch(id);
  const plan = store.plan(batch.id);
  const problem = whyNotRegradable(batch, store.countRuns(batch.id), plan);
  if (problem) throw new InputError(`Batch ${batch.id} of ${db} cannot be regraded: ${problem}`);
  const placeOf = (path: string): string => join(resolve(path), sep);
  const isInPaths = ({ file }: PlannedCase): boolean =>
    paths?.some((path) => placeOf(file ?? ".").startsWith(placeOf(path))) ?? true;
  const cases = plan.filter((row) => isInPaths(row) && (variants?.includes(row.variant) ?? true));
  const whole =
    batch.options.selection && regradableBatchesUpTo(store, batch).find(({ options }) => !options.selection);
  return { batch, cases, lastWholeBatch: whole?.id };
}

/** The latest first. */
const regradableBatchesUpTo = (store: Store, last: Batch): Batch[] =>
  store
    .batches()
    .filter((each) => each.id <= last.id && !isExploreBatch(each) && !each.options.vitest)
    .reverse();

function whyNotRegradable(batch: Batch, runs: number, plan: readonly PlannedCase[]): string | undefined {
  const another = "Name a batch of offbook run with --batch.";
  if (isExploreBatch(batch)) return `its runs are findings of offbook explore. ${another}`;
  if (batch.options.vitest) return `its scenarios are in Vitest's test files. Run those again. ${another}`;
  const planned = plan.reduce((sum, { trials }) => sum + trials, 0);
  if (runs === planned) return undefined;
  const { regradeOf } = batch.options;
  const remedy = regradeOf
    ? `Regrade the batch that it came from, with --batch ${regradeOf}.`
    : batch.parts.some(({ count }) => count > 1)
      ? "Merge all its shards first, with offbook merge."
      : "Finish it with offbook run --resume.";
  return `it has only ${runs} of its ${planned} runs, and the rest might fail. ${remedy}`;
}

export interface RegradePlan {
  /** Its plan has only the cases that have stored runs, with their trials. */
  loaded: LoadedBatch;
  /** In the workers' order, with no trials for the other cases. */
  workersPlan: PlannedCase[];
  options: Pick<BatchOptions, "regradeOf" | "selection" | "withoutTapes">;
  notes: string[];
}

export function planRegrade(
  { batch, cases, lastWholeBatch }: RegradeSource,
  today: LoadedBatch,
  selection?: Selection,
): RegradePlan {
  const stored = new Map(cases.map((row) => [caseKey(row), row]));
  const workersPlan = today.plan.map((row): PlannedCase => {
    const { trials = 0, facts = row.facts } = stored.get(caseKey(row)) ?? {};
    const { minPassRate, unconfirmedNames } = row.facts;
    return { ...row, trials, facts: { ...facts, minPassRate, unconfirmedNames } };
  });
  const plan = workersPlan.filter(({ trials }) => trials > 0);
  const unstored = workersPlan.filter(({ trials }) => trials === 0);
  const known = new Set(
    today.tapeUsers.flatMap(({ name, ownVariants }) =>
      ownVariants.map((variant) => caseKey({ scenario: name, variant })),
    ),
  );
  const gone = cases.filter((row) => !known.has(caseKey(row)));
  // A selection leaves those out, unless it has a case that may be one of them under a new name.
  if (gone.length > 0 && (!selection || unstored.length > 0)) {
    throw new InputError(
      `Batch ${batch.id} has runs of scenarios or variants that today's files lack:\n${listCases(gone)}\n` +
        "If they were renamed, run them again. To regrade the rest, choose those by their paths, -t, --tag or --variant.",
    );
  }
  if (plan.length === 0)
    throw new InputError(
      `Batch ${batch.id} has no runs of these. Run them, or name a batch with --batch.\n${listCases(unstored)}`,
    );
  const remedy = lastWholeBatch
    ? `Run them, or regrade the last whole batch with --batch ${lastWholeBatch}.`
    : "Run them.";
  const note = `Not graded, since batch ${batch.id} has no runs of them:\n${listCases(unstored)}\n${remedy}`;
  return {
    // With a fingerprint of its own it is never resumed, nor merged with the shards of a run.
    loaded: { ...today, plan, fingerprint: `regrade-${today.fingerprint}` },
    workersPlan,
    options: {
      regradeOf: batch.id,
      // Without a selection, the baseline would take the cases that were not graded for removed.
      selection: selection ?? batch.options.selection ?? (unstored.length > 0 ? {} : undefined),
      withoutTapes: batch.options.withoutTapes,
    },
    notes: unstored.length > 0 ? note.split("\n") : [],
  };
}

/** Checks the names that `selected` use against the stored runs, back to the last batch that was no selection. */
export function checkNamesInStoredRuns(
  selected: readonly PlannedCase[],
  store: Store,
  { batch }: RegradeSource,
): SelectionNameCheck {
  const tally = new RunTally();
  for (const { id, options } of regradableBatchesUpTo(store, batch)) {
    for (const run of store.runs(id)) tally.add(run);
    if (!options.selection || nameProblemsOf(selected, tally).length === 0) break;
  }
  return { unknown: nameProblemsOf(selected, tally), unconfirmed: [] };
}

const listCases = (cases: readonly PlannedCase[]): string => listNames(cases.map(caseName));
