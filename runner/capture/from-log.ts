/** Turns a logged conversation into a scenario for the user's agent: the user is the caller, and the assistant is the model's script. */
import { isDeepStrictEqual } from "node:util";
import type { Scenario } from "../../engine/scenario/scenario.ts";
import type { ToolErrorKind } from "../../engine/trace/events.ts";
import type { Json } from "../../engine/trace/json.ts";
import type { ToolCall } from "../../engine/trace/views.ts";
import { allRecordedResponses, type RecordedCall, type RecordedResponse } from "../../simulators/recording.ts";
import { scriptedTool } from "../../simulators/scripted-tool.ts";
import type { LoggedConversation, SkippedCounts } from "../logs/log.ts";
import { fitScriptToAgent } from "./fit-script.ts";
import { hasFailed, hasParsedArguments, loggedOutputOf, mockResultOf } from "./logged-outcome.ts";
import { modelScriptsByAgent, type ScenarioData } from "./scenario-file.ts";

/** The agent that scenarios are written for, and what they are to hold it to. */
export interface ImportTarget {
  /** As the scenario file names them. */
  references: { agent: string; state: string | undefined };
  code: Pick<Scenario, "agent" | "state">;
  /** The tools whose logged results are played back, or true for all that can be. */
  played: readonly string[] | true;
  /** Picks the calls whose logged result was wrong. */
  wrongCallsOf(calls: readonly RecordedCall[]): RecordedCall[];
  allowsErrors: boolean;
  repeatSideEffects: boolean;
}

export interface ImportedScenario {
  data: ScenarioData;
  /** The tools whose calls failed in the log, and must now succeed: a name for each call. */
  failedCalls: string[];
  warnings: string[];
}

const CONTROL_TOOL_PATTERN = /^(transfer|hand_?off|delegate)|^(task|agent_handoff|go_back|end_call)$/i;

export async function scenarioForAgent(
  name: string,
  conversation: LoggedConversation,
  target: ImportTarget,
  skipped: SkippedCounts,
): Promise<ImportedScenario> {
  const logged = allRecordedResponses(conversation);
  const loggedCalls = logged.flatMap(({ calls }) => calls);
  const wrong = target.wrongCallsOf(loggedCalls);
  const playedNames = new Set(target.played === true ? toolsThatMoveNoControl(logged) : target.played);
  for (const call of wrong) playedNames.delete(call.name);
  const played = [...playedNames].flatMap((tool) => {
    const calls = loggedCalls.filter((call) => call.name === tool && hasParsedArguments(call));
    return calls.length > 0 ? [[tool, calls.map(mockResultOf)] as const] : [];
  });
  const { startDate } = conversation;
  const tools = Object.fromEntries(played.map(([tool, results]) => [tool, scriptedTool(results)]));
  const options = { name, ...target.code, startDate, ...(played.length > 0 && { tools }) };
  const { responses, reaches, hasSilentTurn, toolCalls, cutShortBy } = await fitScriptToAgent(
    conversation,
    options,
    skipped,
    target.repeatSideEffects,
  );

  const scripted = responses.flatMap((response) => response.calls);
  const madeCalls = pairWithMadeCalls(scripted, toolCalls);
  const calls = scripted.filter((call) => hasObservableResult(call, madeCalls.get(call)?.errorKind));
  // No tool can be mended to take arguments that are not JSON.
  const isMalformed = (call: RecordedCall): boolean =>
    !hasParsedArguments(call) && madeCalls.get(call)?.errorKind === "invalid-input";
  const keepsOutcome = (call: RecordedCall): boolean =>
    !wrong.includes(call) && (target.allowsErrors || playedNames.has(call.name) || isMalformed(call));
  const expected = calls.flatMap((call): Json[] => {
    if (!keepsOutcome(call)) return [call.name];
    if (call.failed || isMalformed(call)) return [{ name: call.name, error: true }];
    // A log does not say whether the real tool threw such words or returned them.
    return hasFailed(call) && !playedNames.has(call.name) ? [] : [call.name];
  });
  const failed = calls.filter((call) => hasFailed(call) && !keepsOutcome(call));
  const faulty = [...new Set([...wrong, ...failed])];
  const forbidden = faulty.filter((call) => !call.failed).flatMap((call) => neverCallsPatternsOf(call, calls));
  const expect = {
    reaches: reaches.length > 0 ? reaches : undefined,
    calls: expected.length > 0 ? expected : undefined,
    // Sub-agents that run side by side make their calls in an order that depends on their latencies.
    callsInAnyOrder:
      (expected.length > 0 && responses.some((each) => each.isFromSubAgent && each.calls.length > 0)) || undefined,
    neverCalls: forbidden.length > 0 ? forbidden : undefined,
    failures: hasSilentTurn ? "invariant.turn-unanswered" : undefined,
  };
  const data = {
    name,
    ...target.references,
    startDate,
    caller: conversation.turns.map(({ text }) => text),
    model: modelScriptsByAgent(responses),
    tools: played.length > 0 ? Object.fromEntries(played) : undefined,
    expect: Object.values(expect).some(Boolean) ? expect : undefined,
  };
  const warnings = [
    ...(cutShortBy ? [`It could not be played to its end, so check the rest of its script. ${cutShortBy}`] : []),
    ...faulty
      .filter((call) => succeedsWithDifferentResult(call, madeCalls.get(call)))
      .map(
        (call) =>
          `${call.name} does not go wrong here as it did in the log. If it is not mended yet, give the scenario the incident's state or http.`,
      ),
  ];
  return { data, failedCalls: failed.map((call) => call.name), warnings };
}

