/**
 * A provider counts, caches, bills and takes its time in its own way. Each model's recorded calls are set against
 * Offbook's count of their prompts, and the same corrections then apply to the rebuilt requests of every pattern.
 */
import type { ModelResponse, ToolSpec } from "../../engine/host/model.ts";
import type { ToolDefinition } from "../../engine/trace/events.ts";
import type { ModelCall } from "../../engine/trace/model-calls.ts";
import { cacheRuleFor } from "../usage/cache-rules.ts";
import { createTokenMeter } from "../usage/meter.ts";
import { priceUsage, type TokenCounts } from "../usage/prices.ts";
import type { CacheablePrompt } from "../usage/prompt-cache.ts";
import { tokenCounterForModel } from "../usage/tokens.ts";
import type { AnsweredCall } from "./recorded-steps.ts";

export interface TimedRequest {
  model: string;
  prompt: CacheablePrompt;
  outputTokens: number;
  startMs: number;
  endMs: number;
}

export type CallTokensAndCost = Required<Omit<TokenCounts, "cacheWriteTokens">> & { costUsd: number | null };

/** `coldPrefixTokens` are those of the tools and instructions that this conversation had not cached. */
type PromptCounts = { inputTokens: number; cachedTokens: number; coldPrefixTokens: number };

const UNNAMED_MODEL = "unnamed model";
/** A correction of less than this share is rounding. */
const MIN_REPORTED_CORRECTION_SHARE = 0.005;

export const modelNameOf = ({ response }: ModelCall): string => response?.usage?.model ?? UNNAMED_MODEL;
export const hasListPrice = (model: string): boolean =>
  model !== UNNAMED_MODEL && priceUsage(model, { inputTokens: 1, outputTokens: 1 }).costUsd !== undefined;

const toolSpecsCache = new WeakMap<readonly ToolDefinition[], ToolSpec[]>();

export function toolSpecsOf(tools: readonly ToolDefinition[]): ToolSpec[] {
  const specs =
    toolSpecsCache.get(tools) ?? tools.map((tool) => ({ ...tool, parameters: () => tool.parameters ?? {} }));
  toolSpecsCache.set(tools, specs);
  return specs;
}

export const sumOf = <Item>(items: readonly Item[], value: (item: Item, index: number) => number): number =>
  items.reduce((sum, item, index) => sum + value(item, index), 0);
const ratioOrOne = (part: number, whole: number): number => (whole > 0 ? part / whole : 1);
const shareOf = (part: number, whole: number): number => (whole > 0 ? Math.min(1, Math.max(0, part / whole)) : 0);

export class Calibration {
  readonly models = new Map<string, ModelCalibration>();

  /** `like` prices the calls that have no price. */
  constructor(calls: readonly AnsweredCall[], like: string | undefined) {
    for (const model of new Set(calls.map(modelNameOf))) {
      const own = calls.filter((call) => modelNameOf(call) === model);
      this.models.set(model, new ModelCalibration(model, own, like));
    }
  }

  /** A recorded answer keeps its length and its time, unless another model now gives it. */
  outputOf(model: string, answer: ModelResponse, recorded?: AnsweredCall): OutputTokensAndDuration {
    const calibration = this.#calibrationOf(model);
    return recorded && modelNameOf(recorded) === model
      ? calibration.recordedOutputOf(recorded)
      : calibration.expectedOutputOf(answer);
  }

  costsOf(requests: readonly TimedRequest[]): CallTokensAndCost[] {
    return [...new Set(requests.map(({ model }) => model))].flatMap((model) =>
      this.#calibrationOf(model).costsOf(requests.filter((request) => request.model === model)),
    );
  }

  /** A router that asked no model in this run has that of the first agent that did. */
  #calibrationOf(model: string): ModelCalibration {
    return this.models.get(model) ?? (this.models.values().next().value as ModelCalibration);
  }
}

type OutputTokensAndDuration = { outputTokens: number; durationMs: number };

