import type { Spend } from "../trace/spend.ts";
import type { Turn } from "../trace/turns.ts";
import type { VoiceFigures } from "../trace/voice-figures.ts";

/** The figures of one conversation that comparisons and the baseline read. Lower is better, and null is unknown. */
export const MEASURE_FUNCTIONS = {
  latency: (turns) => mean(turns.map(({ latencyMs }) => latencyMs)),
  cost: (_, { costUsd }) => costUsd,
  tokens: (_, { inputTokens, outputTokens }) =>
    inputTokens === null || outputTokens === null ? null : inputTokens + outputTokens,
  calls: (_, { calls }) => calls,
} satisfies Record<string, (turns: readonly Pick<Turn, "latencyMs">[], spend: Spend) => number | null>;

export type Measure = keyof typeof MEASURE_FUNCTIONS;

export const MEASURE_NAMES = Object.keys(MEASURE_FUNCTIONS) as Measure[];

export type VoiceMeasure = keyof VoiceFigures;

/** Scores that only a run with a voice has. */
export const VOICE_MEASURE_NAMES: readonly VoiceMeasure[] = [
  "firstWord",
  "cutIns",
  "earlyEnds",
  "timeToStop",
  "discardedCalls",
  "discardedCost",
];

/** Each is 1 if that part of a scenario held, and 0 if not. */
export const VERDICT_SCORE_NAMES: readonly string[] = [
  "completed",
  "invariants",
  "observed",
  "expect",
  "check",
  "always",
  "script",
  "tools",
  "perturbed",
];

const BUILT_IN_SCORE_NAMES = new Set(["pass", ...VERDICT_SCORE_NAMES, ...MEASURE_NAMES, ...VOICE_MEASURE_NAMES]);

/** False for a scenario's own scores and a judge's criteria. */
export const isBuiltInScoreName = (name: string): boolean => BUILT_IN_SCORE_NAMES.has(name);

/** The mean of the values that are known. */
export function mean(values: readonly (number | null)[]): number | null {
  const known = values.filter((value) => value !== null);
  return known.length === 0 ? null : known.reduce((total, value) => total + value, 0) / known.length;
}
