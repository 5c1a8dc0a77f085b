/** Plays the first turns of a recording as the caller and the model, and then passes to the scenario's own. The tools really run. */

import type { Line } from "../engine/host/line.ts";
import type { Middleware } from "../engine/host/middleware.ts";
import type { ModelRequest, ModelResponse } from "../engine/host/model.ts";
import type { Scope } from "../engine/host/scope.ts";
import { redactedExcerptOf } from "../engine/input/redact.ts";
import { containsText } from "../engine/scoring/contains-text.ts";
import type { TraceEvent, Usage } from "../engine/trace/events.ts";
import { jsonValueToText } from "../engine/trace/json.ts";
import { isAgentNamed } from "../engine/trace/shared-id.ts";
import { stackSequenceOf, type ToolCall, toolCallsOf, utterancesOf } from "../engine/trace/views.ts";
import { ChangedIds } from "./changed-ids.ts";
import { createUnusedStepCallback, deliverAfterLatency } from "./models/playback.ts";
import { allRecordedResponses, type RecordedCall, type RecordedResponse, type Recording } from "./recording.ts";

export interface PlaybackSource extends Recording {
  /** What messages call it. */
  name: string;
  /** The stack after its last turn, if that is known. */
  finalStack?: string;
}

const ZERO_USAGE: Usage = {
  inputTokens: 0,
  cachedTokens: 0,
  outputTokens: 0,
  costUsd: 0,
  uncachedCostUsd: 0,
  source: "reported",
};
const KEYPAD_TURN_PATTERN = /^\[keypad: ([0-9*#A-D]+)\]$/;

export class PlaybackMiddleware implements Middleware {
  readonly #source: PlaybackSource;
  readonly #scope: Scope;
  /** 0 before the caller's first words, and unset once the playback is over. */
  #turn: number | undefined = 0;
  /** The responses of this turn that no request has taken. */
  #unused: Set<RecordedResponse>;
  /** By name, the recorded calls that have not begun, in order. */
  readonly #pendingCalls = new Map<string, RecordedCall[]>();
  readonly #recordedCallsById = new Map<number, RecordedCall>();
  readonly #changedIds = new ChangedIds();
  readonly #unsubscribe: () => void;

  constructor(source: PlaybackSource, scope: Scope) {
    this.#source = source;
    this.#scope = scope;
    this.#unused = new Set(source.opening);
    for (const call of allRecordedResponses(source).flatMap(({ calls }) => calls)) {
      if (!this.#pendingCalls.get(call.name)?.push(call)) this.#pendingCalls.set(call.name, [call]);
    }
    this.#unsubscribe = scope.trace.subscribe((event) => this.#pairWithRecordedCall(event));
  }

  readonly model: Middleware["model"] = (invocation, next) =>
    this.#turn !== undefined && invocation.by === "agent" ? this.#respond(invocation.request) : next(invocation);

  readonly line: Middleware["line"] = async (line, next) => {
    const { trace } = this.#scope;
    await this.#finishTurn(line, 0);
    for (const [index, { text, responses }] of this.#source.turns.entries()) {
      [this.#turn, this.#unused] = [index + 1, new Set(responses)];
      const [firstSeq, keys] = [trace.events.length, KEYPAD_TURN_PATTERN.exec(text)?.[1]];
      await (keys ? line.press(keys) : line.say(this.#changedIds.replaceInText(text)));
      await this.#finishTurn(line, firstSeq);
    }
    const problem = this.#differingOutcome() ?? this.#differingStack();
    this.#turn = undefined;
    this.#unsubscribe();
    if (problem) return this.#diverge(problem);
    trace.record({ type: "playback_ended" });
    return next(line);
  };

  async #respond(request: ModelRequest): Promise<ModelResponse> {
    const unused = this.#unused;
    const recorded = [...unused].find(({ agent }) => agent === undefined || isAgentNamed(request.agent, agent));
    if (!recorded) {
      // A speculative request needs an answer only if the framework keeps it.
      const { speculation } = request;
      if (speculation && (await new Promise((resolve) => speculation.onOutcome(resolve))) === "discarded") return {};
      const [next] = unused;
      const inRecording = next ? `the recording has ${next.agent} ask` : "the recording has no further answer";
      return this.#diverge(`${request.agent} asked its model, but ${inRecording}.`);
    }
    const missing = recorded.calls.find(({ name, failed }) => !failed && !request.tools.includes(name));
    if (missing) return this.#diverge(`The recording calls ${missing.name}, but ${request.agent} has no such tool.`);
    unused.delete(recorded);
    const giveBack = createUnusedStepCallback(request, this.#scope, () => {
      if (this.#unused === unused) this.#unused = new Set([recorded, ...unused]);
    });
    const calls = recorded.calls.map(({ name, input }) => ({ name, input: this.#changedIds.replaceInJson(input) }));
    const finishReason = calls.length > 0 ? "tool-calls" : "stop";
    const response: ModelResponse = {
      text: this.#changedIds.replaceInText(recorded.text),
      calls,
      finishReason,
      usage: ZERO_USAGE,
    };
    return deliverAfterLatency({ response, error: recorded.error }, request, this.#scope, giveBack);
  }

  #pairWithRecordedCall(event: TraceEvent): void {
    if (event.type === "tool_call") {
      const recorded = this.#pendingCalls.get(event.name)?.shift();
      if (recorded) this.#recordedCallsById.set(event.id, recorded);
    } else if (event.type === "tool_result" && event.output !== undefined) {
      this.#changedIds.learn(this.#recordedCallsById.get(event.id)?.result ?? "", jsonValueToText(event.output));
    }
  }

  async #finishTurn(line: Line, firstSeq: number): Promise<void> {
    await line.settled();
    if (line.ended) return this.#diverge("The conversation ended, so no turn can follow.");
    const spoken = utterancesOf(this.#scope.trace.events.slice(firstSeq)).filter(({ role }) => role === "assistant");
    const said = spoken.map(({ text }) => text).join(" ");
    // A log does not tell the words that an agent's code says from its model's.
    const left = [...this.#unused].find(
      ({ text, calls }) => calls[0] || (text.trim() && !containsText(said, this.#changedIds.replaceInText(text))),
    );
    if (!left) return;
    const answer = left.calls[0] ? `a call to ${left.calls[0].name}` : JSON.stringify(redactedExcerptOf(left.text));
    return this.#diverge(`No model was asked for the recording's next answer, which is ${answer}.`);
  }

  /** Results may differ, as dates and ids do. A call that fails only now, or failed only then, leaves another state. */
  #differingOutcome(): string | undefined {
    for (const call of toolCallsOf(this.#scope.trace.events)) {
      const recorded = this.#recordedCallsById.get(call.id);
      const problem = recorded && describeDifferingOutcome(call, recorded);
      if (problem) return `${problem} A stand-in in the scenario's tools can give the recorded result.`;
    }
    return undefined;
  }

  #differingStack(): string | undefined {
    const { finalStack } = this.#source;
    const stack = stackSequenceOf(this.#scope.trace.events).at(-1);
    return (finalStack ?? stack) === stack ? undefined : `The stack is ${stack}, but the recording's is ${finalStack}.`;
  }

  #diverge(problem: string): Promise<never> {
    const when = this.#turn === undefined ? "" : this.#turn === 0 ? " before turn 1" : ` in turn ${this.#turn}`;
    const message = `The agents do not follow ${this.#source.name}${when}. ${problem}\nPlay fewer turns, or record the conversation again.`;
    return this.#scope.abort("bench.playback-diverged", message);
  }
}

function describeDifferingOutcome(call: ToolCall, { failed, result = "" }: RecordedCall): string | undefined {
  const { name, error, errorKind, durationMs } = call;
  // It waits for its task, or the app has yet to show its result.
  if (durationMs === undefined || errorKind === "unobserved") return undefined;
  if (error === undefined) return failed ? `${name} succeeded, but it failed in the recording.` : undefined;
  const failedToo = result.includes(error) || (failed ?? /\berror\b/i.test(result));
  return failedToo ? undefined : `${name} failed, which it did not in the recording: ${redactedExcerptOf(error)}`;
}
