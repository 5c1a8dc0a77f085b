/** The tool calls of a case as a baseline holds them, and how two such records differ. */
import { hash } from "node:crypto";
import { z } from "zod";
import type { ToolOutcome, TraceEvent } from "../../engine/trace/events.ts";
import { wilsonInterval } from "../statistics/wilson.ts";
import { countWithNoun, formatCount } from "../text.ts";
import { type BaselineDifference, differenceBetweenLists } from "./difference.ts";

/**
 * A call is written `agent.tool`, followed by ` (error)` or ` (cancelled)` unless it succeeded. Where every trial made
 * the same calls, this is the list of them. Otherwise it says of each call how many trials made it.
 */
export const baselineToolCallsSchema = z.union([z.array(z.string()), z.record(z.string(), z.int().positive())]);

export type BaselineToolCalls = z.output<typeof baselineToolCallsSchema>;

const OUTCOME_SUFFIX_PATTERN = / \((error|cancelled)\)$/;

function outcomeSuffixOf({ error, errorKind, cancelled }: ToolOutcome): string {
  if (cancelled || errorKind === "cancelled") return " (cancelled)";
  return error === undefined ? "" : " (error)";
}

export function toolCallLabelsIn(events: readonly TraceEvent[]): string[] {
  const calls = new Map<number, string>();
  for (const event of events) {
    if (event.type === "tool_call") calls.set(event.id, `${event.agent}.${event.name}`);
    else if (event.type === "tool_result") calls.set(event.id, `${calls.get(event.id)}${outcomeSuffixOf(event)}`);
  }
  return [...calls.values()];
}

/** Sums up the calls of a case's trials, in memory that does not grow with their number. */
export class ToolCallTally {
  readonly #trialsByCall = new Map<string, number>();
  #first: string[] | undefined;
  #varied = false;
  #hash = 0n;

  add(calls: string[], trial: number): void {
    // Combined so that the order in which trials finish does not count.
    this.#hash ^= BigInt(`0x${hash("sha256", JSON.stringify([trial, calls])).slice(0, 16)}`);
    this.#first ??= calls;
    this.#varied ||= calls.length !== this.#first.length || this.#first.some((call, index) => call !== calls[index]);
    for (const call of new Set(calls)) this.#trialsByCall.set(call, (this.#trialsByCall.get(call) ?? 0) + 1);
  }

  toolCalls(): BaselineToolCalls {
    if (!this.#varied) return this.#first ?? [];
    return Object.fromEntries([...this.#trialsByCall].sort(([a], [b]) => (a < b ? -1 : 1)));
  }

  /** Of every trial's list of calls, where `toolCalls()` gives only counts. */
  hash(): string | undefined {
    return this.#varied ? this.#hash.toString(16) : undefined;
  }
}

interface CaseToolCalls {
  toolCalls: BaselineToolCalls;
  trials: number;
}

/** `realModel` says that a provider chose the calls, so that they differ by chance from one recording to the next. */
export function toolCallDifferences(
  before: CaseToolCalls,
  after: CaseToolCalls,
  realModel: boolean,
): BaselineDifference[] {
  const [was, is] = [before.toolCalls, after.toolCalls];
  if (Array.isArray(was) && Array.isArray(is)) {
    if (JSON.stringify(was) === JSON.stringify(is)) return [];
    return [differenceBetweenLists("tools", was, is, (at) => describeFirstDifference(was[at], is[at], at + 1))];
  }
  const [earlier, later] = [trialsByCall(before), trialsByCall(after)];
  const knownTools = new Set([...earlier.keys()].map(withoutOutcomeSuffix));
  const hasChanged = (call: string, then: number, now: number): boolean => {
    const stoppedSucceeding = earlier.has(withoutOutcomeSuffix(call)) && !later.has(withoutOutcomeSuffix(call));
    if (then === 0 && (!realModel || !knownTools.has(withoutOutcomeSuffix(call)) || stoppedSucceeding)) return true;
    // Fewer trials are bound to meet fewer calls.
    if (now === 0 && (then === before.trials || (!realModel && after.trials >= before.trials))) return true;
    const [[thenLow, thenHigh], [nowLow, nowHigh]] = [
      wilsonInterval(then / before.trials, before.trials),
      wilsonInterval(now / after.trials, after.trials),
    ];
    return thenHigh < nowLow || nowHigh < thenLow;
  };
  const differences = [...new Set([...earlier.keys(), ...later.keys()])].flatMap((call): BaselineDifference | [] => {
    const [then, now] = [earlier.get(call) ?? 0, later.get(call) ?? 0];
    if (!hasChanged(call, then, now)) return [];
    const change =
      then === 0
        ? "is new"
        : now === 0
          ? "no longer occurs"
          : `occurs ${now / after.trials > then / before.trials ? "more" : "less"} often`;
    const message = `The call ${call} ${change}.`;
    return { kind: "tools", message, baseline: describeTrialCount(then, before), now: describeTrialCount(now, after) };
  });
  if (differences.length > 0 || realModel || !Array.isArray(was)) return differences;
  return [{ kind: "tools", message: "The trials no longer all make the same tool calls in the same order." }];
}

const withoutOutcomeSuffix = (call: string): string => call.replace(OUTCOME_SUFFIX_PATTERN, "");

const describeTrialCount = (some: number, { trials }: CaseToolCalls): string =>
  `in ${formatCount(some)} of ${countWithNoun(trials, "trial")}`;

const trialsByCall = ({ toolCalls, trials }: CaseToolCalls): Map<string, number> =>
  new Map(Array.isArray(toolCalls) ? toolCalls.map((call) => [call, trials]) : Object.entries(toolCalls));

function describeFirstDifference(was: string | undefined, is: string | undefined, position: number): string {
  if (was === undefined) return `Tool call ${position} is new.`;
  if (is === undefined) return `Tool call ${position} is no longer made.`;
  if (withoutOutcomeSuffix(was) !== withoutOutcomeSuffix(is)) return `Tool call ${position} differs.`;
  const outcome = OUTCOME_SUFFIX_PATTERN.exec(is)?.[1];
  return `Tool call ${position} ${outcome === "error" ? "now fails" : outcome ? "is now cancelled" : "now succeeds"}.`;
}
