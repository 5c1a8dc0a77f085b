import { z } from "zod";
import type { ModelRequest, ModelResponse, Prompt, Responder } from "../../engine/host/model.ts";
import type { Usage } from "../../engine/trace/events.ts";
import type { Clock } from "../../engine/world/clock.ts";
import { cacheRuleFor } from "./cache-rules.ts";
import { priceUsage, type TokenCounts } from "./prices.ts";
import { pricingNameAt } from "./pricing-name.ts";
import { type CacheablePrompt, PromptCache } from "./prompt-cache.ts";
import { formatToolDeclarations, tokenCounterForModel } from "./tokens.ts";

export const pricingModelNameSchema = z
  .string()
  .regex(/^\S+$/, 'Expected the name of a model, such as "openai/gpt-4.1"');

/** Call it when a request is sent, and what it returns when the response has come. */
export type UsageMeter = (request: Prompt) => (response: ModelResponse) => Usage;

export interface PromptTokens extends Required<Omit<TokenCounts, "outputTokens">> {
  /** Those of the tools and the instructions. */
  prefixTokens: number;
  /** Call it when the response has come, so that requests made at the same time do not find each other's prefix. */
  finish(): void;
}

/** Counts the prompts of one conversation's calls to `model`, each as it is sent. */
export function createTokenMeter(
  model: string,
  clock: Pick<Clock, "nowMs">,
): (prompt: CacheablePrompt) => PromptTokens {
  const counter = tokenCounterForModel(model);
  const rule = cacheRuleFor(model);
  const cache = rule && new PromptCache(rule, counter);
  return (prompt) => {
    const { toolSpecs, instructions, thread } = prompt;
    const prefixTokens = counter.tools(formatToolDeclarations(toolSpecs)) + counter.instructions(instructions);
    const inputTokens = prefixTokens + counter.thread(thread);
    const { cachedTokens = 0, cacheWriteTokens = 0 } = cache?.look(prompt, inputTokens, clock.nowMs) ?? {};
    return {
      inputTokens,
      cachedTokens,
      cacheWriteTokens,
      prefixTokens,
      finish: () => cache?.keep(prompt, clock.nowMs),
    };
  };
}

/** Estimates the usage of one conversation's calls to `model`, such as "openai/gpt-4.1". */
export function createUsageMeter(model: string, clock: Pick<Clock, "nowMs">): UsageMeter {
  const counter = tokenCounterForModel(model);
  const meter = createTokenMeter(model, clock);
  return (request) => {
    const { inputTokens, cachedTokens, cacheWriteTokens, finish } = meter(request);
    return (response) => {
      finish();
      const outputTokens = counter.output(response);
      return priceUsage(model, { inputTokens, cachedTokens, cacheWriteTokens, outputTokens }, "estimated");
    };
  };
}

/**
 * Gives each response the usage that `given` would have had, or else the model that an app's request names. Counts that
 * it already has stand, and get a price.
 */
export function withEstimatedUsage(
  responder: Responder,
  given: string | undefined,
  clock: Pick<Clock, "nowMs">,
): Responder {
  const meters = new Map<string, UsageMeter>();
  const respondWithUsage = async (request: ModelRequest, like: string): Promise<ModelResponse> => {
    const meter = meters.get(like) ?? createUsageMeter(like, clock);
    meters.set(like, meter);
    const estimate = meter(request);
    const answering = responder.respond(request);
    request.usageIfCancelled = (text) => estimate(text === "" ? {} : { text });
    const response = await answering;
    const estimated = estimate(response);
    const { usage } = response;
    if (!usage) return Object.assign({}, response, { usage: estimated });
    if (usage.costUsd !== undefined) return response;
    return { ...response, usage: priceUsage(usage.model ?? like, usage, usage.source) };
  };
  return {
    respond(request) {
      const { wire } = request;
      const like = given ?? (wire && pricingNameAt(wire.call.url.host, wire.request.model));
      return like === undefined ? responder.respond(request) : respondWithUsage(request, like);
    },
    leftovers: () => responder.leftovers?.() ?? [],
  };
}
