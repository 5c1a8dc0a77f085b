/** Grading: `conversation -> scores`. It reads a finished conversation, and adds nothing to its trace. */

import type { Scope } from "../host/scope.ts";
import type { Usage } from "../trace/events.ts";
import {
  compareFailuresCauseFirst,
  createFailure,
  type Failure,
  type FailureCode,
  oneLineFailureReason,
} from "../trace/failure.ts";
import type { Spending } from "../trace/spend.ts";
import type { StateSnapshot } from "../trace/state-snapshot.ts";
import type { Run } from "../trace/views.ts";
import { missingExpectedFailure, withExpectFailureHint } from "./expected-failures.ts";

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
  lowerIsBetter?: boolean;
  /** A real model gave it, so it may differ by chance when that model is asked again. */
  noisy?: boolean;
}

export interface GradingScope extends Scope {
  /** By name. A scorer adds here any scores beside its own, as the judge does for each criterion. */
  readonly scores: Map<string, Score>;
  /** What the judge's model calls used. */
  readonly judgeUsage: Usage[];
  /** Runs users' code in a world of its own, and returns why that stopped early, if it did. */
  runInWorld(work: () => Promise<void>, waits: () => string[]): Promise<Failure | undefined>;
  /** Runs the work that the conversation left running, and returns its crash or its refused request, if any. */
  drain(): Promise<Failure | undefined>;
}

/** A list of failures passes if it is empty. A number only measures. Null gives no score. */
type ScorerOutcome = Failure[] | number | Omit<Score, "name"> | null;

export interface Scorer {
  name: string;
  /** Set if it also scores a conversation that did not run to its end. */
  partial?: true;
  /** Set if it returns failures only when it broke, which leaves its score without a value. */
  hasOwnValue?: true;
  /** Failures that no scorer then counts. This one fails for each that does not occur. */
  requires?: readonly FailureCode[];
  score(
    conversation: FinishedConversation,
    scope: GradingScope,
    earlier: readonly Failure[],
  ): ScorerOutcome | Promise<ScorerOutcome>;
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
  const excused = scorers.flatMap(({ requires = [] }) => requires);
  const occurred = new Set<FailureCode>();
  for (const { name, partial, hasOwnValue, score } of scorers) {
    if (conversation.stopped && !partial) continue;
    const pending = score(conversation, scope, failures);
    const outcome = pending instanceof Promise ? await pending : pending;
    if (outcome === null) continue;
    if (!Array.isArray(outcome)) {
      const given = typeof outcome === "number" ? { name, value: outcome } : { name, ...outcome };
      scope.scores.set(name, given);
      if ("pass" in given && given.pass === false) failures.push(failedScoreFailure(given));
      continue;
    }
    for (const { code } of outcome) occurred.add(code);
    const counted = outcome.filter((found) => found === conversation.stopped || !excused.includes(found.code));
    failures.push(...counted.map(withExpectFailureHint));
    const found = scoreFromFailures(name, counted);
    scope.scores.set(name, hasOwnValue ? { name, value: null, reason: found.reason } : found);
  }
  for (const { name, requires = [] } of conversation.stopped ? [] : scorers) {
    const missing = requires.filter((code) => !occurred.has(code)).map(missingExpectedFailure);
    failures.push(...missing);
    if (missing.length > 0 && scope.scores.get(name)?.pass !== false)
      scope.scores.set(name, scoreFromFailures(name, missing));
  }
  return { scores: [...scope.scores.values()], failures: failures.sort(compareFailuresCauseFirst) };
}

const failedScoreFailure = ({ name, value, reason }: Score): Failure =>
  createFailure("check.score", { message: `The score ${name} fails, at ${value}.${reason ? ` ${reason}` : ""}` });

export function scoreFromFailures(name: string, failures: readonly Failure[]): Score {
  const [first] = failures.toSorted(compareFailuresCauseFirst);
  if (!first) return { name, value: 1, pass: true };
  return {
    name,
    ...(first.kind === "bench" ? { value: null } : { value: 0, pass: false }),
    reason: oneLineFailureReason(first),
  };
}
