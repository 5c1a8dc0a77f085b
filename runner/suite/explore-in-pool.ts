/** Explores in a worker, so that a perturbation which spins or kills the process is a finding like any other. */

import type { Perturbed } from "../../engine/scenario/perturbation.ts";
import type { Failure } from "../../engine/scoring/failure.ts";
import type { PlannedCase } from "../../engine/store/record.ts";
import { CoverageTally } from "../../reports/coverage/coverage.ts";
import type { Budget, Exploration } from "../explore/explore.ts";
import { type Finding, findingOf } from "../explore/finding.ts";
import { lostRecord } from "../workers/lost-record.ts";
import type { Pool } from "../workers/pool.ts";
import { WorkerLost } from "../workers/worker.ts";

/** It gives nothing for a scenario that is a perturbation already. */
export async function exploreInPool(pool: Pool, entry: number, budget: Budget): Promise<Exploration | undefined> {
  const findings: Finding[] = [];
  let running: Perturbed | undefined;
  let runs = 0;
  try {
    return await pool.borrow((worker) => {
      worker.listeners.onSearchUpdate = (update) => {
        if ("found" in update) findings.push(update.found);
        else [running, runs] = [update.next, runs + 1];
      };
      return worker.service.explore(entry, budget);
    });
  } catch (error) {
    if (!(error instanceof WorkerLost)) throw error;
    const unperturbed = await pool.runAlone([entry, 1]);
    if (running && unperturbed.verdict !== "error") {
      const again = await pool.runAlone([entry, 1], running);
      const repeatable = again.verdict !== "pass";
      const row = pool.loaded.plan[entry] as PlannedCase;
      const record = repeatable ? again : lostRecord(row, 1, again.seed, error.message, []);
      findings.push({
        ...findingOf(record, running, record.summary.failures[0] as Failure),
        firstRun: runs,
        repeatable,
      });
    }
    const coverage = new CoverageTally();
    for (const { summary } of [unperturbed, ...findings.map(({ record }) => record)]) coverage.add(summary.flow);
    return {
      unperturbed,
      broken: unperturbed.verdict === "error",
      runs,
      search: null,
      findings,
      coverage: coverage.coverage(),
    };
  }
}
