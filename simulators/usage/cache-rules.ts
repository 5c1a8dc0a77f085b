/** How a provider's prompt cache behaves. What it charges is in the price list. */
export interface CacheRule {
  /** A shorter prefix is not cached. */
  minTokens: number;
  /** A hit is rounded down to a multiple of this. */
  stepTokens: number;
  /** How long a prefix lasts after it was last used. */
  lifetimeMs: number;
  /** Where a hit can end: at any token, after the tools, the instructions or a message, or only after a message. */
  boundary: "token" | "block" | "message";
  /** What is not read from the cache is written to it, at the price of a write. */
  billsWrites: boolean;
}

const MINUTE_MS = 60_000;

const freeWriteRule = (minTokens: number, stepTokens = 1, lifetimeMs: number = 5 * MINUTE_MS): CacheRule => ({
  minTokens,
  stepTokens,
  lifetimeMs,
  boundary: "token",
  billsWrites: false,
});
const billedWriteRule = (
  minTokens: number,
  boundary: CacheRule["boundary"] = "block",
  lifetimeMs: number = 5 * MINUTE_MS,
): CacheRule => ({ minTokens, stepTokens: 1, lifetimeMs, boundary, billsWrites: true });

/** By the model's name, so that a rule holds through a router too. The first that matches applies. */
const CACHE_RULES_BY_MODEL_PATTERN: readonly (readonly [RegExp, CacheRule])[] = [
  [/(^|\/)gpt-(5\.[6-9]|[6-9])/, billedWriteRule(1024, "message", 30 * MINUTE_MS)],
  [/(^|\/)(gpt-(4o|4\.|5)|o\d)/, freeWriteRule(1024, 128)],
  [/claude-(opus-4[-.][56]|haiku-4[-.]5)/, billedWriteRule(4096)],
  [/claude-(opus-4[-.]7|mythos-preview|3.*haiku|haiku-3)/, billedWriteRule(2048)],
  [/claude-(fable|mythos|(opus|haiku)-[5-9]|sonnet-(5[-.][5-9]|[6-9]))/, billedWriteRule(512)],
  [/claude-/, billedWriteRule(1024)],
  [/gemini-2\.5/, freeWriteRule(2048)],
  [/gemini-[3-9]/, freeWriteRule(4096)],
  [/^(deepseek\/)?deepseek-/, freeWriteRule(64, 64, 60 * MINUTE_MS)],
];

/** A model with no rule is billed as if nothing were cached. */
export function cacheRuleFor(model: string): CacheRule | undefined {
  return CACHE_RULES_BY_MODEL_PATTERN.find(([pattern]) => pattern.test(model))?.[1];
}