/** A stand-in cannot hand off, delegate or start a sub-agent. */
function toolsThatMoveNoControl(responses: readonly RecordedResponse[]): string[] {
  const namesOf = (some: readonly RecordedResponse[]): string[] =>
    some.flatMap(({ calls }) => calls.map(({ name }) => name));
  const moving = responses.filter(
    ({ handoffs, isFromSubAgent }, index) => handoffs || (!isFromSubAgent && responses[index + 1]?.isFromSubAgent),
  );
  const excluded = new Set(namesOf(moving));
  return namesOf(responses).filter((name) => !excluded.has(name) && !CONTROL_TOOL_PATTERN.test(name));
}

/** Pairs each tool's logged calls, in order, with those that were made when the conversation was played. */
function pairWithMadeCalls(
  calls: readonly RecordedCall[],
  made: readonly ToolCall[],
): Map<RecordedCall, ToolCall | undefined> {
  const madeByName = new Map(made.map(({ name }): [string, ToolCall[]] => [name, []]));
  for (const call of made.toReversed()) madeByName.get(call.name)?.push(call);
  return new Map(calls.map((call) => [call, madeByName.get(call.name)?.pop()]));
}

/** One that still waits for its task at the hang-up cannot, nor one whose result an app shows to no model. */
const hasObservableResult = ({ result, failed }: RecordedCall, errorKind: ToolErrorKind | undefined): boolean =>
  errorKind !== "unobserved" && !(errorKind === "cancelled" && (result === undefined || failed));

const succeedsWithDifferentResult = (call: RecordedCall, made: ToolCall | undefined): boolean =>
  made?.durationMs !== undefined &&
  made.error === undefined &&
  made.output !== call.result &&
  !isDeepStrictEqual(made.output, loggedOutputOf(call));

/** The patterns of a call that gives the logged result again, as a value or as its JSON. */
function neverCallsPatternsOf(call: RecordedCall, calls: readonly RecordedCall[]): Json[] {
  const isCalledAgain = calls.some((other) => other !== call && other.name === call.name);
  const input = isCalledAgain && hasParsedArguments(call) ? (call.input ?? undefined) : undefined;
  const outputs = new Set([loggedOutputOf(call), call.result ?? ""]);
  // As a whole output, `{}` would match every object.
  return [...outputs].flatMap((output) =>
    JSON.stringify(output) === "{}" ? [] : [{ name: call.name, input, output }],
  );
}
