/** Checks a run against its `expect`. */

import { createFailure, type Failure } from "../../trace/failure.ts";
import { turnStartSeqsOf } from "../../trace/turns.ts";
import type { Run } from "../../trace/views.ts";
import { findMismatch } from "../match.ts";
import { checkCalls, checkNeverCalls } from "./calls.ts";
import { unmatchableInputFailures } from "./input-schema.ts";
import { checkLatency } from "./latency.ts";
import { checkPresses, checkRoom } from "./room.ts";
import type { CallsOptionKey, Expectation, WindowExpectation } from "./schema.ts";
import { checkNeverReaches, checkReaches, checkResults, checkStack } from "./transitions.ts";
import type { ExpectKeyCheck, TraceWindow } from "./window.ts";
import { checkNeverSays, checkNeverShown, checkSays, checkSaysExactly, checkShown } from "./words.ts";

type ExpectKey = Exclude<keyof WindowExpectation, CallsOptionKey>;

const CHECKS_BY_EXPECT_KEY: { [Each in ExpectKey]: ExpectKeyCheck<Each> } = {
  stack: checkStack,
  reaches: checkReaches,
  neverReaches: checkNeverReaches,
  calls: checkCalls,
  neverCalls: checkNeverCalls,
  results: checkResults,
  says: checkSays,
  saysExactly: checkSaysExactly,
  neverSays: checkNeverSays,
  shown: checkShown,
  neverShown: checkNeverShown,
  presses: checkPresses,
  room: checkRoom,
  latency: checkLatency,
  state(window, pattern) {
    const { path, ...values } = findMismatch(window.state, pattern, "state") ?? {};
    return path === undefined ? [] : [{ message: `The state differs at ${path}.`, ...values }];
  },
};

export function unmetExpectationFailures(
  expect: Expectation,
  run: Run<unknown>,
  turnStates: ReadonlyMap<number, unknown>,
): Failure[] {
  const failures = failuresInWindow(
    { run, state: run.state, turn: undefined, start: run.firstSeq ?? 0, end: run.events.length },
    expect,
  );
  failures.push(...unmatchableInputFailures(expect, run));
  const starts = expect.afterTurn ? turnStartSeqsOf(run.events) : [];
  for (const [key, inner] of Object.entries(expect.afterTurn ?? {})) {
    const turn = Number(key);
    const [start, end = run.events.length] = [starts[turn - 1], starts[turn]];
    if (start === undefined) {
      const message = `There is an expectation after turn ${turn}, but the caller took ${starts.length}.`;
      failures.push(createFailure("expectation.afterTurn", { message }));
      continue;
    }
    for (const found of failuresInWindow({ run, state: turnStates.get(turn), turn, start, end }, inner)) {
      failures.push({ ...found, message: `After turn ${turn}: ${found.message}`, seq: found.seq ?? end - 1 });
    }
  }
  return failures;
}

function failuresInWindow(window: TraceWindow, expect: WindowExpectation): Failure[] {
  const failures: Failure[] = [];
  for (const key of Object.keys(CHECKS_BY_EXPECT_KEY) as ExpectKey[]) {
    if (expect[key] === undefined) continue;
    for (const found of CHECKS_BY_EXPECT_KEY[key](window, expect[key] as never, expect))
      failures.push(createFailure(`expectation.${key}`, found));
  }
  return failures;
}