class ModelCalibration {
  /** What each recorded call cost, in order. */
  readonly recorded: CallTokensAndCost[];
  readonly hasOwnPrice: boolean;
  readonly isScaled: boolean;
  /** The model whose tokenizer, cache and price list apply. */
  readonly #countedAs: string;
  readonly #hasPrice: boolean;
  readonly #inputRatio: number;
  /** Such as reasoning, for each call. */
  readonly #extraOutputTokens: number;
  /** Of the simulated hits, of the cold prefixes, and of the rest: the shares that were read from the cache. */
  readonly #cachedShares: [hits: number, prefixes: number, rest: number];
  /** Of the tokens that a cache bills writing for. */
  readonly #writtenShare: number;
  readonly #priceRatio: number;
  readonly #pace: { baseMs: number; perTokenMs: number };

  constructor(model: string, calls: readonly AnsweredCall[], like: string | undefined) {
    const billed = calls.map(({ response }) => response.usage?.costUsd);
    const isFree = billed.every((costUsd) => costUsd === 0);
    this.hasOwnPrice = isFree || (!billed.includes(undefined) && hasListPrice(model));
    this.#hasPrice = this.hasOwnPrice || like !== undefined;
    this.#countedAs = this.hasOwnPrice ? model : (like ?? model);

    const outputs = calls.map((call) => this.recordedOutputOf(call));
    const counter = tokenCounterForModel(this.#countedAs);
    const countedOutput = sumOf(calls, ({ response }) => counter.output(response));
    const reportedOutput = sumOf(outputs, ({ outputTokens }) => outputTokens);
    this.#extraOutputTokens = (reportedOutput - countedOutput) / calls.length;
    this.#pace = fitDurationToOutputTokens(outputs.filter((_, index) => !calls[index]?.response.cancelled));

    const counted = this.#count(
      calls.map((call) => ({
        prompt: { ...call, toolSpecs: toolSpecsOf(call.toolSpecs) },
        startMs: call.atMs,
        endMs: call.response.atMs,
      })),
    );
    const reported = calls.map(({ response }, index) => {
      const { inputTokens, cachedTokens } = response.usage ?? (counted[index] as PromptCounts);
      return { inputTokens, cachedTokens, outputTokens: (outputs[index] as OutputTokensAndDuration).outputTokens };
    });
    const total = (key: keyof PromptCounts): number => sumOf(counted, (counts) => counts[key]);
    const [input, hits, prefixes] = [total("inputTokens"), total("cachedTokens"), total("coldPrefixTokens")];
    this.#inputRatio = sumOf(reported, ({ inputTokens }) => inputTokens) / input || 1;
    const cached = sumOf(reported, ({ cachedTokens }) => cachedTokens) / this.#inputRatio;
    this.#cachedShares = [
      Math.min(1, ratioOrOne(cached, hits)),
      shareOf(cached - hits, prefixes),
      shareOf(cached - hits - prefixes, input - hits - prefixes),
    ];

