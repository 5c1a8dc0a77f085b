/** One conversation as its spans are read in order. It takes from each request only what no earlier span showed. */
import { isDeepStrictEqual } from "node:util";
import type { ProviderToolCall } from "../../engine/formats/openai.ts";
import { parseToolArgumentsOrText } from "../../engine/trace/json.ts";
import type { RecordedResponse } from "../../simulators/recording.ts";
import { callItem, type LogItem, skippedItem } from "./log-item.ts";
import type { LoggedSpan } from "./span.ts";

type ResultItem = Extract<LogItem, { role: "tool" }>;

const textsOf = (items: readonly LogItem[], role: "user" | "system"): string[] =>
  items.flatMap((item) => (item.role === role ? [item.text] : []));

export class SpanThreadBuilder {
  readonly #items: LogItem[] = [];
  readonly #unusedToolSpans: Set<LoggedSpan>;
  /** For each call whose result no request has shown yet, the place that is kept for it in `#items`. */
  readonly #awaited = new Map<ProviderToolCall, { index: number; span: LoggedSpan | undefined }>();
  readonly #knownUserTexts = new Set<string>();
  #turn = { userTexts: [] as string[], calledTools: new Set<string>(), isAnswered: false, traceId: "" };
  #callerTurnCount = 0;
  /** Those of the leading agent's latest request. */
  #instructions = "";
  #hasInstructions = false;

  constructor(toolSpans: readonly LoggedSpan[]) {
    this.#unusedToolSpans = new Set(toolSpans);
  }

