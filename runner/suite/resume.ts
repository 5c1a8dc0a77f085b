/** Finds the batch that `--resume` finishes. */
import { isDeepStrictEqual } from "node:util";
import { InputError } from "../../engine/input/errors.ts";
import type { StoredRunSummary } from "../../engine/store/record.ts";
import type { BatchOptions, Store } from "../../engine/store/store.ts";
import type { TapeHasher } from "../workers/tape-hashes.ts";

const RUNS_PER_TAPE_CHECK = 500;

/** The latest batch of this very suite. It refuses one whose stored runs would now play other tapes. */
export function batchToResume(
  store: Store,
  fingerprint: string | null,
  { shard, withoutTapes }: BatchOptions,
  tapes: TapeHasher,
): number | undefined {
  const batches = store.batches();
  // The command that was killed may not have got as far as storing anything.
  if (batches.length === 0) return undefined;
  const batch = batches.findLast(
    ({ options, ...other }) =>
      other.fingerprint === fingerprint &&
      isDeepStrictEqual(options.shard, shard) &&
      options.withoutTapes === withoutTapes,
  );
  if (!batch) {
    throw new InputError(
      `${store.path} has no batch to resume: the scenarios chosen, their code, or --trials, --seed, --variant, --shard or ` +
        "--live differ from those of every batch in it. Run without --resume to start a new one.",
    );
  }
  const refuseChangedTapes = (runs: StoredRunSummary[]): void => {
    const hashes = tapes.hashesOf(runs);
    const stale = runs.find(({ summary }, index) => summary.tapeHash !== hashes[index]);
    if (!stale) return;
    throw new InputError(
      `Batch ${batch.id} of ${store.path} cannot be resumed: the tape ${tapes.pathOf(stale)} has changed since run ` +
        `${stale.id} was stored. Run without --resume to start a new batch.`,
    );
  };
  if (withoutTapes) return batch.id;
  const runs: StoredRunSummary[] = [];
  for (const run of store.runs(batch.id))
    if (runs.push(run) === RUNS_PER_TAPE_CHECK) refuseChangedTapes(runs.splice(0));
  refuseChangedTapes(runs);
  return batch.id;
}
