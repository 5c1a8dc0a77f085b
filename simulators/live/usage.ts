import type { ModelRequest } from "../../engine/host/model.ts";
import type { Usage } from "../../engine/trace/events.ts";
import { openMeter } from "../usage/meter.ts";
import { priceUsage } from "../usage/prices.ts";
import { counterFor } from "../usage/tokens.ts";
import type { LiveSource } from "./source.ts";
import type { CostEstimate } from "./spend-cap.ts";
import type { Streamed } from "./stream.ts";

/** The provider's figures if it gave any, and otherwise a count of ours, with nothing taken as cached. */
export function usageOf({ like, options }: LiveSource, request: ModelRequest, { tokens, answer }: Streamed): Usage {
  const { total: inputTokens, cacheRead: cachedTokens, cacheWrite: cacheWriteTokens } = tokens.inputTokens;
  const outputTokens = tokens.outputTokens.total;
  // No prompt is empty, so a count of zero is a server that does not count.
  const usage =
    inputTokens && outputTokens !== undefined
      ? priceUsage(like, { inputTokens, cachedTokens, cacheWriteTokens, outputTokens })
      : openMeter(like, { nowMs: 0 })(request)(answer);
  return options.free ? { ...usage, costUsd: 0, uncachedCostUsd: 0 } : usage;
}

/** Other makers' tokenizers count more than ours, and a write to a prompt cache costs extra. */
const PROMPT_MARGIN = 1.5;
const USUAL_OUTPUT_TOKENS = 1000;
const HIGH_USAGE = { inputTokens: 1_000_000, outputTokens: 1_000_000 };

export function estimateCost({ name, like, options }: LiveSource, request: ModelRequest): CostEstimate {
  if (options.free) return { model: name, usualUsd: 0, highUsd: 0 };
  const inputTokens = Math.ceil(PROMPT_MARGIN * openMeter(like, { nowMs: 0 })(request)({}).inputTokens);
  const usual = priceUsage(like, { inputTokens, outputTokens: options.maxOutputTokens ?? USUAL_OUTPUT_TOKENS });
  return { model: name, usualUsd: usual.costUsd ?? null, highUsd: priceUsage(like, HIGH_USAGE).costUsd ?? null };
}

/** Loading prices and a tokenizer stops the thread, which would count as latency for any call in flight. */
export function prepareBilling({ like }: LiveSource): void {
  priceUsage(like, { inputTokens: counterFor(like).text(like), outputTokens: 0 });
}
