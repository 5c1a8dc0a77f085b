/** Reads the `usage` of an answer from any of OpenAI's APIs, with what compatible providers add to it. */
import { z } from "zod";
import type { ApiTokenCounts } from "./api.ts";

const amountSchema = z.number().nonnegative().optional().catch(undefined);
const inputDetailsSchema = z
  .object({ cached_tokens: amountSchema, cache_write_tokens: amountSchema })
  .optional()
  .catch(undefined);

const usageFieldsSchema = z.object({
  prompt_tokens: amountSchema,
  completion_tokens: amountSchema,
  prompt_tokens_details: inputDetailsSchema,
  input_tokens: amountSchema,
  output_tokens: amountSchema,
  input_tokens_details: inputDetailsSchema,
  total_tokens: amountSchema,
  cost: amountSchema,
  is_byok: z.unknown().optional(),
  cost_details: z.object({ upstream_inference_cost: amountSchema }).optional().catch(undefined),
});

/** OpenRouter's `cost`. With the user's own key it is only the router's fee. Zero may be a proxy that has no price. */
function billedUsdOf({ cost, is_byok, cost_details }: z.output<typeof usageFieldsSchema>): number | undefined {
  const upstream = is_byok === true ? cost_details?.upstream_inference_cost : 0;
  return cost === undefined || upstream === undefined ? undefined : cost + upstream || undefined;
}

/** It gives nothing for a `usage` that is missing or is not an object. */
export const openAiUsageSchema = usageFieldsSchema
  .transform((usage): ApiTokenCounts => {
    const { prompt_tokens, completion_tokens, input_tokens, output_tokens, total_tokens = 0 } = usage;
    const details = usage.prompt_tokens_details ?? usage.input_tokens_details;
    const statedOutputTokens = completion_tokens ?? output_tokens;
    return {
      // A reranker gives only a total.
      inputTokens: prompt_tokens ?? input_tokens ?? (statedOutputTokens === undefined ? total_tokens : 0),
      cachedTokens: details?.cached_tokens || undefined,
      cacheWriteTokens: details?.cache_write_tokens || undefined,
      // Gemini counts thinking in the total, and not in `completion_tokens`.
      outputTokens: Math.max(statedOutputTokens ?? 0, prompt_tokens ? total_tokens - prompt_tokens : 0),
      billedUsd: billedUsdOf(usage),
    };
  })
  .optional()
  .catch(undefined);
