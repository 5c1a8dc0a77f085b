/** How a provider's prompt cache behaves. What it charges is in the price list. */
export interface CacheRule {
  /** A shorter prefix is not cached. */
  minTokens: number;
  /** A hit is rounded down to a multiple of this. */
  stepTokens: number;
  /** How long a prefix lasts after it was last used. */
  lifetimeMs: number;
  /** The client marks whole blocks for caching, and pays to write them. Otherwise any prefix is cached unasked. */
  explicit: boolean;
}

const FIVE_MINUTES_MS = 300_000;

const automaticCacheRule = (
  minTokens: number,
  stepTokens: number,
  lifetimeMs: number = FIVE_MINUTES_MS,
): CacheRule => ({
  minTokens,
  stepTokens,
  lifetimeMs,
  explicit: false,
});
const explicitCacheRule = (minTokens: number): CacheRule => ({
  minTokens,
  stepTokens: 1,
  lifetimeMs: FIVE_MINUTES_MS,
  explicit: true,
});

/** By the model's name, so that a rule holds through a router too. The first that matches applies. */
const CACHE_RULES_BY_MODEL_PATTERN: readonly (readonly [RegExp, CacheRule])[] = [
  [/(^|\/)(gpt-(4o|4\.|[5-9])|o\d)/, automaticCacheRule(1024, 128)],
  [/claude-(opus-4[-.][56]|haiku-4[-.]5)/, explicitCacheRule(4096)],
  [/claude-(.*haiku|sonnet-4[-.]6)/, explicitCacheRule(2048)],
  [/claude-/, explicitCacheRule(1024)],
  [/gemini-(2\.5|[3-9]).*flash/, automaticCacheRule(1024, 1)],
  [/gemini-(2\.5|[3-9])/, automaticCacheRule(2048, 1)],
  [/^(deepseek\/)?deepseek-/, automaticCacheRule(64, 64, 3_600_000)],
];

/** A model with no rule is billed as if nothing were cached. */
export function cacheRuleFor(model: string): CacheRule | undefined {
  return CACHE_RULES_BY_MODEL_PATTERN.find(([pattern]) => pattern.test(model))?.[1];
}