    this.recorded = reported.map((counts, index) => ({
      ...counts,
      costUsd: billed[index] ?? (this.#hasPrice ? this.#listPrice(counts, 1) : null),
    }));
    const billedUsd = sumOf(this.recorded, ({ costUsd }) => costUsd ?? 0);
    const listedUsd = (written: number): number => sumOf(reported, (counts) => this.#listPrice(counts, written) ?? 0);
    const [leastUsd, mostUsd] = this.#hasPrice ? [listedUsd(0), listedUsd(1)] : [0, 0];
    this.#writtenShare = mostUsd > leastUsd ? shareOf(billedUsd - leastUsd, mostUsd - leastUsd) : 1;
    this.#priceRatio = isFree ? 0 : ratioOrOne(billedUsd, leastUsd + this.#writtenShare * (mostUsd - leastUsd));
    const corrections = [this.#inputRatio - 1, (cached - hits) / input, reportedOutput / countedOutput - 1];
    this.isScaled = [...corrections, this.#priceRatio - 1].some(
      (share) => Math.abs(share) > MIN_REPORTED_CORRECTION_SHARE,
    );
  }

  recordedOutputOf({ atMs, response }: AnsweredCall): OutputTokensAndDuration {
    const outputTokens = response.usage?.outputTokens ?? tokenCounterForModel(this.#countedAs).output(response);
    return { outputTokens, durationMs: response.atMs - atMs };
  }

  expectedOutputOf(answer: ModelResponse): OutputTokensAndDuration {
    const counted = tokenCounterForModel(this.#countedAs).output(answer);
    const outputTokens = Math.max(1, Math.round(counted + this.#extraOutputTokens));
    return { outputTokens, durationMs: Math.round(this.#pace.baseMs + this.#pace.perTokenMs * outputTokens) };
  }

  costsOf(requests: readonly TimedRequest[]): CallTokensAndCost[] {
    const [ofHits, ofPrefixes, ofRest] = this.#cachedShares;
    return this.#count(requests).map(({ inputTokens, cachedTokens: hits, coldPrefixTokens: prefix }, index) => {
      const cached = ofHits * hits + ofPrefixes * prefix + ofRest * (inputTokens - hits - prefix);
      const counts = {
        inputTokens: Math.round(this.#inputRatio * inputTokens),
        cachedTokens: Math.round(this.#inputRatio * Math.min(cached, inputTokens)),
        outputTokens: (requests[index] as TimedRequest).outputTokens,
      };
      const listedUsd =
        this.#priceRatio === 0 ? 0 : this.#hasPrice ? this.#listPrice(counts, this.#writtenShare) : null;
      return { ...counts, costUsd: listedUsd === null ? null : this.#priceRatio * listedUsd };
    });
  }

  #listPrice(counts: Omit<CallTokensAndCost, "costUsd">, writtenShare: number): number | null {
    const rule = cacheRuleFor(this.#countedAs);
    const billsWrite = rule?.billsWrites && counts.inputTokens >= rule.minTokens;
    const cacheWriteTokens = billsWrite ? Math.round(writtenShare * (counts.inputTokens - counts.cachedTokens)) : 0;
    return priceUsage(this.#countedAs, { ...counts, cacheWriteTokens }).costUsd ?? null;
  }

  /** Meters the requests in the order of time, and gives their counts in the order given. */
  #count(requests: readonly Pick<TimedRequest, "prompt" | "startMs" | "endMs">[]): PromptCounts[] {
    const clock = { nowMs: 0 };
    const meter = createTokenMeter(this.#countedAs, clock);
    const counts: PromptCounts[] = [];
    let inFlight: { endMs: number; finish(): void }[] = [];
    for (const [index, { prompt, startMs, endMs }] of [...requests.entries()].sort(
      ([, a], [, b]) => a.startMs - b.startMs,
    )) {
      for (const request of inFlight.filter((earlier) => earlier.endMs <= startMs)) {
        clock.nowMs = request.endMs;
        request.finish();
      }
      inFlight = inFlight.filter((earlier) => earlier.endMs > startMs);
      clock.nowMs = startMs;
      const { inputTokens, cachedTokens, prefixTokens, finish } = meter(prompt);
      counts[index] = { inputTokens, cachedTokens, coldPrefixTokens: Math.max(0, prefixTokens - cachedTokens) };
      inFlight.push({ endMs, finish });
    }
    return counts;
  }
}

/** The least-squares line of a call's time against its output, with neither term below zero. */
function fitDurationToOutputTokens(outputs: readonly OutputTokensAndDuration[]): {
  baseMs: number;
  perTokenMs: number;
} {
  if (outputs.length === 0) return { baseMs: 0, perTokenMs: 0 };
  const meanTokens = sumOf(outputs, ({ outputTokens }) => outputTokens) / outputs.length;
  const meanMs = sumOf(outputs, ({ durationMs }) => durationMs) / outputs.length;
  const variance = sumOf(outputs, ({ outputTokens }) => (outputTokens - meanTokens) ** 2);
  const covariance = sumOf(
    outputs,
    ({ outputTokens, durationMs }) => (outputTokens - meanTokens) * (durationMs - meanMs),
  );
  const perTokenMs = variance > 0 ? Math.min(Math.max(0, covariance / variance), meanMs / meanTokens) : 0;
  return { baseMs: meanMs - perTokenMs * meanTokens, perTokenMs };
}
