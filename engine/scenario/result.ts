import type { FinishedConversation, Grade } from "../scoring/grade.ts";
import { reasonOf, type Verdict, verdictOf } from "../trace/failure.ts";
import type { Spending } from "../trace/spend.ts";
import type { StateSnapshot } from "../trace/state-snapshot.ts";
import { digestOf } from "../trace/trace.ts";
import type { Run } from "../trace/views.ts";
import type { RunKey } from "./run-scope.ts";

export interface RunResult<State = unknown> extends Run<State>, RunKey, Grade {
  verdict: Verdict;
  /** The first failure, in one line. */
  reason: string | null;
  spend: Spending;
  snapshots: StateSnapshot[];
  digest: string;
  virtualMs: number;
  /** `events` as JSON: what the digest covers and the store keeps. */
  eventsJson: string;
}

export function resultOf(
  { scenario, variant, trial, seed }: RunKey,
  { run, spend, snapshots }: Pick<FinishedConversation, "run" | "spend" | "snapshots">,
  { scores, failures }: Grade,
): RunResult {
  const [verdict, reason] = [verdictOf(failures), failures[0] ? reasonOf(failures[0]) : null];
  const eventsJson = JSON.stringify(run.events);
  const [digest, virtualMs] = [digestOf(eventsJson), run.events.at(-1)?.atMs ?? 0];
  const outcome = { verdict, reason, failures, scores, spend, snapshots, digest, virtualMs, eventsJson };
  // Spreading into a literal with this many keys would take as long as serialising the trace.
  return Object.assign({ scenario, variant, trial, seed }, run, outcome);
}
