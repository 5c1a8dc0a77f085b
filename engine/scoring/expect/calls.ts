import type { FailureDetail } from "../../trace/failure.ts";
import type { ToolCall } from "../../trace/views.ts";
import { containsText, describe, mismatchOf } from "../match.ts";
import type { CallPattern } from "./schema.ts";
import type { KeyCheck } from "./window.ts";
import { within } from "./window.ts";

export const checkCalls: KeyCheck<"calls"> = (window, wanted) => {
  const made = within(window, window.run.toolCalls);
  // An empty list says that there are no calls, as it would otherwise say nothing.
  return wanted.length === 0 ? forbidden(made[0]) : sequenceFailures(made, wanted);
};

export const checkNeverCalls: KeyCheck<"neverCalls"> = (window, patterns) => {
  const made = within(window, window.run.toolCalls);
  return patterns.flatMap((pattern) => forbidden(made.find((call) => matchesCall(call, pattern))));
};

function forbidden(call: ToolCall | undefined): FailureDetail[] {
  if (!call) return [];
  const message = `${call.name} was called, which it never should be.`;
  return [{ message, received: describeCall(call), seq: call.seq }];
}

function* sequenceFailures(calls: readonly ToolCall[], wanted: readonly CallPattern[]): Iterable<FailureDetail> {
  let previous: ToolCall | undefined;
  let from = 0;
  for (const pattern of wanted) {
    const { name, times } = pattern;
    // Each search goes on from the last match, so that a long list which holds takes one pass.
    let at = from;
    while (at < calls.length && !matchesCall(calls[at] as ToolCall, pattern)) at++;
    const next = calls[at];
    if (next) from = at + 1;
    const matching = next && times === undefined ? [next] : calls.filter((call) => matchesCall(call, pattern));
    if (times !== undefined && matching.length !== times) {
      const expected = `${times} × ${describeCall(pattern, pattern.agent)}`;
      const seq = matching.at(-1)?.seq;
      yield { message: `${name} was called the wrong number of times.`, expected, received: `${matching.length}`, seq };
    } else if (matching.length > 0 && !next) {
      const received = calls.map((call) => call.name).join(", ");
      yield { message: `${name} was not called after ${previous?.name}.`, received, seq: matching[0]?.seq };
    } else if (!next && times !== 0) {
      const nearest = calls.findLast((call) => call.name === name);
      yield {
        message: nearest ? `No call to ${name} matches.` : `${name} was never called.`,
        expected: describeCall(pattern, pattern.agent),
        received: nearest
          ? describeCall(nearest, nearest.agent)
          : calls.map((call) => call.name).join(", ") || "no calls",
        seq: nearest?.seq,
      };
    }
    previous = next ?? previous;
  }
}

function matchesCall(call: ToolCall, { name, agent, input, output, error }: CallPattern): boolean {
  if (call.name !== name || (agent !== undefined && call.agent !== agent)) return false;
  if (input !== undefined && mismatchOf(call.input, input)) return false;
  if (output !== undefined && mismatchOf(call.output, output)) return false;
  if (error === undefined) return true;
  if (typeof error === "boolean") return error === (call.error !== undefined);
  return call.error !== undefined && containsText(call.error, error);
}

function describeCall({ name, input, output, error }: CallPattern, agent?: string): string {
  const result = error ? ` failing${error === true ? "" : ` with ${describe(error)}`}` : "";
  const value = output === undefined ? "" : ` giving ${describe(output)}`;
  return `${name}(${input === undefined ? "" : describe(input)})${agent ? ` by ${agent}` : ""}${value}${result}`;
}
