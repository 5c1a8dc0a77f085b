/**
 * One process cannot keep up with storing the results of many workers, so in a large batch each stores its own passing
 * runs. The database is opened and closed in one synchronous call, so users' code never runs while it is open.
 */
import type { RunSummary } from "../../engine/store/record.ts";
import { Store } from "../../engine/store/store.ts";
import type { BatchLocation, SlotResult } from "./schedule.ts";
import type { TapeHasher } from "./tape-hashes.ts";

/** Each result that is stored gets its `id`, and loses its trace and its states. */
export function storePassingRuns(
  results: readonly SlotResult[],
  { db, batch }: BatchLocation,
  tapes: TapeHasher,
): void {
  const passed = results.filter(({ record }) => record.verdict === "pass");
  if (passed.length === 0) return;
  const records = passed.map(({ record }) => record);
  tapes.addHashesTo(records);
  const summaryJsons = records.map(({ summary }) => JSON.stringify(summary));
  using store = new Store(db, { create: false, isOpenInParent: true });
  const ids = store.add(batch, records, summaryJsons);
  let summary: RunSummary | undefined;
  for (const [index, result] of passed.entries()) {
    // An object that a message holds many times is sent once.
    if (!summary || summaryJsons[index] !== summaryJsons[index - 1]) summary = result.record.summary;
    result.id = ids[index];
    Object.assign(result.record, { summary, eventsJson: "", statesJson: "" });
  }
}
