/** What one step of `start()` gives, and how a test holds it to an expectation or a check. */

import type { AnyState } from "../../../engine/agents/definitions.ts";
import { InputError } from "../../../engine/input/errors.ts";
import { parseInput } from "../../../engine/input/parse-input.ts";
import { findKeyUnsupportedByAdapter } from "../../../engine/scenario/capabilities.ts";
import { unobservedNameFailure } from "../../../engine/scenario/names.ts";
import { type Check, failuresOfCheck } from "../../../engine/scoring/check.ts";
import { unmetExpectationFailures } from "../../../engine/scoring/expect/expect.ts";
import { type ExpectationInput, expectationSchema } from "../../../engine/scoring/expect/schema.ts";
import { unprovenCapabilityFailures } from "../../../engine/scoring/unobserved.ts";
import { type Run, sliceRunFrom } from "../../../engine/trace/views.ts";
import { unknownNameMessage } from "../run.ts";
import type { SteppedRun, StepRange } from "./stepped-run.ts";

export type TurnExpectationInput = Omit<ExpectationInput, "afterTurn" | "failures">;

/** `messages` holds only the agents' words, so that nothing which the caller said can pass for a reply. */
export interface CallTurn<State = AnyState> extends Pick<Run, "messages" | "toolCalls" | "transitions"> {
  /** From the end of the caller's words to the first word in reply. Null without either. */
  latencyMs: number | null;
  /** Throws unless this step meets `expectation`, which has the keys of an `afterTurn`. */
  expect(expectation: TurnExpectationInput): CallTurn<State>;
  /** Rejects unless this step passes `check`, such as a `judge()`. */
  check(check: Check<State>): Promise<void>;
}

export function createCallTurn<State>(run: SteppedRun, range: StepRange): CallTurn<State> {
  const { messages, toolCalls, transitions, turns } = sliceRunFrom(
    { events: run.scope.trace.events, state: {} },
    range.start,
  );
  const data = {
    messages: messages.filter(({ role }) => role === "assistant"),
    toolCalls,
    transitions,
    latencyMs: turns.at(-1)?.latencyMs ?? null,
  };
  const expect = (expectation: TurnExpectationInput): CallTurn<State> => {
    assertExpectation(run, range, expectation);
    return turn;
  };
  const check = (given: Check<unknown>): Promise<void> =>
    run.exclusively("check()", () => assertCheck(run, range, given));
  // Not enumerable, so that a turn compares, prints and snapshots as plain data.
  const turn = Object.defineProperties(data, { expect: { value: expect }, check: { value: check } }) as CallTurn<State>;
  return turn;
}

const runOfStep = ({ scope }: SteppedRun, { start, end }: StepRange): Run<unknown> =>
  sliceRunFrom({ events: scope.trace.events.slice(0, end), state: scope.state }, start);

function assertExpectation(run: SteppedRun, range: StepRange, given: TurnExpectationInput): void {
  const subject = "The argument of expect()";
  const expect = parseInput(expectationSchema, given, subject);
  const { scope, prepared } = run;
  if (expect.afterTurn || expect.failures)
    throw new InputError(`${subject} has afterTurn or failures, which only the scenario's own expect can have.`);
  if (Object.keys(expect).length === 0) throw new InputError(`${subject} is empty, so it checks nothing.`);
  if (expect.state !== undefined && range.end < scope.trace.events.length)
    throw new InputError(`${subject} has state, but the call has gone on since that step. Expect it before the next.`);
  // The scenario's other names are confirmed when the call ends.
  const { name, agent, agents, harness, knownNames } = prepared.job.scenario;
  const setup = { name, agent, agents, harness, knownNames, expect };
  const unsupported = findKeyUnsupportedByAdapter(setup, {});
  if (unsupported) throw new InputError(`${subject}, at ${unsupported.key}: ${unsupported.problem}`);
  const step = runOfStep(run, range);
  const whole = agent.kind === "adapter" && sliceRunFrom(step, 0);
  const failures = [
    ...(whole ? unprovenCapabilityFailures(agent, { expect }, whole, new Map()) : []),
    ...[unobservedNameFailure(setup, scope) ?? []].flat(),
    ...unmetExpectationFailures(expect, step, new Map()),
  ];
  if (failures.length > 0)
    throw run.errorFor(failures.map((failure) => ({ ...failure, seq: failure.seq ?? range.end - 1 })));
  const unknown = unknownNameMessage(setup, prepared.base, scope.trace.events);
  if (unknown) throw new InputError(unknown);
}

async function assertCheck(run: SteppedRun, range: StepRange, check: Check<unknown>): Promise<void> {
  if (typeof check !== "function") throw new InputError("check() takes a function, such as one made by judge().");
  const { scope } = run;
  const failures = await failuresOfCheck("check", check, runOfStep(run, range), scope);
  // The test decides what a failure means, so the criteria's scores are not the run's.
  scope.scores.clear();
  if (failures.length > 0) throw run.errorFor(failures.map((failure) => ({ ...failure, seq: range.end - 1 })));
}
