/** Checks a run against its `expect`. */

import type { Failure, FailureDetail } from "../../trace/failure.ts";
import { failure } from "../../trace/failure.ts";
import type { Run } from "../../trace/views.ts";
import { mismatchOf } from "../match.ts";
import { callFailures } from "./calls.ts";
import { latencyFailures } from "./latency.ts";
import type { Expectation, WindowExpectation } from "./schema.ts";
import { resultFailures, stackFailures } from "./transitions.ts";
import type { Window } from "./window.ts";
import { shownFailures, speechFailures } from "./words.ts";

/** Each checks the keys that it knows, and is given one of them at a time. */
const CHECKS: Record<keyof WindowExpectation, (window: Window, expect: WindowExpectation) => Iterable<FailureDetail>> =
  {
    stack: stackFailures,
    reaches: stackFailures,
    neverReaches: stackFailures,
    calls: callFailures,
    neverCalls: callFailures,
    results: resultFailures,
    says: speechFailures,
    neverSays: speechFailures,
    shown: shownFailures,
    neverShown: shownFailures,
    latency: latencyFailures,
    state: stateFailures,
  };

export function unmet(expect: Expectation, run: Run<unknown>, turnStates: ReadonlyMap<number, unknown>): Failure[] {
  const failures = failuresIn({ run, state: run.state, turn: undefined, start: 0, end: run.events.length }, expect);
  const starts = expect.afterTurn ? run.messages.filter(({ role }) => role === "user").map(({ seq }) => seq) : [];
  for (const [key, inner] of Object.entries(expect.afterTurn ?? {})) {
    const turn = Number(key);
    const [start, end = run.events.length] = [starts[turn - 1], starts[turn]];
    if (start === undefined) {
      const message = `There is an expectation after turn ${turn}, but the caller took ${starts.length}.`;
      failures.push(failure("expectation.afterTurn", { message }));
      continue;
    }
    for (const found of failuresIn({ run, state: turnStates.get(turn), turn, start, end }, inner)) {
      failures.push({ ...found, message: `After turn ${turn}: ${found.message}`, seq: found.seq ?? end - 1 });
    }
  }
  return failures;
}

function failuresIn(window: Window, expect: WindowExpectation): Failure[] {
  const keys = (Object.keys(CHECKS) as (keyof WindowExpectation)[]).filter((key) => expect[key] !== undefined);
  return keys.flatMap((key) =>
    [...CHECKS[key](window, { [key]: expect[key] })].map((found) => failure(`expectation.${key}`, found)),
  );
}

function stateFailures({ state }: Window, expect: WindowExpectation): FailureDetail[] {
  const { path, ...values } = mismatchOf(state, expect.state, "state") ?? {};
  return path === undefined ? [] : [{ message: `The state differs at ${path}.`, ...values }];
}
