import type { FailureDetail } from "../../trace/failure.ts";
import { isAgentNamed } from "../../trace/shared-id.ts";
import type { Run, ToolCall } from "../../trace/views.ts";
import { containsText, equalsIgnoringTypography } from "../contains-text.ts";
import { describeValue, findMismatch } from "../match.ts";
import { unpairedAfterMatching } from "./pair-up.ts";
import type { CallPattern, Expectation } from "./schema.ts";
import type { ExpectKeyCheck } from "./window.ts";
import { itemsInWindow } from "./window.ts";

const MAX_CALLS_SHOWN = 5;

export const checkCalls: ExpectKeyCheck<"calls"> = (window, wanted, { callsInAnyOrder, noOtherCalls }) => {
  const made = itemsInWindow(window, window.run.toolCalls);
  // An empty list says that there are no calls, as it would otherwise say nothing.
  if (wanted.length === 0) return forbiddenCallFailures(made[0]);
  const failures = [...(callsInAnyOrder ? unorderedCallFailures : callSequenceFailures)(made, wanted)];
  return failures.length === 0 && noOtherCalls ? unexpectedCallFailures(made, wanted) : failures;
};

export const checkNeverCalls: ExpectKeyCheck<"neverCalls"> = (window, patterns) => {
  const made = itemsInWindow(window, window.run.toolCalls);
  return patterns.flatMap((pattern) =>
    forbiddenCallFailures(made.find((call) => matchesCall(call, { ...pattern, times: 0 }))),
  );
};

/** Gives a test of whether `calls` expects a call's error, in the whole run or in the call's turn. */
export function expectedErrorPredicate(expect: Expectation, run: Run<unknown>): (call: ToolCall) => boolean {
  const starts = run.messages.filter(({ role }) => role === "user").map(({ seq }) => seq);
  const windows = Object.entries(expect.afterTurn ?? {}).map(([turn, { calls }]) => ({
    calls,
    start: starts[Number(turn) - 1] ?? run.events.length,
    end: starts[Number(turn)] ?? run.events.length,
  }));
  windows.push({ calls: expect.calls, start: 0, end: run.events.length });
  return (call) =>
    windows.some(
      ({ calls = [], start, end }) =>
        call.seq >= start && call.seq < end && calls.some((pattern) => pattern.error && matchesCall(call, pattern)),
    );
}

function forbiddenCallFailures(call: ToolCall | undefined): FailureDetail[] {
  if (!call) return [];
  const message = `${call.name} was called, which it never should be.`;
  return [{ message, received: describeCall(call), seq: call.seq }];
}

function* callSequenceFailures(calls: readonly ToolCall[], wanted: readonly CallPattern[]): Iterable<FailureDetail> {
  let previous: ToolCall | undefined;
  let from = 0;
  for (const pattern of wanted) {
    const { name, times } = pattern;
    const matches = (call: ToolCall): boolean => callCountsForPattern(pattern, call);
    // Each search goes on from the last match, so that a long list which holds takes one pass.
    let at = from;
    while (at < calls.length && !matches(calls[at] as ToolCall)) at++;
    const next = calls[at];
    if (next) from = at + 1;
    previous = next ?? previous;
    if (next && times === undefined) continue;

    const matching = calls.filter(matches);
    const isMiscounted = times !== undefined && matching.length !== times;
    if (!isMiscounted && (next || times === 0)) continue;
    const expected = describeCall(pattern, pattern.agent);
    const sameName = calls.filter((call) => call.name === name);
    const received = sameName.slice(-MAX_CALLS_SHOWN).map((call) => describeCall(call, pattern.agent && call.agent));
    const detail = { expected, received: received.join("; "), seq: sameName.at(-1)?.seq };
    if (isMiscounted) {
      const message = `${name} was called the wrong number of times.`;
      const made = matching.length < sameName.length ? ` of ${detail.received}` : "";
      yield { ...detail, message, expected: `${times} × ${expected}`, received: `${matching.length}${made}` };
    } else if (matching.length > 0 && previous?.name === name) {
      yield { ...detail, message: `No call to ${name} matches after ${describeCall(previous)}.` };
    } else if (matching.length > 0) {
      const order = calls.map((call) => (call.name === name ? describeCall(call) : call.name)).join(", ");
      yield {
        message: `${name} was not called after ${previous?.name}.`,
        expected,
        received: order,
        seq: matching[0]?.seq,
      };
    } else if (sameName.length > 0) {
      const onlyFailed = sameName.some((call) => matchesCall(call, pattern));
      yield { ...detail, message: onlyFailed ? `${name} was called, but failed.` : `No call to ${name} matches.` };
    } else {
      const others = calls.map((call) => call.name).join(", ") || "no calls";
      yield { message: `${name} was never called.`, expected, received: others };
    }
  }
}

function unorderedCallFailures(calls: readonly ToolCall[], wanted: readonly CallPattern[]): FailureDetail[] {
  const failures = wanted.flatMap((pattern) => [...callSequenceFailures(calls, [pattern])]);
  if (failures.length > 0) return failures;
  const needingCalls = wanted.filter(({ times }) => times !== 0);
  return unpairedAfterMatching(needingCalls, calls, callCountsForPattern).map((pattern) => ({
    message: `${pattern.name} was not called often enough: each item of calls needs a call of its own.`,
    expected: describeCall(pattern, pattern.agent),
    seq: calls.findLast(({ name }) => name === pattern.name)?.seq,
  }));
}

/** An item with `times` accounts for every call that it matches, and any other for one. */
function unexpectedCallFailures(calls: readonly ToolCall[], wanted: readonly CallPattern[]): FailureDetail[] {
  const counted = wanted.filter(({ times }) => times !== undefined);
  const single = wanted.filter(({ times }) => times === undefined);
  const rest = calls.filter((call) => !counted.some((pattern) => callCountsForPattern(pattern, call)));
  const others = unpairedAfterMatching(rest, single, (call, pattern) => callCountsForPattern(pattern, call));
  return others.slice(0, MAX_CALLS_SHOWN).map((call) => ({
    message: `${call.name} was called beside the calls that were expected.`,
    received: describeCall(call),
    seq: call.seq,
  }));
}

/** A failed attempt does not count as a call that was wanted, but it does as one that was not. */
const callCountsForPattern = (pattern: CallPattern, call: ToolCall): boolean =>
  matchesCall(call, pattern) && (call.error === undefined || pattern.error !== undefined || pattern.times === 0);

function matchesCall(call: ToolCall, { name, agent, input, output, error, times }: CallPattern): boolean {
  if (call.name !== name || (agent !== undefined && !isAgentNamed(call.agent, agent))) return false;
  // A value that is required must be exact, but a curly quote does not excuse a call that is forbidden.
  const isSameText = times === 0 ? equalsIgnoringTypography : undefined;
  if (input !== undefined && findMismatch(call.input, input, "", isSameText)) return false;
  if (output !== undefined && findMismatch(call.output, output, "", isSameText)) return false;
  if (error === undefined) return true;
  if (typeof error === "boolean") return error === (call.error !== undefined);
  return call.error !== undefined && containsText(call.error, error);
}

function describeCall({ name, input, output, error }: CallPattern, agent?: string): string {
  const result = error ? ` failing${error === true ? "" : ` with ${describeValue(error)}`}` : "";
  const value = output === undefined ? "" : ` giving ${describeValue(output)}`;
  return `${name}(${input === undefined ? "" : describeValue(input)})${agent ? ` by ${agent}` : ""}${value}${result}`;
}
