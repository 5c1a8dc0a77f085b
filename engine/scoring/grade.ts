/** Grading: `conversation -> scores`. It reads a finished conversation, and adds nothing to its trace. */

import type { Scope } from "../host/scope.ts";
import type { Usage } from "../trace/events.ts";
import { byCause, type Failure, reasonOf } from "../trace/failure.ts";
import type { Spending } from "../trace/spend.ts";
import type { StateSnapshot } from "../trace/state-snapshot.ts";
import type { Run } from "../trace/views.ts";

export interface FinishedConversation {
  run: Run<unknown>;
  /** The state at the end of each turn that has an expectation on it. */
  turnStates: ReadonlyMap<number, unknown>;
  /** Those states and the last one, as they are stored. */
  snapshots: StateSnapshot[];
  spend: Spending;
  /** Why it could not run to its end, if it could not. */
  stopped: Failure | undefined;
}

export interface Score {
  name: string;
  /** 1 or 0 for a score that passes or fails. Null if its scorer broke. */
  value: number | null;
  /** Unset for a score that only measures, and for one whose scorer broke. */
  pass?: boolean;
  reason?: string;
}

export interface GradingScope extends Scope {
  /** By name. A scorer adds here any scores beside its own, as the judge does for each criterion. */
  readonly scores: Map<string, Score>;
  /** What the judge's model calls used. */
  readonly judgeUsage: Usage[];
  /** Runs users' code in a world of its own, and returns why that stopped early, if it did. */
  runInWorld(work: () => Promise<void>, waits: () => string[]): Promise<Failure | undefined>;
}

export interface Scorer {
  name: string;
  /** Set if it also scores a conversation that did not run to its end. */
  partial?: true;
  /** A list of failures passes if it is empty. A number only measures. Null gives no score. */
  score(
    conversation: FinishedConversation,
    scope: GradingScope,
    earlier: readonly Failure[],
  ): Failure[] | Promise<Failure[]> | number | null;
}

export interface Grade {
  scores: Score[];
  failures: Failure[];
}

export async function grade(
  conversation: FinishedConversation,
  scorers: readonly Scorer[],
  scope: GradingScope,
): Promise<Grade> {
  const failures: Failure[] = [];
  for (const { name, partial, score } of scorers) {
    if (conversation.stopped && !partial) continue;
    const pending = score(conversation, scope, failures);
    const outcome = pending instanceof Promise ? await pending : pending;
    if (outcome === null) continue;
    if (typeof outcome !== "number") failures.push(...outcome);
    scope.scores.set(name, typeof outcome === "number" ? { name, value: outcome } : scoreOf(name, outcome));
  }
  return { scores: [...scope.scores.values()], failures: failures.sort(byCause) };
}

export function scoreOf(name: string, failures: readonly Failure[]): Score {
  const [first] = failures.toSorted(byCause);
  if (!first) return { name, value: 1, pass: true };
  return { name, ...(first.kind === "bench" ? { value: null } : { value: 0, pass: false }), reason: reasonOf(first) };
}
