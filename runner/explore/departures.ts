/** Lists the other choices that the model could have made in one run. */
import type { Faker } from "@faker-js/faker";
import { type ModelResponse, toolDefinitionsOf } from "../../engine/host/model.ts";
import type { Departure } from "../../engine/scenario/perturbation.ts";
import type { ToolDefinition, TraceEvent } from "../../engine/trace/events.ts";
import { type Json, parseToolArgumentsOrText } from "../../engine/trace/json.ts";
import { firstSeqAfterPlayback } from "../../engine/trace/views.ts";
import { argumentValueSource } from "../../simulators/faults/argument-values.ts";
import { callableToolsOf, FALLBACK_REPLY_TEXT } from "../../simulators/faults/fallback-answer.ts";
import type { ModelCallPosition } from "../../simulators/faults/probe.ts";
import { valuesAllowedBy } from "../../simulators/faults/schema-values.ts";
import { openTasksAfter } from "../../simulators/faults/task-exit-attempt.ts";
import type { RunResultWithProbe } from "../run/perturbed.ts";
import type { PerturbationCandidate } from "./candidates.ts";

type Choice = Omit<Departure, "model" | "nth"> & { kind: string; isMinor?: boolean };
type Calls = NonNullable<ModelResponse["calls"]>;

const MAX_ARGUMENT_VARIANTS = 40;

export function departureCandidates({ result, probe }: RunResultWithProbe, faker: Faker): PerturbationCandidate[] {
  // The attempt has tried every call already.
  if (probe.exitAttempt) return [];
  const firstSeq = firstSeqAfterPlayback(result.events);
  const asked = probe.modelCalls.filter(
    ({ seq, request, response }) => seq >= firstSeq && response && request.speculation?.outcome !== "discarded",
  );
  const source = argumentValueSource(result, faker);
  const variantsOf = (schema: Json, likely: Json | undefined): Json[] =>
    valuesAllowedBy(schema, source, likely).slice(0, MAX_ARGUMENT_VARIANTS);
  const argumentsByTool = new Map<string, Json[]>();
  const argumentsOf = ({ name, parameters }: ToolDefinition, agent: string): Json[] => {
    const key = `${agent}\0${name}`;
    const made = (): Json | undefined =>
      result.toolCalls.find((call) => call.agent === agent && call.name === name)?.input;
    if (!argumentsByTool.has(key)) argumentsByTool.set(key, variantsOf(parameters, made()));
    return argumentsByTool.get(key) as Json[];
  };

  return asked.flatMap((position, at) => {
    const { name: agent, nth, seq, request, response } = position;
    const tools = toolDefinitionsOf(callableToolsOf(request).tools);
    const calls = response?.calls ?? [];
    const output = calls.length === 0 ? request.wire?.request.output?.schema : undefined;
    const mayBeTrapped = tools.length > 0 && !probe.faulted && isNewStateOfTask(result.events, position, asked[at - 1]);
    const choices: Choice[] = [
      ...(mayBeTrapped ? [{ kind: "try every tool", triesEveryTool: true as const }] : []),
      ...tools.flatMap((tool) =>
        argumentsOf(tool, agent).map((input, variant) => ({
          kind: `call ${tool.name}`,
          answers: [{ call: tool.name, input }],
          isMinor: variant > 0,
        })),
      ),
      ...calls.flatMap((call) => {
        const schema = tools.find(({ name }) => name === call.name)?.parameters ?? null;
        const others = variantsOf(schema, call.input).slice(1);
        return others.map((input) => ({
          kind: `arguments ${call.name}`,
          ...replacing(calls, calls.with(calls.indexOf(call), { ...call, input })),
        }));
      }),
      ...reshapedCalls(position, asked[at + 1]),
      ...(output ? variantsOf(output, parseToolArgumentsOrText(response?.text ?? "")).slice(1) : []).map((value) => ({
        kind: "output",
        answers: JSON.stringify(value),
      })),
    ];
    return choices.map(({ kind, isMinor = false, ...choice }) => ({
      perturbation: { model: agent, nth, ...choice },
      seq,
      kind: `${agent} ${kind}`,
      target: JSON.stringify(choice),
      isMinor,
    }));
  });
}

/** Whether a request is a task's first, or its first since a call, which may have closed the way out. */
function isNewStateOfTask(
  events: readonly TraceEvent[],
  { name, seq }: ModelCallPosition,
  previous: ModelCallPosition | undefined,
): boolean {
  if (previous?.name === name && !previous.response?.calls?.length) return false;
  return openTasksAfter(events.slice(0, seq)).at(-1) === name;
}

/** The same calls, but left out, doubled, joined with the next ones, or in another order. */
function reshapedCalls({ name, request, response }: ModelCallPosition, next: ModelCallPosition | undefined): Choice[] {
  const calls = response?.calls ?? [];
  if (calls.length === 0) return [];
  const names = calls.map((call) => call.name);
  const following = (next?.name === name && next.response?.calls) || [];
  const both = [...calls, ...following];
  const { mustCall } = callableToolsOf(request);
  const { parallel_tool_calls, parallelToolCalls = parallel_tool_calls } = {
    ...request.wire?.request.settings,
    ...request.settings,
  };
  const parallel: (Choice | false)[] = [
    { kind: `double ${names}`, ...replacing(calls, [...calls, ...calls]) },
    following.length > 0 && { kind: `join ${names}`, ...replacing(both, both) },
    both.length > 1 && { kind: `reverse ${names}`, ...replacing(both, both.toReversed()) },
    ...calls.map(
      (call, at) => calls.length > 1 && { kind: `skip ${call.name}`, ...replacing(calls, calls.toSpliced(at, 1)) },
    ),
  ];
  const choices = [
    { kind: `skip ${names}`, skips: names },
    !mustCall && !request.wire?.request.output && { kind: "talk", answers: FALLBACK_REPLY_TEXT, skips: names },
    ...(parallelToolCalls === false ? [] : parallel),
  ];
  return choices.filter((choice) => choice !== false);
}

const replacing = (made: Calls, instead: Calls): Pick<Departure, "answers" | "skips"> => ({
  answers: instead.map(({ name, input }) => ({ call: name, input })),
  skips: made.map(({ name }) => name),
});
