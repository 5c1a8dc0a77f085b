/**
 * A log does not say which words were the model's and which the app's own, nor when the app asks its model and when it
 * does not. This finds out, by playing the conversation to the agent once with a model that follows the log.
 */

import { ANY_AGENT, type ModelRequest } from "../../engine/host/model.ts";
import type { Model } from "../../engine/host/scope.ts";
import type { Scenario } from "../../engine/scenario/scenario.ts";
import { MAIN_SESSION_ID, type TraceEvent } from "../../engine/trace/events.ts";
import { isAgentNamed, withoutSharedIdSuffixes } from "../../engine/trace/shared-id.ts";
import type { ToolCall } from "../../engine/trace/views.ts";
import { script } from "../../simulators/callers/script.ts";
import { allRecordedResponses, type RecordedResponse, type Recording } from "../../simulators/recording.ts";
import { countSkipped, type SkippedCounts } from "../logs/log.ts";
import { isEmptyResponse } from "../logs/normalise-turns.ts";
import { prepareRun, runPrepared } from "../run/run.ts";

export interface FittedScript {
  /** What the agent's model is to answer, under the names that the agent has. */
  responses: RecordedResponse[];
  /** The agents that took over in the log. Empty if the agent's names are not the log's. */
  reaches: string[];
  /** Whether the script itself leaves a turn without words. */
  hasSilentTurn: boolean;
  /** The calls as they went when the conversation was played. */
  toolCalls: readonly ToolCall[];
  /** Why the conversation could not be played to its end. */
  cutShortBy: string | undefined;
}

/** The opening, or one turn. */
interface TurnResponses {
  waiting: RecordedResponse[];
  given: { response: RecordedResponse; asker: string }[];
}

export async function fitScriptToAgent(
  recording: Recording,
  options: Pick<Scenario, "name" | "agent" | "state" | "startDate" | "tools">,
  skipped: SkippedCounts,
  repeatSideEffects: boolean,
): Promise<FittedScript> {
  const logged = allRecordedResponses(recording);
  const stretches = [recording.opening, ...recording.turns.map(({ responses }) => responses)].map(
    (responses): TurnResponses => ({ waiting: [...responses], given: [] }),
  );
  const handoffs = [...new Set(logged.flatMap((response) => response.handoffs ?? []))];
  const caller = script(recording.turns.map(({ text }) => text));
  const model = modelFollowingLog(stretches, logged, handoffs);
  const prepared = prepareRun({ ...options, caller, model }, {}, "the import");
  // A logged refund has been paid once already.
  if (!repeatSideEffects) prepared.job.onSideEffect = () => false;
  const { events, toolCalls, failures } = await runPrepared(prepared);

  const wasCutShort = !events.some((event) => event.type === "ending" && event.reason !== "failure");
  const spoken = speechByTurn(events);
  const main = stretches.flatMap(({ given }) => given.filter(({ response }) => !response.isFromSubAgent));
  // Only the first agent's name can be compared: a later one may differ because of the very bug.
  const first = main.find(({ response }) => !isEmptyResponse(response));
  const firstName = first?.response.agent;
  const keepsNames = firstName === undefined ? handoffs.length > 0 : isAgentNamed(first?.asker, firstName);
  if (firstName !== undefined && !keepsNames)
    countSkipped(
      skipped,
      "agent's name that yours does not have",
      new Set(logged.flatMap(({ agent }) => agent ?? [])).size,
    );
  const mainAskers = new Set(main.map(({ asker }) => asker));
  const nameOf = (response: RecordedResponse, asker?: string): string | undefined => {
    if (response.isFromSubAgent && asker !== undefined) return keepsNames || !mainAskers.has(asker) ? asker : undefined;
    if (!keepsNames) return response.isFromSubAgent ? response.agent : undefined;
    return (isEmptyResponse(response) ? asker : undefined) ?? response.agent ?? main[0]?.asker;
  };

  const responses = stretches.flatMap(({ given, waiting }, turn) => {
    const speeches = spoken[turn] ?? [];
    const own = speeches.filter(
      (speech) => !given.some(({ response: { text } }) => text.trim() && speech.includes(text.trim())),
    );
    const asked = given.map(({ response, asker }) => {
      const wasSpoken = speeches.some((speech) => speech.includes(response.text.trim()));
      return { ...(wasSpoken ? withoutAppSpokenLines(response, own) : response), agent: nameOf(response, asker) };
    });
    const unasked = waiting
      .map((response) => ({ ...withoutAppSpokenLines(response, own), agent: nameOf(response) }))
      .filter((response) => !isEmptyResponse(response) || (wasCutShort && turn > 0 && waiting.some(isEmptyResponse)));
    const wasStoppedInOpening = wasCutShort && spoken.length === 1;
    if (turn > 0 || asked.length > 0 || wasStoppedInOpening) return [...asked, ...unasked];
    countSkipped(skipped, "greeting that your agent does not ask its model for", unasked.length);
    return [];
  });
  const isSilent = ({ given, waiting }: TurnResponses): boolean => {
    const all = [...given.map(({ response }) => response), ...waiting].filter(({ isFromSubAgent }) => !isFromSubAgent);
    const wasAsked = wasCutShort || !waiting.some(isEmptyResponse);
    return wasAsked && all.every(({ text }) => text.trim() === "");
  };
  const wasUnanswered = wasCutShort || failures.some(({ code }) => code === "invariant.turn-unanswered");
  const isStackKnown = keepsNames && !events.some(({ type }) => type === "stack_uncertain");
  return {
    responses,
    reaches: isStackKnown ? handoffs : [],
    hasSilentTurn: wasUnanswered && stretches.slice(1).some(isSilent),
    toolCalls,
    cutShortBy: wasCutShort ? failures[0]?.message : undefined,
  };
}

