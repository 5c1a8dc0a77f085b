/** The tools that a search could not get past, so that a bug behind one would not have shown. */
import type { RunResult } from "../../engine/scenario/result.ts";
import type { TraceEvent } from "../../engine/trace/events.ts";
import type { FailureCode } from "../../engine/trace/failure.ts";

const NEEDS_BY_FAILURE_CODE: Partial<Record<FailureCode, string>> = {
  "bench.host-refused": "the network",
  "bench.side-effect": "a side effect",
  "bench.state": "a state",
  "bench.not-simulated": "a stand-in",
};

export class UnexploredTools {
  readonly #needs = new Map<string, string>();
  readonly #refused = new Set<string>();
  readonly #succeeded = new Set<string>();

  /** Each with its reason, such as "desk.track needs the network". */
  get descriptions(): string[] {
    const refusing = [...this.#refused].filter((tool) => !this.#succeeded.has(tool) && !this.#needs.has(tool));
    return [
      ...Array.from(this.#needs, ([tool, need]) => `${tool} needs ${need}`),
      ...refusing.map((tool) => `${tool} refused every call`),
    ].sort();
  }

  addCallsOf(events: readonly TraceEvent[]): void {
    const runningTools = new Map<number, string>();
    for (const event of events) {
      if (event.type === "tool_call") runningTools.set(event.id, `${event.agent}.${event.name}`);
      // A call may be waiting for a task that it started, and so never return.
      if (event.type === "transition" && event.kind === "delegate")
        for (const tool of runningTools.values()) this.#succeeded.add(tool);
      if (event.type !== "tool_result") continue;
      const tool = runningTools.get(event.id) as string;
      runningTools.delete(event.id);
      if (event.error === undefined) this.#succeeded.add(tool);
      else if (!event.errorKind && !event.cancelled) this.#refused.add(tool);
    }
  }

  /** Notes the tool that kept a run from being judged, if one did. */
  addUnjudgedRun({ failures, events }: RunResult): void {
    const failure = failures.find(({ code }) => code in NEEDS_BY_FAILURE_CODE);
    if (failure?.seq === undefined) return;
    const before = events.slice(0, failure.seq);
    const returned = new Set(before.flatMap((event) => (event.type === "tool_result" ? event.id : [])));
    const open = events
      .slice(0, failure.seq + 1)
      .findLast((event) => event.type === "tool_call" && !returned.has(event.id));
    if (open?.type === "tool_call")
      this.#needs.set(`${open.agent}.${open.name}`, NEEDS_BY_FAILURE_CODE[failure.code] as string);
  }
}
