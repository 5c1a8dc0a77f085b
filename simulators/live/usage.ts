import type { ModelRequest } from "../../engine/host/model.ts";
import type { Usage } from "../../engine/trace/events.ts";
import { openMeter } from "../usage/meter.ts";
import { priceUsage } from "../usage/prices.ts";
import { counterFor } from "../usage/tokens.ts";
import type { LiveSource } from "./source.ts";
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

/** Loading prices and a tokenizer stops the thread, which would count as latency for any call in flight. */
export function prepareBilling({ like }: LiveSource): void {
  priceUsage(like, { inputTokens: counterFor(like).text(like), outputTokens: 0 });
}