  /** Whether it is the app's own question, as for a title: other instructions, and none of the caller's words. */
  isSideRequest(input: readonly LogItem[], { traceId }: LoggedSpan): boolean {
    const userTexts = textsOf(input, "user");
    const isUnrelated = userTexts.length > 0 && !userTexts.some((text) => this.#knownUserTexts.has(text));
    const isAnswerInIt = input.some(({ role }) => role === "assistant");
    return (
      traceId === this.#turn.traceId &&
      isUnrelated &&
      !isAnswerInIt &&
      textsOf(input, "system").join("\n") !== this.#instructions
    );
  }

  addRequest(input: readonly LogItem[], { traceId }: LoggedSpan): void {
    const talk = input.filter(({ role }) => role !== "system");
    const lastAnswer = talk.findLastIndex(({ role }) => role === "assistant");
    const lastKnown = talk.findLastIndex(
      (item, index) => index < lastAnswer && item.role === "user" && this.#knownUserTexts.has(item.text),
    );
    let rest = talk.slice(lastKnown + 1);
    if (this.#items.length > 0) {
      const firstUser = rest.findIndex(({ role }) => role === "user");
      for (const item of rest.splice(0, firstUser < 0 ? rest.length : firstUser)) this.#addIfUnseen(item);
      // A retry, or another agent, is sent the turn's words again.
      const turn = this.#turn;
      const mayRepeat = !turn.isAnswered || (turn.traceId === traceId && lastAnswer < 0);
      const repeats = turn.userTexts.every((text, index) => Object(rest[index]).text === text);
      if (mayRepeat && repeats) rest = rest.slice(turn.userTexts.length);
    } else this.#addFirstInstructions(input);
    for (const item of rest) {
      if (item.role === "user") this.#addUserMessage(item.text, traceId);
      else if (item.role === "tool") this.addResults([item]);
      else this.addAnswer([item]);
    }
  }

  /** Adds those of `turns`, which count from the first, that it has not been given before. */
  addCallerTurns(turns: readonly LogItem[]): void {
    for (const turn of turns.slice(this.#callerTurnCount)) this.#items.push(turn);
    this.#callerTurnCount = Math.max(this.#callerTurnCount, turns.length);
  }

  /** Takes from a request's messages the results that are awaited. */
  addResults(input: readonly LogItem[]): void {
    const lastAnswer = input.findLastIndex(({ role }) => role === "assistant");
    for (const [position, result] of input.entries()) {
      if (result.role !== "tool") continue;
      const awaited = [...this.#awaited];
      const isLatest = position > lastAnswer;
      const [call, place] =
        awaited.find(([{ id }]) => id && id === result.id) ??
        awaited.find(([{ id, name }]) => isLatest && !(id && result.id) && (result.name ?? name) === name) ??
        [];
      if (!call || !place) continue;
      this.#awaited.delete(call);
      const traced = place.span && resultOfToolSpan(place.span, call);
      // A tool's span has the error itself, where the model may have been told only that there was one.
      this.#items[place.index] = traced?.failed ? traced : { ...result, id: call.id, durationMs: traced?.durationMs };
    }
  }

  setLeader(agent: string | undefined, input: readonly LogItem[]): void {
    const system = input.filter(({ role }) => role === "system");
    this.#addFirstInstructions(system);
    this.#instructions = textsOf(system, "system").join("\n");
    if (agent !== undefined) this.#items.push({ role: "handoff", agent });
  }

  addAnswer(
    answer: readonly LogItem[],
    facts?: Pick<RecordedResponse, "agent" | "isFromSubAgent" | "latencyMs">,
  ): void {
    const responses = answer.filter((item) => item.role === "assistant");
    const calls = responses.flatMap((response) => response.calls);
    if (!facts?.isFromSubAgent) this.#addFirstInstructions(answer);
    for (const item of answer) {
      // A span's own word on its agent goes before that of a message.
      if (item.role === "handoff" && (facts?.agent !== undefined || facts?.isFromSubAgent)) continue;
      if (item.role === "tool" || item.role === "system") continue;
      // All that one model call gave is one response.
      const isPart = facts && item !== responses[0];
      this.#items.push(item.role === "assistant" && facts ? { ...item, ...facts, isPart } : item);
    }
    for (const call of calls) {
      const span = this.#takeToolSpan(call);
      const index = this.#items.push(span ? resultOfToolSpan(span, call) : { role: "none" }) - 1;
      this.#awaited.set(call, { index, span });
      this.#turn.calledTools.add(call.name);
    }
    this.addResults(answer);
    if (responses.length > 0 && !facts?.isFromSubAgent)
      this.#turn.isAnswered = calls.length === 0 && responses.every(({ error }) => error === undefined);
  }

  /** For a trace with no span of the model that asked for its tools. */
  addToolSpansAsCalls(traceId: string): void {
    for (const { traceId: own, toolCallId: id, toolName: name = "", input } of this.#unusedToolSpans) {
      if (own === traceId) this.addAnswer([callItem({ id, name, arguments: input.decoded().asText })], {});
    }
  }

  end(): LogItem[] {
    return [...this.#items, ...[...this.#unusedToolSpans].map(() => skippedItem("tool span that no model asked for"))];
  }

  #addFirstInstructions(items: readonly LogItem[]): void {
    if (this.#hasInstructions) return;
    const system = items.filter(({ role }) => role === "system");
    this.#hasInstructions = system.length > 0;
    this.#items.push(...system);
  }

  #addUserMessage(text: string, traceId: string): void {
    const continuesTurn = this.#items.at(-1)?.role === "user";
    if (!continuesTurn) this.#turn = { userTexts: [], calledTools: new Set(), isAnswered: false, traceId };
    this.#turn.userTexts.push(text);
    this.#knownUserTexts.add(text);
    this.#items.push({ role: "user", text });
  }

  /** Some tools log an answer without its calls, which then show only in the next request. */
  #addIfUnseen(item: LogItem): void {
    if (item.role === "tool") this.addResults([item]);
    const calls = item.role === "assistant" ? item.calls.filter(({ name }) => !this.#turn.calledTools.has(name)) : [];
    if (calls.length > 0) this.addAnswer(calls.map(callItem));
  }

  /** Without ids, it is the tool's first span with the same arguments, or else its first. */
  #takeToolSpan({ id, name, arguments: text }: ProviderToolCall): LoggedSpan | undefined {
    const input = parseToolArgumentsOrText(text);
    let found: LoggedSpan | undefined;
    for (const span of this.#unusedToolSpans) {
      const hasIds = id && span.toolCallId;
      // Instrumentations put words before the name, as in "execute_tool find".
      if (hasIds ? span.toolCallId !== id : !` ${span.toolName}`.endsWith(` ${name}`)) continue;
      const isCertain = hasIds || isDeepStrictEqual(span.input.decoded().value, input);
      if (isCertain || !found) found = span;
      if (isCertain) break;
    }
    if (found) this.#unusedToolSpans.delete(found);
    return found;
  }
}

function resultOfToolSpan({ output, error, startMs, endMs }: LoggedSpan, { id, name }: ProviderToolCall): ResultItem {
  const durationMs =
    startMs === undefined || endMs === undefined ? undefined : Math.max(0, Math.round(endMs - startMs));
  return { role: "tool", id, name, text: error ?? output.asText, failed: error !== undefined || undefined, durationMs };
}
