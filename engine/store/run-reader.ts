/** Reads single runs of a batch, in a worker, while the command's own process writes to the database. */

import type { RunKey } from "../scenario/run-scope.ts";
import type { RunRecord } from "./record.ts";
import { sqlite } from "./sqlite.ts";
import { createTextReferenceExpander } from "./texts.ts";

export type ReadRun = (key: RunKey) => Pick<RunRecord, "seed" | "digest" | "summary" | "eventsJson" | "statesJson">;

/** The command's own process has checked the file already, and migrated it. */
export function openRunReader(path: string, batch: number): ReadRun {
  const database = new (sqlite())(path, { readonly: true });
  const expand = createTextReferenceExpander(database);
  const selectRun = database.prepare<unknown[], { seed: number; digest: string; summary: string; states: string }>(
    "SELECT seed, digest, summary, states FROM runs WHERE batch = ? AND scenario = ? AND variant = ? AND trial = ?",
  );
  const selectTrace = database.prepare<[string], string>("SELECT events FROM traces WHERE digest = ?").pluck();
  let last = { digest: "", eventsJson: "" };
  return ({ scenario, variant, trial }) => {
    const run = selectRun.get(batch, scenario, variant, trial);
    if (!run) throw new Error(`batch ${batch} of ${path} no longer has it`);
    const { seed, digest, summary, states } = run;
    if (digest !== last.digest) last = { digest, eventsJson: expand(selectTrace.get(digest) as string) };
    return { seed, digest, summary: JSON.parse(summary), eventsJson: last.eventsJson, statesJson: expand(states) };
  };
}
