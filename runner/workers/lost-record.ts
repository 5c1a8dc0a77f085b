import { describeWaits } from "../../engine/scenario/diagnosis.ts";
import { unfinishedRunResult } from "../../engine/scenario/result.ts";
import type { RunKey } from "../../engine/scenario/run-scope.ts";
import { type RunRecord, recordOf } from "../../engine/store/record.ts";
import type { TraceEvent } from "../../engine/trace/events.ts";
import { createFailure } from "../../engine/trace/failure.ts";
import { REPEAT_SIDE_EFFECTS_FLAG } from "../../simulators/http/allow-hosts.ts";

/** The `problem` of a run that is not tried again. `loss` says what its worker did. */
export const notRetriedMessage = (target: string, loss: string): string =>
  `was not tried again, since it had already reached ${target} when its worker ${loss}. ${REPEAT_SIDE_EFFECTS_FLAG} tries it again`;

/** The record of a run whose worker was lost, from the events that it had sent. */
export function lostWorkerRunRecord(
  key: RunKey,
  file: string | null,
  problem: string,
  events: TraceEvent[] = [],
): RunRecord {
  const message = [`The run ${problem}.`, ...(events.length > 0 ? describeWaits(events) : [])].join("\n");
  return recordOf(
    unfinishedRunResult(key, createFailure("bench.worker", { message, seq: events.length - 1 }), events),
    file,
  );
}
