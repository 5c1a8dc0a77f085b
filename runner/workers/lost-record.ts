import { situationOf } from "../../engine/scenario/diagnosis.ts";
import type { RunKey } from "../../engine/scenario/environment.ts";
import { resultOf } from "../../engine/scenario/result.ts";
import { type RunRecord, recordOf } from "../../engine/store/record.ts";
import type { TraceEvent } from "../../engine/trace/events.ts";
import { readRun } from "../../engine/trace/views.ts";

/** The record of a run that never gave a result, from the events that got out before. */
export function lostRecord(key: RunKey, file: string | null, problem: string, events: TraceEvent[] = []): RunRecord {
  const message = [`The run ${problem}.`, ...(events.length > 0 ? situationOf(events) : [])].join("\n");
  return recordOf(
    resultOf(key, readRun(events, undefined), [{ kind: "bench", message, seq: events.length - 1 }]),
    file,
  );
}
