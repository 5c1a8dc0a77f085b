/** Lists the other choices that the model could have made in one run. */
import type { Faker } from "@faker-js/faker";
import type { Departure } from "../../engine/scenario/perturbation.ts";
import type { ToolDefinition, TraceEvent } from "../../engine/trace/events.ts";
import { type Json, parseToolArgumentsOrText } from "../../engine/trace/json.ts";
import { runFromEvents } from "../../engine/trace/views.ts";
import { argumentValueSource } from "../../simulators/faults/argument-values.ts";
import { FALLBACK_REPLY_TEXT } from "../../simulators/faults/fallback-answer.ts";
import { valuesAllowedBy } from "../../simulators/faults/schema-values.ts";
import { openTasksAfter } from "../../simulators/faults/task-exit-attempt.ts";
import type { PerturbationCandidate } from "./candidates.ts";
import type { AnsweredRequest, RunOutline } from "./outline.ts";

type DepartureChoice = Omit<Departure, "model" | "nth"> & { kind: string; isMinor?: boolean; after?: string };
type ModelToolCalls = AnsweredRequest["calls"];

const MAX_ARGUMENT_VARIANTS = 40;

export function departureCandidates({ events, requests, faulted }: RunOutline, faker: Faker): PerturbationCandidate[] {
  const result = runFromEvents(events, undefined);
  const source = argumentValueSource(result, faker);
  const variantsOf = (schema: Json, likely: Json | undefined): Json[] =>
    valuesAllowedBy(schema, source, likely).slice(0, MAX_ARGUMENT_VARIANTS);
  const argumentsByTool = new Map<string, Json[]>();
  const argumentsOf = ({ name, parameters }: ToolDefinition, agent: string): Json[] => {
    const key = `${agent}\0${name}`;
    const made = (): Json | undefined =>
      result.toolCalls.find((call) => call.agent === agent && call.name === name && !call.error)?.input;
    if (!argumentsByTool.has(key)) argumentsByTool.set(key, variantsOf(parameters, made()));
    return argumentsByTool.get(key) as Json[];
  };

  return requests.flatMap((position, at) => {
    const { name: agent, nth, seq, tools, calls, text } = position;
    const output = calls.length === 0 ? position.output?.schema : undefined;
    const mayBeTrapped = tools.length > 0 && !faulted && isFirstRequestInTaskState(events, position, requests[at - 1]);
    // What one tool has done, such as a booking or a check of identity, may be what another waits for.
    const lastDone = result.toolCalls.findLast((call) => call.seq < seq && !call.error)?.name;
    // The way out of a task may depend on the arguments that led into it, so each set of those is tried apart.
    const entry = result.toolCalls.findLast((call) => call.seq < seq && call.agent !== agent);
    const choices: DepartureChoice[] = [
      ...(mayBeTrapped
        ? [{ kind: "try every tool", triesEveryTool: true as const, after: JSON.stringify(entry?.input) }]
        : []),
      ...tools.flatMap((tool) =>
        argumentsOf(tool, agent).map((input, variant) => ({
          kind: `call ${tool.name}`,
          answers: [{ call: tool.name, input }],
          isMinor: variant > 0,
          after: variant === 0 ? lastDone : undefined,
        })),
      ),
      ...calls.flatMap((call) => {
        const schema = tools.find(({ name }) => name === call.name)?.parameters ?? null;
        const others = variantsOf(schema, call.input).slice(1);
        return others.map((input) => ({
          kind: `arguments ${call.name}`,
          ...callReplacementFields(calls, calls.with(calls.indexOf(call), { ...call, input })),
        }));
      }),
      ...rearrangedCallChoices(position, requests[at + 1]),
      ...(output ? variantsOf(output, parseToolArgumentsOrText(text)).slice(1) : []).map((value) => ({
        kind: "output",
        answers: JSON.stringify(value),
      })),
    ];
    return choices.map(({ kind, isMinor = false, after = "", ...choice }) => ({
      perturbation: { model: agent, nth, ...choice },
      seq,
      kind: `${agent} ${kind}`,
      target: JSON.stringify(choice) + after,
      isMinor,
    }));
  });
}

/** Whether a request is a task's first, or its first since a call, which may have closed the way out. */
function isFirstRequestInTaskState(
  events: readonly TraceEvent[],
  { name, seq }: AnsweredRequest,
  previous: AnsweredRequest | undefined,
): boolean {
  if (previous?.name === name && previous.calls.length === 0) return false;
  return openTasksAfter(events.slice(0, seq)).at(-1) === name;
}

/** The same calls, but left out, doubled, joined with the next ones, or in another order. */
function rearrangedCallChoices(
  { name, calls, mustCall, allowsParallelCalls, output }: AnsweredRequest,
  next: AnsweredRequest | undefined,
): DepartureChoice[] {
  if (calls.length === 0) return [];
  const names = calls.map((call) => call.name);
  const following = (next?.name === name && next.calls) || [];
  const both = [...calls, ...following];
  const parallel: (DepartureChoice | false)[] = [
    { kind: `double ${names}`, ...callReplacementFields(calls, [...calls, ...calls]) },
    following.length > 0 && { kind: `join ${names}`, ...callReplacementFields(both, both) },
    both.length > 1 && { kind: `reverse ${names}`, ...callReplacementFields(both, both.toReversed()) },
    ...calls.map(
      (call, at) =>
        calls.length > 1 && { kind: `skip ${call.name}`, ...callReplacementFields(calls, calls.toSpliced(at, 1)) },
    ),
  ];
  const choices = [
    { kind: `skip ${names}`, skips: names },
    !mustCall && !output && { kind: "talk", answers: FALLBACK_REPLY_TEXT, skips: names },
    ...(allowsParallelCalls ? parallel : []),
  ];
  return choices.filter((choice) => choice !== false);
}

const callReplacementFields = (
  made: ModelToolCalls,
  instead: ModelToolCalls,
): Pick<Departure, "answers" | "skips"> => ({
  answers: instead.map(({ name, input }) => ({ call: name, input })),
  skips: made.map(({ name }) => name),
});
