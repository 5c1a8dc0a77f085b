import { createRequire } from "node:module";
import type { Usage } from "../../engine/trace/events.ts";
import { createMemo } from "./memo.ts";

/** Prices are those of one moment, so that a run costs the same whenever it is made. */
const PRICE_DATE = "2027-01-01T12:00:00Z";

export interface TokenCounts {
  /** All of the prompt, what was read from the cache and written to it included. */
  inputTokens: number;
  cachedTokens?: number;
  /** Some providers charge more for these. */
  cacheWriteTokens?: number;
  /** Reasoning included. */
  outputTokens: number;
}

type GenaiPricesModule = typeof import("@pydantic/genai-prices");

const require = createRequire(import.meta.url);
const memoizedCostUsd = createMemo<number | undefined>();

/** Vercel's gateway charges the maker's price, and Gemini's API puts `models/` before a name. */
const IGNORED_SEGMENT_PATTERN = /^gateway\/|(?<=^|^google\/)models\//;
/** A name such as "deepseek-r1:8b" is Ollama's, and not the maker's own service. */
const OLLAMA_NAME_PATTERN = /^[^/]+:(latest|[\d.x]+[bm]\b)/;

export const loadPriceList = (): GenaiPricesModule => require("#vendor/prices");

/** The usage of one call to `model`, such as "openai/gpt-4.1". It has no cost if the price is unknown. */
export function priceUsage(model: string, counts: TokenCounts, source: Usage["source"] = "reported"): Usage {
  const { inputTokens, cachedTokens = 0, cacheWriteTokens = 0, outputTokens } = counts;
  const usage = { model, inputTokens, cachedTokens, outputTokens };
  // Counts that contradict each other have no price.
  if (cachedTokens + cacheWriteTokens > inputTokens) return Object.assign(usage, { source });
  const costUsd = calculateCostUsd(model, inputTokens, cachedTokens, cacheWriteTokens, outputTokens);
  if (costUsd === undefined) return Object.assign(usage, { source });
  const uncachedCostUsd = calculateCostUsd(model, inputTokens, 0, 0, outputTokens);
  return Object.assign(usage, { costUsd, uncachedCostUsd, source });
}

function calculateCostUsd(
  model: string,
  input: number,
  read: number,
  written: number,
  output: number,
): number | undefined {
  return memoizedCostUsd(`${model} ${input} ${read} ${written} ${output}`, () => {
    if (OLLAMA_NAME_PATTERN.test(model)) return undefined;
    const name = model.replace(IGNORED_SEGMENT_PATTERN, "");
    const slash = name.indexOf("/");
    // The AI SDK names a provider together with its API, as in "openai.responses", and Together "togetherai".
    const providerId = slash < 0 ? undefined : name.slice(0, slash).replace(/(?<=^together)ai\b|\..*/g, "");
    const price = loadPriceList().calcPrice(
      { input_tokens: input, cache_read_tokens: read, cache_write_tokens: written, output_tokens: output },
      name.slice(slash + 1),
      { providerId, timestamp: new Date(PRICE_DATE) },
    );
    return price ? Number(price.total_price.toPrecision(12)) : undefined;
  });
}
