import type { RunResult } from "../../engine/scenario/result.ts";
import type { FailureCode } from "../../engine/trace/failure.ts";

const NEEDS_BY_FAILURE_CODE: Partial<Record<FailureCode, string>> = {
  "bench.host-refused": "the network",
  "bench.side-effect": "a side effect",
  "bench.state": "a state",
  "bench.not-simulated": "a stand-in",
};

/** The tool that kept a run from being judged, and what it lacked, such as "desk.track needs the network". */
export function describeUnexploredTool({ failures, events }: RunResult): string | undefined {
  const failure = failures.find(({ code }) => code in NEEDS_BY_FAILURE_CODE);
  if (failure?.seq === undefined) return undefined;
  const before = events.slice(0, failure.seq);
  const returned = new Set(before.flatMap((event) => (event.type === "tool_result" ? event.id : [])));
  const open = events
    .slice(0, failure.seq + 1)
    .findLast((event) => event.type === "tool_call" && !returned.has(event.id));
  if (open?.type !== "tool_call") return undefined;
  return `${open.agent}.${open.name} needs ${NEEDS_BY_FAILURE_CODE[failure.code]}`;
}
