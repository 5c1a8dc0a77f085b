import { type Batch, isExploreBatch } from "./store.ts";

export interface BatchInHistory extends Batch {
  /** The batch that ran its conversations, which differs for a regrade. */
  conversationsOf: number;
}

/** In the order in which they began, since a merge gives earlier batches later ids. Those of `explore` are left out. */
export function batchHistory(batches: readonly Batch[]): BatchInHistory[] {
  const sources = new Map(batches.map(({ id, options }) => [id, options.regradeOf]));
  const batchThatRan = (id: number): number => {
    const source = sources.get(id);
    return source ? batchThatRan(source) : id;
  };
  return batches
    .filter((batch) => !isExploreBatch(batch))
    .map((batch) => ({ ...batch, conversationsOf: batchThatRan(batch.id) }))
    .sort((a, b) => a.startedAt.localeCompare(b.startedAt));
}
