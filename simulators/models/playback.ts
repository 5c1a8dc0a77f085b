/** Plays prepared responses as a model would give them: after a time, and only if they are still wanted. */

import type { ModelRequest, ModelResponse, Responder } from "../../engine/host/model.ts";
import { ANY_AGENT } from "../../engine/host/model.ts";
import type { Scope } from "../../engine/host/scope.ts";
import { redactedExcerptOf } from "../../engine/input/redact.ts";
import { jsonValueToText } from "../../engine/trace/json.ts";
import { wasCancelledWhileHeard } from "../../engine/trace/model-calls.ts";
import { withoutSharedIdSuffixes } from "../../engine/trace/shared-id.ts";
import type { Clock, TimerHandle } from "../../engine/world/clock.ts";

export interface PreparedResponse {
  response: ModelResponse;
  /** Makes the call fail as a provider's would. */
  error?: string;
  /** From the request to the end of the response. */
  latencyMs?: number;
}

/** Sets how long a response takes, and when its parts arrive. */
export type ResponsePacer = (prepared: PreparedResponse, agent: string) => PreparedResponse;

/** `unused` is called if the request is cancelled before the response is complete. */
export function deliverAfterLatency(
  { response, error, latencyMs = 0 }: PreparedResponse,
  request: ModelRequest,
  scope: Scope,
  unused?: () => void,
): Promise<ModelResponse> {
  const { usage } = response;
  if (usage) request.usageIfCancelled ??= () => usage;
  return new Promise((resolve, reject) => {
    const timers = request.onText ? scheduleStreamedText(response, request.onText, scope.clock) : [];
    let delivered = false;
    const finish = (): void => {
      delivered = true;
      if (error === undefined) resolve(response);
      else reject(new Error(error));
    };
    timers.push(scope.clock.after(latencyMs, finish));
    request.cancellation.onCancel(() => {
      for (const timer of timers) timer.cancel();
      if (!delivered) unused?.();
    });
  });
}

function scheduleStreamedText(
  { text = "", parts = [] }: ModelResponse,
  onText: (text: string) => void,
  clock: Clock,
): TimerHandle[] {
  let end = 0;
  return parts.map(([afterMs, length]) => {
    const part = text.slice(end, end + length);
    end += length;
    return clock.after(afterMs, () => onText(part));
  });
}

/**
 * Calls `giveBack` once if `request` is discarded, or is cancelled before the caller has heard any of its answer. Pass
 * the result to `deliverAfterLatency`.
 */
export function createUnusedStepCallback(request: ModelRequest, scope: Scope, giveBack: () => void): () => void {
  const { events } = scope.trace;
  const seq = request.onText
    ? events.findLastIndex((event) => event.type === "model_request" && event.agent === request.agent)
    : events.length;
  let isDecided = false;
  const decide = (): void => {
    if (!isDecided && !wasCancelledWhileHeard(events, seq)) giveBack();
    isDecided = true;
  };
  request.speculation?.onDiscard(decide);
  return decide;
}

/** Follows a list of responses for each agent. */
export function createPlaybackResponder(
  scripts: ReadonlyMap<string, readonly PreparedResponse[]>,
  scope: Scope,
  pace: ResponsePacer,
): Responder {
  const taken = new Map<string, { next: number; returned: number[] }>();
  return {
    respond(request) {
      const owner =
        [request.agent, withoutSharedIdSuffixes(request.agent)].find((name) => scripts.has(name)) ?? ANY_AGENT;
      const script = scripts.get(owner) ?? [];
      const cursor = taken.get(owner) ?? { next: 0, returned: [] };
      taken.set(owner, cursor);
      const index = cursor.returned.shift() ?? cursor.next++;
      const prepared = script[index];
      if (prepared) {
        const unused = createUnusedStepCallback(request, scope, () => {
          cursor.returned = [...cursor.returned, index].sort((a, b) => a - b);
        });
        return deliverAfterLatency(pace(prepared, request.agent), request, scope, unused);
      }
      // The caller may yet hang up before an answer was due, or the answer be discarded, and then none was needed.
      return deliverAfterLatency(pace({ response: {} }, request.agent), request, scope).then(async () => {
        const { speculation } = request;
        const outcome = speculation && (await new Promise((resolve) => speculation.onOutcome(resolve)));
        return outcome === "discarded"
          ? {}
          : scope.abort("script.ran-out", scriptExhaustedMessage(request, script.length));
      });
    },
    leftovers: () =>
      [...scripts].flatMap(([owner, script]) => {
        const { next = 0, returned = [] } = taken.get(owner) ?? {};
        const left = script.filter((_, index) => index >= next || returned.includes(index));
        if (left.length === 0) return [];
        const whose = owner === ANY_AGENT ? "" : ` for ${owner}`;
        const count = left.length === 1 ? "1 step" : `${left.length} steps`;
        const message = `The model's script${whose} has ${count} left over, from step ${(returned[0] ?? next) + 1}: ${describePreparedResponse(left[0] as PreparedResponse)}`;
        return { agent: owner, message };
      }),
  };
}

function scriptExhaustedMessage({ agent, thread }: ModelRequest, length: number): string {
  const asked = thread.last
    ? ` after ${thread.last.role === "tool" ? "the result " : ""}${JSON.stringify(redactedExcerptOf(thread.last.text))}`
    : "";
  const problem = length === 0 ? `has no script for ${agent}` : `ran out of script for ${agent}`;
  return `The model ${problem}: it was asked for step ${length + 1}${asked}.`;
}

function describePreparedResponse({ response: { text, calls = [] }, error }: PreparedResponse): string {
  if (error !== undefined) return `the error ${JSON.stringify(error)}`;
  const parts = calls.map(({ name, input }) => `${name}(${jsonValueToText(input)})`);
  return (text === undefined ? parts : [JSON.stringify(text), ...parts]).join(", ");
}
