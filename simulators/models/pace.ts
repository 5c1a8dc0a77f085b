/** How long a scripted model takes over an answer. */

import type { Scope } from "../../engine/host/scope.ts";
import type { TextPart } from "../../engine/trace/events.ts";
import { counterFor } from "../usage/tokens.ts";
import { drawLatencyMs, type Latency } from "./latency.ts";
import type { Pace } from "./playback.ts";

export interface PaceOptions {
  latencyMs?: Latency;
  tokensPerSecond?: number;
  like?: string;
}

/** A word with the space before it. Text without spaces is split too. */
const STREAMED_WORD = /\s*\S{1,16}|\s+/gu;

/** A response that has a latency already, as a recorded one does, keeps it. */
export function paceOf({ latencyMs: latency = 0, tokensPerSecond, like = "" }: PaceOptions, scope: Scope): Pace {
  return (prepared, agent) => {
    if (prepared.latencyMs !== undefined) return prepared;
    const { response, error } = prepared;
    const firstTokenMs = drawLatencyMs(latency, () => scope.random(`latency ${agent}`));
    if (tokensPerSecond === undefined || error !== undefined) return { response, error, latencyMs: firstTokenMs };

    const counter = counterFor(like);
    const total = counter.output(response);
    const afterMs = (tokens: number): number =>
      firstTokenMs + Math.round((1000 * Math.min(tokens, total)) / tokensPerSecond);
    let tokens = 0;
    const parts = response.text?.match(STREAMED_WORD)?.map((part): TextPart => {
      const before = tokens;
      tokens += counter.text(part);
      return [afterMs(before), part.length];
    });
    return { response: { ...response, firstTokenMs, parts }, latencyMs: afterMs(total) };
  };
}
