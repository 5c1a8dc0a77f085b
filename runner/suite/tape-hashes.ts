/** Ties each stored run to the text of its tape, so that a resume can tell when the tape has changed since. */
import { hash } from "node:crypto";
import { existsSync, readFileSync } from "node:fs";
import { dirname } from "node:path";
import type { RunKey } from "../../engine/scenario/run-scope.ts";
import type { PlannedCase } from "../../engine/store/record.ts";
import { caseKey } from "../../reports/statistics/tally.ts";
import { locateTape } from "../run/tapes.ts";

export interface TapeHasher {
  pathOf(run: RunKey): string;
  /** Undefined for a run with no tape. */
  hashesOf(runs: readonly RunKey[]): (string | undefined)[];
}

export function tapeHasher(plan: readonly PlannedCase[], tapeDir?: string): TapeHasher {
  const rows = new Map(plan.map((row) => [caseKey(row), row]));
  const pathOf = (run: RunKey): string => {
    const { file, facts } = rows.get(caseKey(run)) as PlannedCase;
    return locateTape(facts.basedOn?.file ?? file, { ...run, ...facts.basedOn }, tapeDir).path;
  };
  return {
    pathOf,
    hashesOf(runs) {
      // Most scenarios have no tapes, which one look for their folder shows.
      const hasFolder = new Map<string, boolean>();
      return runs.map((run) => {
        if (!hasFolder.has(run.scenario)) hasFolder.set(run.scenario, existsSync(dirname(pathOf(run))));
        return hasFolder.get(run.scenario) ? hashOfFile(pathOf(run)) : undefined;
      });
    },
  };
}

function hashOfFile(path: string): string | undefined {
  if (!existsSync(path)) return undefined;
  return hash("sha256", readFileSync(path, "utf8").replaceAll("\r\n", "\n")).slice(0, 16);
}
