/** Copies batches from other databases. The shards of one suite become one batch, and what is already there is left. */
import type { RunRecord } from "./record.ts";
import type { Batch, ExecutedShard, Store } from "./store.ts";

export interface MergedBatch {
  batch: number;
  /** How many runs this merge brought. */
  added: number;
  runs: number;
  planned: number;
  /** Such as "2/3". */
  missingShards: string[];
}

const RUNS_PER_COPY_CHUNK = 500;

/** All of it happens, or none. `latest` has the batches that each source's latest went into. */
export function mergeStores(target: Store, sources: readonly Store[]): { batches: MergedBatch[]; latest: Set<number> } {
  const incoming = sources.flatMap((source) => source.batches().map((batch) => ({ source, batch })));
  // In the order they were run, so that the latest is still the latest.
  incoming.sort((a, b) => a.batch.startedAt.localeCompare(b.batch.startedAt));
  return target.atomically(() => {
    const added = new Map<number, number>();
    const latest = new Map<Store, number>();
    const targetIds = new Map<string, number>();
    for (const { source, batch } of incoming) {
      const regradeOf = batch.options.regradeOf && (targetIds.get(`${batch.options.regradeOf} ${source.path}`) ?? null);
      const targetBatch =
        findMergeTargetBatch(batch, target) ??
        target.insertBatch({ ...batch, options: { ...batch.options, shard: undefined, regradeOf } });
      targetIds.set(`${batch.id} ${source.path}`, targetBatch);
      latest.set(source, targetBatch);
      target.addParts(targetBatch, batch.parts);
      if (batch.options.unknownNames) target.setUnknownNames(targetBatch, batch.options.unknownNames);
      target.addPlan(targetBatch, source.plan(batch.id));
      const before = target.countRuns(targetBatch);
      copyRuns(source, batch.id, target, targetBatch);
      added.set(targetBatch, (added.get(targetBatch) ?? 0) + target.countRuns(targetBatch) - before);
    }
    const batches = [...added].map(([batch, count]) => ({
      batch,
      added: count,
      runs: target.countRuns(batch),
      planned: target.plan(batch).reduce((sum, { trials }) => sum + trials, 0),
      missingShards: missingShards(target.batch(batch).parts),
    }));
    return { batches, latest: new Set(latest.values()) };
  });
}

/** The batch that it was merged into before, or else the latest of the same suite that lacks its shards. */
function findMergeTargetBatch({ parts, fingerprint, options }: Batch, target: Store): number | undefined {
  const batches = target.batches();
  const holds = (other: Batch, same: (a: ExecutedShard, b: ExecutedShard) => boolean): boolean =>
    other.parts.some((have) => parts.some((part) => same(have, part)));
  const earlier = batches.find((other) => holds(other, (a, b) => a.id === b.id));
  const lacking = (other: Batch): boolean =>
    fingerprint !== null &&
    other.fingerprint === fingerprint &&
    other.options.withoutTapes === options.withoutTapes &&
    (!other.options.tapesHash || !options.tapesHash || other.options.tapesHash === options.tapesHash) &&
    !holds(other, (a, b) => a.count !== b.count || a.index === b.index);
  return (earlier ?? batches.findLast(lacking))?.id;
}

function copyRuns(source: Store, from: number, target: Store, to: number): void {
  const records: RunRecord[] = [];
  for (const record of source.records(from)) {
    if (records.push(record) === RUNS_PER_COPY_CHUNK) target.add(to, records.splice(0));
  }
  target.add(to, records);
}

export function missingShards(parts: readonly ExecutedShard[]): string[] {
  const count = parts[0]?.count ?? 0;
  const indexes = Array.from({ length: count }, (_, at) => at + 1);
  return indexes.filter((index) => !parts.some((part) => part.index === index)).map((index) => `${index}/${count}`);
}
