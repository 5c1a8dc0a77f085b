import { type Failure, type Verdict, verdictOf } from "../scoring/failure.ts";
import { digestOf } from "../trace/trace.ts";
import type { Run } from "../trace/views.ts";
import type { RunKey } from "./environment.ts";

export interface RunResult<State = unknown> extends Run<State>, RunKey {
  verdict: Verdict;
  /** The first failure, in one line. */
  reason: string | null;
  failures: Failure[];
  digest: string;
  virtualMs: number;
  /** `events` as JSON: what the digest covers and the store keeps. */
  eventsJson: string;
}

/** Causes come before their effects. Lines left in a script are usually the effect of something else. */
const RANK: Record<Failure["kind"], number> = {
  bench: 0,
  crash: 1,
  stuck: 1,
  agent: 2,
  invariant: 3,
  expectation: 4,
  check: 5,
  always: 5,
  script: 6,
};

export function resultOf(
  { scenario, variant, trial, seed }: RunKey,
  run: Run<unknown>,
  found: readonly Failure[],
): RunResult {
  const { events } = run;
  const failures = found.toSorted((a, b) => RANK[a.kind] - RANK[b.kind]);
  const verdict = verdictOf(failures);
  const reason = failures[0] ? reasonOf(failures[0]) : null;
  const eventsJson = JSON.stringify(events);
  const virtualMs = events.findLast(({ type }) => type !== "bench_usage")?.atMs ?? 0;
  const digest = digestOf(eventsJson);
  return { ...run, scenario, variant, trial, seed, verdict, reason, failures, digest, virtualMs, eventsJson };
}

function reasonOf({ message, expected, received }: Failure): string {
  const detail = [expected && `expected ${expected}`, received && `received ${received}`].filter(Boolean).join(", ");
  return `${message.replaceAll("\n", " ")}${detail && ` (${detail})`}`;
}
