/** What `offbook run --failed` runs, and what it says of the failures that are left. */
import { existsSync } from "node:fs";
import { InputError } from "../../engine/input/errors.ts";
import type { FailedCase } from "../../engine/store/selection.ts";
import { Store } from "../../engine/store/store.ts";
import { caseKey, caseName } from "../../reports/statistics/tally.ts";
import { listNames } from "../run/select.ts";
import { findOpenFailures } from "../suite/open-failures.ts";

/** `typed` has the `--seed` and `--trials` of the command line, which replace those of each failure. */
export function failedCasesToRun(
  { db, resume }: { db: string; resume?: boolean },
  typed: { seed?: number; trials?: number },
): FailedCase[] {
  if (!existsSync(db))
    throw new InputError(`There is no database at ${db}, so nothing has failed. Run without --failed.`);
  using store = new Store(db, { create: false });
  // The runs that an interrupted batch did finish have changed what is failing.
  const last = store.batches().findLast(({ options }) => options.selection?.failed && options.regradeOf === undefined);
  if (resume && last && store.countRuns(last.id) < store.plan(last.id).reduce((sum, { trials }) => sum + trials, 0))
    return last.options.selection?.failed ?? [];
  const latest = new Map(findOpenFailures(store).map((failure) => [caseKey(failure), failure]));
  if (latest.size === 0) throw new InputError(`No scenario is failing in ${db}, so --failed has nothing to run.`);
  return Array.from(latest.values(), ({ scenario, variant, seed, trials }) => ({
    scenario,
    variant,
    seed: typed.seed ?? seed,
    trials: typed.trials ?? trials,
  }));
}

/** Lines on the failures that `batch` neither mended nor showed again. */
export function describeFailuresNotRerun(db: string, batch: number): string[] {
  using store = new Store(db, { create: false });
  const failures = findOpenFailures(store);
  const shown = new Set(failures.filter((failure) => failure.batch === batch).map(caseKey));
  const left = failures
    .filter((failure) => !shown.has(caseKey(failure)))
    .map(
      (each) =>
        `${caseName(each)}   batch ${each.batch}, seed ${each.seed}, trial ${Math.min(...each.failedTrials.keys())}${each.isLive ? ", under --live" : ""}`,
    );
  return left.length > 0 ? ["Failed earlier, and not run again here:", listNames(left)] : [];
}
