import type { FailureDetail } from "../../trace/failure.ts";
import { Histogram } from "../../trace/histogram.ts";
import type { ExpectKeyCheck } from "./window.ts";

export const checkLatency: ExpectKeyCheck<"latency"> = function* ({ run, turn }, budget) {
  const turns = run.turns.filter((candidate) => turn === undefined || candidate.turn === turn);
  const over = (what: string, limitMs: number, valueMs: number, number?: number): FailureDetail => ({
    message: `${what} is over its budget.`,
    expected: `at most ${limitMs} ms`,
    received: `${valueMs} ms`,
    seq:
      number === undefined
        ? undefined
        : run.events.findIndex((event) => event.type === "caller_turn" && event.turn === number),
  });
  // A caller who gave up waiting had no reply in time either, so the maximum goes by the wait.
  const { maxMs = Number.POSITIVE_INFINITY, deadAirMs = Number.POSITIVE_INFINITY } = budget;
  const slow = turns.find(({ waitedMs }) => waitedMs > maxMs);
  if (slow) yield over(`The latency of turn ${slow.turn}`, maxMs, slow.waitedMs, slow.turn);
  const silent = turns.find((candidate) => candidate.deadAirMs > deadAirMs);
  if (silent) yield over(`Dead air in turn ${silent.turn}`, deadAirMs, silent.deadAirMs, silent.turn);

  const latencies = new Histogram();
  for (const { latencyMs } of turns) if (latencyMs !== null) latencies.add(latencyMs);
  for (const [label, share, limitMs] of [
    ["p50", 0.5, budget.p50Ms],
    ["p95", 0.95, budget.p95Ms],
  ] as const) {
    const valueMs = latencies.percentile(share);
    if (limitMs === undefined) continue;
    if (valueMs === null)
      yield { message: `No turn was answered, so there is no ${label} latency to hold to its budget.` };
    else if (valueMs > limitMs) yield over(`The ${label} latency`, limitMs, valueMs);
  }
};
