/** The built-in scorers. */

import type { Adapter } from "../host/adapter.ts";
import type { Scope } from "../host/scope.ts";
import { userStackFrames } from "../input/user-frames.ts";
import { createFailure, type Failure } from "../trace/failure.ts";
import { totalSpend } from "../trace/spend.ts";
import { firstSeqAfterPlayback, sliceRunFrom } from "../trace/views.ts";
import { voiceFiguresOf } from "../trace/voice-figures.ts";
import { type Check, checkScorer } from "./check.ts";
import { customScorer, type ScoreEntry } from "./custom-scores.ts";
import { unmetExpectationFailures } from "./expect/expect.ts";
import type { Expectation } from "./expect/schema.ts";
import type { FinishedConversation, Scorer } from "./grade.ts";
import { incompleteReplyFailures } from "./incomplete-replies.ts";
import { invariantViolationsOf } from "./invariants.ts";
import { MEASURE_FUNCTIONS, MEASURE_NAMES } from "./measures.ts";
import { scriptScorer } from "./script-scorer.ts";
import { toolScorer } from "./tool-failures.ts";
import { unprovenCapabilityScorer } from "./unobserved.ts";

export function completionFailures(
  { run, stopped }: Pick<FinishedConversation, "run" | "stopped">,
  { errorDetails, trace }: Scope,
): Failure[] {
  const failures = stopped ? [stopped] : [];
  // After the bench has stopped a run, the agents' errors may be only its effects.
  const last = stopped?.kind === "bench" ? (stopped.seq ?? -1) : run.events.length;
  run.events.forEach((event, seq) => {
    if (event.type !== "error" || seq > last) return;
    const message = `${event.agent}: ${event.message}${errorDetails && failures.length === 0 ? `\n${errorDetails}` : ""}`;
    const stack = userStackFrames(trace.thrownErrors.get(seq));
    failures.push(createFailure("agent.error", { message, seq, ...(stack && { stack }) }));
  });
  return [...incompleteReplyFailures(run.events), ...failures];
}

const completionScorer: Scorer = { name: "completed", partial: true, score: completionFailures };

/** Runs the work that the conversation left running. Its failure replaces the score of `completed`. */
const leftoverWorkScorer: Scorer = {
  name: completionScorer.name,
  partial: true,
  score: (_, scope) => scope.drain().then((found) => (found ? [found] : null)),
};

const invariantsScorer: Scorer = { name: "invariants", score: ({ run }) => invariantViolationsOf(run.events) };

const expectScorer = (expect: Expectation): Scorer => ({
  name: "expect",
  requires: expect.failures,
  score: ({ run, turnStates }) => unmetExpectationFailures(expect, run, turnStates),
});

/** Keeps the played turns from `scorer`, since they would meet what is asked of the new ones. */
const withoutPlayedTurns = (scorer: Scorer): Scorer => ({
  ...scorer,
  score: ({ run, ...rest }, scope, earlier) =>
    scorer.score({ ...rest, run: sliceRunFrom(run, firstSeqAfterPlayback(run.events)) }, scope, earlier),
});

type ScenarioGradingFields = {
  agent?: Adapter | { kind: "agent" };
  from?: object;
  instructions?: object;
  expect?: Expectation;
  check?: Check<unknown>;
  always?: Check<unknown>;
  scores?: Readonly<Record<string, ScoreEntry<unknown>>>;
};

/**
 * In the order in which they run. The script comes after the checks, since a judge may share it with the agents. The drain
 * comes after all that read the state, and before the tools, since a cancelled tool may crash in it.
 */
export function scorersOf({
  agent,
  from,
  instructions,
  expect,
  check,
  always,
  scores = {},
}: ScenarioGradingFields): Scorer[] {
  const onNewTurns = from ? withoutPlayedTurns : (scorer: Scorer): Scorer => scorer;
  const asked = [
    agent?.kind === "adapter" ? unprovenCapabilityScorer(agent, { expect, instructions, always }) : undefined,
    expect && onNewTurns(expectScorer(expect)),
    check && onNewTurns(checkScorer("check", check)),
    always && checkScorer("always", always),
    ...Object.entries(scores).map(([name, entry]) => onNewTurns(customScorer(name, entry))),
  ];
  return [
    completionScorer,
    invariantsScorer,
    ...asked.filter((scorer) => scorer !== undefined),
    onNewTurns(scriptScorer),
    leftoverWorkScorer,
    toolScorer(expect),
    ...MEASURE_SCORERS,
    voiceScorer,
  ];
}

const voiceScorer: Scorer = {
  name: "voice",
  partial: true,
  score({ run }, { scores }) {
    for (const [name, value] of Object.entries(voiceFiguresOf(run.events) ?? {})) {
      if (value !== null) scores.set(name, { name, value });
    }
    return null;
  },
};

const MEASURE_SCORERS = MEASURE_NAMES.map(
  (name): Scorer => ({
    name,
    partial: true,
    score: ({ run, spend }) => MEASURE_FUNCTIONS[name](run.turns, totalSpend(spend.agents)),
  }),
);
