import { cachedSecrets } from "../input/secrets.ts";
import { type FinishedConversation, type Grade, scoreFromFailures } from "../scoring/grade.ts";
import { blankSecretsInEvents } from "../trace/blanked-events.ts";
import type { TraceEvent } from "../trace/events.ts";
import { type Failure, oneLineFailureReason, type Verdict, verdictOf } from "../trace/failure.ts";
import { type Spending, spendingFromEvents } from "../trace/spend.ts";
import type { StateSnapshot } from "../trace/state-snapshot.ts";
import { traceDigestOf } from "../trace/trace.ts";
import { type Run, runFromEvents } from "../trace/views.ts";
import type { Observations } from "./observations.ts";
import type { RunKey } from "./run-scope.ts";

export interface RunResult<State = unknown> extends Run<State>, RunKey, Grade {
  verdict: Verdict;
  /** The first failure, in one line. */
  reason: string | null;
  spend: Spending;
  snapshots: StateSnapshot[];
  digest: string;
  virtualMs: number;
  /** `events` as JSON, with secrets blanked: what the digest covers and the store keeps. */
  eventsJson: string;
  /** Unset for a run that ended before it could be graded. */
  observed: Observations | undefined;
}

type SerialisedTrace = Pick<RunResult, "eventsJson" | "digest">;

function serialiseTrace(events: readonly TraceEvent[]): SerialisedTrace {
  const secrets = cachedSecrets();
  let eventsJson = JSON.stringify(events);
  if (secrets.mayBeIn(eventsJson)) eventsJson = JSON.stringify(blankSecretsInEvents(events, secrets));
  return { eventsJson, digest: traceDigestOf(eventsJson) };
}

/** Blanks secrets in all that is stored or reported. The views of `run` keep true values, for a test to assert on. */
export function resultOf(
  { scenario, variant, trial, seed }: RunKey,
  { run, spend, snapshots }: Pick<FinishedConversation, "run" | "spend" | "snapshots">,
  grade: Grade,
  observed?: Observations,
  { eventsJson, digest }: SerialisedTrace = serialiseTrace(run.events),
): RunResult {
  const secrets = cachedSecrets();
  const failures = secrets.blank(grade.failures);
  const scores = secrets.blank(grade.scores);
  const [verdict, reason] = [verdictOf(failures), failures[0] ? oneLineFailureReason(failures[0]) : null];
  const virtualMs = run.events.at(-1)?.atMs ?? 0;
  const outcome = { verdict, reason, failures, scores, spend, snapshots, digest, virtualMs, eventsJson, observed };
  // Spreading into a literal with this many keys would take as long as serialising the trace.
  return Object.assign({ scenario, variant, trial, seed }, run, outcome);
}

/** The result of a run that `cause` ended before it could be graded. */
export function unfinishedRunResult(key: RunKey, cause: Failure, events: TraceEvent[] = []): RunResult {
  const conversation = { run: runFromEvents(events, undefined), spend: spendingFromEvents(events), snapshots: [] };
  return resultOf(key, conversation, { scores: [scoreFromFailures("completed", [cause])], failures: [cause] });
}
