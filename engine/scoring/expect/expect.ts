/** Holds a run up against its `expect`. */
import type { Run } from "../../trace/views.ts";
import type { Failure, Miss } from "../failure.ts";
import { mismatchOf } from "../match.ts";
import { callFailures } from "./calls.ts";
import { latencyFailures } from "./latency.ts";
import type { Expectation, WindowExpectation } from "./schema.ts";
import { resultFailures, stackFailures } from "./transitions.ts";
import type { Window } from "./window.ts";
import { shownFailures, speechFailures } from "./words.ts";

/** `stateMisses` is what `stateMiss` found at the end of each turn, since the trace holds no state. */
export function unmet(expect: Expectation, run: Run<unknown>, stateMisses: ReadonlyMap<number, Miss>): Failure[] {
  const misses = missesIn({ run, turn: undefined, start: 0, end: run.events.length }, expect);
  const finalState = stateMiss(expect, run.state);
  if (finalState) misses.push(finalState);
  const starts = expect.afterTurn ? run.messages.filter(({ role }) => role === "user").map(({ seq }) => seq) : [];
  for (const [key, inner] of Object.entries(expect.afterTurn ?? {})) {
    const turn = Number(key);
    const start = starts[turn - 1];
    if (start === undefined) {
      misses.push({ message: `There is an expectation after turn ${turn}, but the caller took ${starts.length}.` });
      continue;
    }
    const end = starts[turn] ?? run.events.length;
    const found = missesIn({ run, turn, start, end }, inner);
    const state = stateMisses.get(turn);
    for (const miss of state ? [...found, state] : found) {
      misses.push({ ...miss, message: `After turn ${turn}: ${miss.message}`, seq: miss.seq ?? end - 1 });
    }
  }
  return misses.map((miss) => ({ kind: "expectation", ...miss }));
}

export function stateMiss(expect: WindowExpectation | undefined, state: unknown): Miss | undefined {
  const mismatch = expect?.state === undefined ? undefined : mismatchOf(state, expect.state, "state");
  return (
    mismatch && {
      message: `The state differs at ${mismatch.path}.`,
      expected: mismatch.expected,
      received: mismatch.received,
    }
  );
}

function missesIn(window: Window, expect: WindowExpectation): Miss[] {
  const misses: Miss[] = [];
  if (expect.stack || expect.reaches || expect.neverReaches) misses.push(...stackFailures(window, expect));
  if (expect.calls || expect.neverCalls) misses.push(...callFailures(window, expect));
  if (expect.results) misses.push(...resultFailures(window, expect.results));
  if (expect.says || expect.neverSays) misses.push(...speechFailures(window, expect));
  if (expect.shown || expect.neverShown) misses.push(...shownFailures(window, expect));
  if (expect.latency) misses.push(...latencyFailures(window, expect.latency));
  return misses;
}
