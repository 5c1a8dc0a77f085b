/** Ties each stored run to the text of its tape, so that a resume or a merge can tell when tapes have changed. */

import { createHash, hash } from "node:crypto";
import { existsSync } from "node:fs";
import { dirname } from "node:path";
import { hashTextFile } from "../../engine/input/hash-text-file.ts";
import { reusedRunOf } from "../../engine/scenario/reused-run.ts";
import type { RunKey } from "../../engine/scenario/run-scope.ts";
import type { PlannedCase, RunRow } from "../../engine/store/record.ts";
import { caseKey } from "../../reports/statistics/tally.ts";
import { filesOfTape } from "../../simulators/tapes/layout.ts";
import { locateTape } from "../run/tapes.ts";

export interface TapeHasher {
  pathOf(run: RunKey): string;
  /** Undefined for a run with no tape. */
  hashesOf(runs: readonly RunKey[]): (string | undefined)[];
  addHashesTo(runs: readonly RunRow[]): void;
  /** Of the tapes of every planned run. */
  hashOfAll(seed: number): string;
}

export function createTapeHasher(plan: readonly PlannedCase[], tapeDir?: string): TapeHasher {
  const rows = new Map(plan.map((row) => [caseKey(row), row]));
  const pathOf = (run: RunKey): string => {
    const { file, facts } = rows.get(caseKey(run)) as PlannedCase;
    const reused = reusedRunOf(facts);
    return locateTape(reused?.file ?? file, { ...run, ...reused, ...(facts.id && { scenario: facts.id }) }, tapeDir)
      .path;
  };
  return {
    pathOf,
    hashesOf(runs) {
      // Most scenarios have no tapes, which one look for their folder shows.
      const hasFolder = new Map<string, boolean>();
      return runs.map((run) => {
        if (!hasFolder.has(run.scenario)) hasFolder.set(run.scenario, existsSync(dirname(pathOf(run))));
        return hasFolder.get(run.scenario) ? hashOfTape(pathOf(run)) : undefined;
      });
    },
    addHashesTo(runs) {
      const hashes = this.hashesOf(runs);
      for (const [index, { summary }] of runs.entries()) summary.tapeHash = hashes[index];
    },
    hashOfAll(seed) {
      const all = createHash("sha256");
      for (const { scenario, variant, trials } of plan) {
        const pathAt = (trial: number): string => pathOf({ scenario, variant, trial, seed });
        if (!existsSync(dirname(pathAt(1)))) continue;
        for (let trial = 1; trial <= trials; trial++) all.update(hashOfTape(pathAt(trial)) ?? "");
      }
      return all.digest("hex").slice(0, 16);
    },
  };
}

function hashOfTape(tape: string): string | undefined {
  const hashes = filesOfTape(tape).map(hashTextFile);
  return hashes.length > 0 ? hash("sha256", hashes.join()).slice(0, 16) : undefined;
}
