/** How long a scripted model takes over an answer. */

import type { Scope } from "../../engine/host/scope.ts";
import type { TextPart } from "../../engine/trace/events.ts";
import { tokenCounterForModel } from "../usage/tokens.ts";
import { type Latency, sampleLatencyMs } from "./latency.ts";
import type { ResponsePacer } from "./playback.ts";

export interface PaceOptions {
  latencyMs?: Latency;
  tokensPerSecond?: number;
  like?: string;
}

/** A word with the space before it. Text without spaces is split too. */
const STREAMED_WORD_PATTERN = /\s*\S{1,16}|\s+/gu;

/** A response that has a latency already, as a recorded one does, keeps it. */
export function createResponsePacer(
  { latencyMs: latency = 0, tokensPerSecond, like = "" }: PaceOptions,
  scope: Scope,
): ResponsePacer {
  return (prepared, agent) => {
    if (prepared.latencyMs !== undefined) return prepared;
    const { response, error } = prepared;
    const firstTokenMs = sampleLatencyMs(latency, () => scope.random(`latency ${agent}`));
    if (tokensPerSecond === undefined || error !== undefined) return { response, error, latencyMs: firstTokenMs };

    const counter = tokenCounterForModel(like);
    const total = counter.output(response);
    const afterMs = (tokens: number): number =>
      firstTokenMs + Math.round((1000 * Math.min(tokens, total)) / tokensPerSecond);
    let tokens = 0;
    const parts = response.text?.match(STREAMED_WORD_PATTERN)?.map((part): TextPart => {
      const before = tokens;
      tokens += counter.text(part);
      return [afterMs(before), part.length];
    });
    return { response: { ...response, firstTokenMs, parts }, latencyMs: afterMs(total) };
  };
}
