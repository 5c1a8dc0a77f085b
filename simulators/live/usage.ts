import type { ModelRequest, ModelResponse } from "../../engine/host/model.ts";
import type { Usage } from "../../engine/trace/events.ts";
import { createUsageMeter } from "../usage/meter.ts";
import { priceUsage, type TokenCounts } from "../usage/prices.ts";
import { tokenCounterForModel } from "../usage/tokens.ts";
import type { CostEstimate } from "./spend-cap.ts";

interface PricedModel {
  name: string;
  like: string;
  options: { free?: boolean; maxOutputTokens?: number };
}

/** The name in the price list of the model that `host` calls `model`. */
export function pricingNameAt(host: string, model: string): string {
  if (host === "openrouter.ai") return `openrouter/${model}`;
  // The list cannot tell the maker of these from their names.
  return /^text-embedding-(3|ada)/.test(model) ? `openai/${model}` : model;
}

/** The provider's figures if it gave any, and otherwise a count of ours, with nothing taken as cached. */
export function reportedOrEstimatedUsage(
  { like, options }: PricedModel,
  request: ModelRequest,
  { inputTokens, cachedTokens, cacheWriteTokens, outputTokens }: Partial<TokenCounts>,
  answer: ModelResponse,
): Usage {
  // No prompt is empty, so a count of zero is a server that does not count.
  const usage =
    inputTokens && outputTokens !== undefined
      ? priceUsage(like, { inputTokens, cachedTokens, cacheWriteTokens, outputTokens })
      : createUsageMeter(like, { nowMs: 0 })(request)(answer);
  return options.free ? { ...usage, costUsd: 0, uncachedCostUsd: 0 } : usage;
}

/** Other makers' tokenizers count more than ours, and a write to a prompt cache costs extra. */
const INPUT_TOKEN_SAFETY_FACTOR = 1.5;
const USUAL_OUTPUT_TOKENS = 1000;
const WORST_CASE_TOKEN_COUNTS = { inputTokens: 1_000_000, outputTokens: 1_000_000 };

export function estimateCost({ name, like, options }: PricedModel, request: ModelRequest): CostEstimate {
  if (options.free) return { model: name, usualUsd: 0, highUsd: 0 };
  const inputTokens = Math.ceil(
    INPUT_TOKEN_SAFETY_FACTOR * createUsageMeter(like, { nowMs: 0 })(request)({}).inputTokens,
  );
  const usual = priceUsage(like, { inputTokens, outputTokens: options.maxOutputTokens ?? USUAL_OUTPUT_TOKENS });
  return {
    model: name,
    usualUsd: usual.costUsd ?? null,
    highUsd: priceUsage(like, WORST_CASE_TOKEN_COUNTS).costUsd ?? null,
  };
}

/** Loading prices and a tokenizer stops the thread, which would count as latency for any call in flight. */
export function preloadPricesAndTokenizer({ like }: PricedModel): void {
  priceUsage(like, { inputTokens: tokenCounterForModel(like).text(like), outputTokens: 0 });
}
