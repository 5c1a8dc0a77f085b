/** Splits the figures of a case on a real model into those that its code decides and those that the provider does. */
import { crc32 } from "node:zlib";
import { z } from "zod";
import { mean } from "../../engine/scoring/measures.ts";
import type { TraceEvent } from "../../engine/trace/events.ts";
import { type ModelCall, modelCallsOf } from "../../engine/trace/model-calls.ts";
import { createCachedThreadReducer } from "../../engine/trace/thread.ts";
import { turnsOf } from "../../engine/trace/turns.ts";
import { summariseSample } from "../statistics/sample.ts";

const sampleSummarySchema = z.strictObject({
  count: z.int().nonnegative(),
  mean: z.number(),
  sd: z.number().nonnegative(),
});

/** Each of these has a value for each trial. */
const codeFiguresSchema = z.strictObject({
  /** A turn's latency less its wait for the provider: the mean over the turns, and the largest. */
  ownLatencyMs: sampleSummarySchema,
  slowestOwnLatencyMs: sampleSummarySchema,
  /** The mean over the calls. */
  promptCharacters: sampleSummarySchema,
  calls: sampleSummarySchema,
});
/** Natural logarithms, which tame the long tails: of each turn's latency, each answer that calls no tool, and each call's cost. */
const providerFiguresSchema = z.strictObject({
  logLatencyMs: sampleSummarySchema,
  logOutputTokens: sampleSummarySchema,
  logCostUsd: sampleSummarySchema,
});

export const recordingStatsSchema = z.strictObject({
  /** The names under which the models were asked and priced. */
  models: z.array(z.string()),
  /** Checksums of the instructions, tools and settings of each agent's first call in a run. */
  prompts: z.array(z.int()),
  /** Of the provider's answers and their times. It changes when any is recorded again. */
  checksum: z.int(),
  ...codeFiguresSchema.shape,
  ...providerFiguresSchema.shape,
});

export type RecordingStats = z.output<typeof recordingStatsSchema>;
export type CodeFigure = keyof typeof codeFiguresSchema.shape;
export type ProviderFigure = keyof typeof providerFiguresSchema.shape;

const FIGURE_NAMES = [...codeFiguresSchema.keyof().options, ...providerFiguresSchema.keyof().options];
/** What each text that a model or the caller wrote counts for in a prompt, whatever its length. */
const GENERATED_TEXT_CHARACTERS = 100;

export class RecordingStatsTally {
  readonly #values = new Map<CodeFigure | ProviderFigure, number[]>(FIGURE_NAMES.map((name) => [name, []]));
  readonly #models = new Set<string>();
  readonly #prompts = new Set<number>();
  #checksum = 0;

  add(events: readonly TraceEvent[], trial: number): void {
    const calls = modelCallsOf(events);
    const turns = turnsWithProviderTime(events, calls);
    const ownLatencies = turns.map(({ latencyMs, providerMs }) => latencyMs - providerMs);
    this.#push("ownLatencyMs", mean(ownLatencies));
    if (turns.length > 0) this.#push("slowestOwnLatencyMs", Math.max(...ownLatencies));
    this.#push("promptCharacters", mean(calls.map(promptCharacterCounter(events))));
    this.#push("calls", calls.filter(({ response }) => response?.error === undefined && !response?.cancelled).length);
    // Later instructions may hold what the model said, which differs by chance.
    const firstCalls = new Map(calls.toReversed().map((call) => [call.agent, call]));
    for (const { instructions, toolSpecs, settings } of firstCalls.values())
      this.#prompts.add(crc32(JSON.stringify([instructions, toolSpecs, settings])));
    for (const { latencyMs } of turns) this.#push("logLatencyMs", Math.log(Math.max(1, latencyMs)));
    for (const { atMs, settings, response } of calls) {
      const { usage, text } = response ?? {};
      for (const name of [settings.model, usage?.model]) if (typeof name === "string") this.#models.add(name);
      if (!response?.measured) continue;
      if (usage?.outputTokens && !response.calls) this.#push("logOutputTokens", Math.log(usage.outputTokens));
      if (usage?.costUsd) this.#push("logCostUsd", Math.log(usage.costUsd));
      // A sum, so that the order of the runs does not matter.
      const answer = JSON.stringify([trial, Math.round(response.atMs - atMs), text, usage]);
      this.#checksum = (this.#checksum + crc32(answer)) >>> 0;
    }
  }

  recording(): RecordingStats {
    const samples = [...this.#values].map(([name, values]) => {
      const { count, mean, sd } = summariseSample(values.toSorted((a, b) => a - b));
      return [name, { count, mean: Number(mean.toFixed(3)), sd: Number(sd.toFixed(3)) }];
    });
    const prompts = [...this.#prompts].sort((a, b) => a - b);
    return { models: [...this.#models].sort(), prompts, checksum: this.#checksum, ...Object.fromEntries(samples) };
  }

  #push(name: CodeFigure | ProviderFigure, value: number | null): void {
    if (value !== null) this.#values.get(name)?.push(value);
  }
}

/** The answered turns. An agent whose answers were not measured is scripted, and its time is the code's own. */
function turnsWithProviderTime(
  events: readonly TraceEvent[],
  calls: readonly ModelCall[],
): { latencyMs: number; providerMs: number }[] {
  const realAgents = new Set(calls.flatMap(({ agent, response }) => (response?.measured ? agent : [])));
  const scripted = new Set(
    calls.flatMap(({ agent, seq, response }) => (realAgents.has(agent) ? [] : [events[seq], response])),
  );
  return turnsOf(events.filter((event) => !scripted.has(event))).flatMap(({ latencyMs, parts }) =>
    latencyMs === null ? [] : { latencyMs, providerMs: parts.modelMs },
  );
}

function promptCharacterCounter(events: readonly TraceEvent[]): (call: ModelCall) => number {
  const generated = new Set<unknown>();
  for (const event of events) {
    if (event.type === "caller_turn" || event.type === "model_response") generated.add(event.text);
    // An argument may be the brief of a sub-agent.
    if (event.type === "tool_call") for (const value of Object.values(Object(event.input))) generated.add(value);
  }
  const threadCharacters = createCachedThreadReducer(
    0,
    (total, { role, text }) =>
      total + (role === "assistant" || generated.has(text) ? GENERATED_TEXT_CHARACTERS : text.length),
  );
  return ({ instructions, toolSpecs, thread }) =>
    instructions.length + JSON.stringify(toolSpecs).length + threadCharacters(thread);
}
