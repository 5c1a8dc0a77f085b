import type { ApiTokenCounts } from "../../engine/formats/api.ts";
import { openAiUsageSchema } from "../../engine/formats/openai-usage.ts";
import type { ModelRequest, ModelResponse } from "../../engine/host/model.ts";
import type { Usage } from "../../engine/trace/events.ts";
import { createUsageMeter } from "../usage/meter.ts";
import { priceUsage } from "../usage/prices.ts";
import { tokenCounterForModel } from "../usage/tokens.ts";
import type { CostEstimate } from "./spend-cap.ts";

interface ModelPricingKey {
  name: string;
  like: string;
  options: { free?: boolean; maxOutputTokens?: number };
}

/** `raw` is the provider's own usage object, where an AI SDK client read the counts from it. */
export type ReportedUsage = Partial<ApiTokenCounts> & { raw?: unknown };

/** What the provider says that it billed outranks the price list. */
export function priceReportedUsage(like: string, counts: ApiTokenCounts): Usage {
  const listed = priceUsage(like, counts);
  const { billedUsd, cachedTokens, cacheWriteTokens } = counts;
  if (billedUsd === undefined) return listed;
  const usage = { ...listed, costUsd: billedUsd };
  if (!cachedTokens && !cacheWriteTokens) return { ...usage, uncachedCostUsd: billedUsd };
  const { costUsd, uncachedCostUsd } = listed;
  return {
    ...usage,
    uncachedCostUsd: costUsd && uncachedCostUsd ? (billedUsd * uncachedCostUsd) / costUsd : undefined,
  };
}

/** The provider's figures if it gave any, and otherwise a count of ours, with nothing taken as cached. */
export function reportedOrEstimatedUsage(
  { like, options }: ModelPricingKey,
  request: ModelRequest,
  reported: ReportedUsage,
  answer: ModelResponse,
): Usage {
  const { inputTokens, cachedTokens, outputTokens } = reported;
  // The AI SDK's clients leave out some of what a provider reports.
  const raw = openAiUsageSchema.parse(reported.raw);
  // No prompt is empty, so a count of zero is a server that does not count.
  const usage =
    inputTokens && outputTokens !== undefined
      ? priceReportedUsage(like, {
          inputTokens,
          cachedTokens,
          cacheWriteTokens: reported.cacheWriteTokens || raw?.cacheWriteTokens,
          outputTokens: Math.max(outputTokens, raw?.outputTokens ?? 0),
          billedUsd: reported.billedUsd ?? raw?.billedUsd,
        })
      : createUsageMeter(like, { nowMs: 0 })(request)(answer);
  return options.free ? { ...usage, costUsd: 0, uncachedCostUsd: 0 } : usage;
}

/** Other makers' tokenizers count more than ours, and a write to a prompt cache costs extra. */
const INPUT_TOKEN_SAFETY_FACTOR = 1.5;
const USUAL_OUTPUT_TOKENS = 1000;
const WORST_CASE_TOKEN_COUNTS = { inputTokens: 1_000_000, outputTokens: 1_000_000 };

export function estimateCost({ name, like, options }: ModelPricingKey, request: ModelRequest): CostEstimate {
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
export function preloadPricesAndTokenizer({ like }: ModelPricingKey): void {
  priceUsage(like, { inputTokens: tokenCounterForModel(like).text(like), outputTokens: 0 });
}