function modelFollowingLog(
  stretches: readonly TurnResponses[],
  logged: readonly RecordedResponse[],
  handoffs: readonly string[],
): Model {
  // Such as a task group, which asks its model only for a summary that no log has.
  const agentsWithoutWords = handoffs.filter((name) => !logged.some(({ agent }) => agent === name));
  return {
    scripted: [ANY_AGENT],
    calledTools: new Set(logged.flatMap(({ calls }) => calls.map(({ name }) => name))),
    open({ trace: { events } }) {
      let [turn, seen] = [0, 0];
      return {
        async respond(request) {
          for (; seen < events.length; seen++) if (events[seen]?.type === "caller_turn") turn++;
          const stretch = stretches[turn] as TurnResponses;
          const isUnlogged = agentsWithoutWords.includes(withoutSharedIdSuffixes(request.agent));
          const response = isUnlogged
            ? { agent: request.agent, text: "", calls: [] }
            : takeResponse(stretch, request, events);
          stretch.given.push({ response, asker: request.agent });
          if (response.error !== undefined) throw new Error(response.error);
          return { text: response.text, calls: response.calls.map(({ name, input }) => ({ name, input })) };
        },
      };
    },
  };
}

function takeResponse(
  { waiting, given }: TurnResponses,
  { agent, session }: ModelRequest,
  events: readonly TraceEvent[],
): RecordedResponse {
  const isFromSubAgent = session !== MAIN_SESSION_ID || undefined;
  const candidates = waiting.filter((response) => response.isFromSubAgent === isFromSubAgent);
  const logged = (isFromSubAgent && candidates.find((response) => response.agent === agent)) || candidates[0];
  if (logged) return waiting.splice(waiting.indexOf(logged), 1)[0] as RecordedResponse;
  if (!isFromSubAgent) return { text: "", calls: [] };
  // The log has only the sub-agent's final answer, as the result of the call that started it.
  const callerAt = given.findLastIndex(({ response }) => !response.isFromSubAgent);
  const spawn = events.findLast(
    (event) => event.type === "transition" && event.kind === "spawn" && event.session === session,
  );
  const calls = given[callerAt]?.response.calls ?? [];
  const named = calls.filter(({ name }) => spawn?.type === "transition" && spawn.cause.endsWith(` ${name}`));
  const answered = new Set(given.slice(callerAt + 1).map(({ response }) => response.text));
  const results = (named.length > 0 ? named : calls).map(({ result = "" }) => result);
  return { isFromSubAgent, text: results.find((text) => !answered.has(text)) ?? results[0] ?? "", calls: [] };
}

function speechByTurn(events: readonly TraceEvent[]): string[][] {
  const turns: string[][] = [[]];
  for (const event of events) {
    if (event.type === "caller_turn") turns.push([]);
    if (event.type === "speech") turns.at(-1)?.push(event.text);
  }
  return turns;
}

/** A logged line that the caller talked over is only the start of what the app says. */
function withoutAppSpokenLines(response: RecordedResponse, own: readonly string[]): RecordedResponse {
  const ownLines = own.flatMap((speech) => speech.split("\n"));
  const isOwn = (line: string): boolean =>
    line.trim() !== "" && ownLines.some((each) => each.trim().startsWith(line.trim()));
  const lines = response.text.split("\n");
  if (response.isFromSubAgent || !lines.some(isOwn)) return response;
  return {
    ...response,
    text: lines
      .filter((line) => !isOwn(line))
      .join("\n")
      .trim(),
  };
}
