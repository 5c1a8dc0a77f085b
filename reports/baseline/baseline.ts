/** The flows, tool calls, scores, cost and latency of a batch, small and stable enough to keep in git. */
import { sep } from "node:path";
import { z } from "zod";
import { mean } from "../../engine/scoring/measures.ts";
import type { Store } from "../../engine/store/store.ts";
import type { TraceEvent } from "../../engine/trace/events.ts";
import type { Verdict } from "../../engine/trace/failure.ts";
import { caseResultsOf } from "../compare/pairing.ts";
import { caseOutcomeOf } from "../statistics/outcome.ts";
import { caseKey, RunTally } from "../statistics/tally.ts";
import { averageScore } from "../statistics/totals.ts";
import { RecordingStatsTally, recordingStatsSchema } from "./recording.ts";
import { BaselineScoreTally, baselineScoreSchema } from "./scores.ts";
import { baselineToolCallsSchema, ToolCallTally, toolCallLabelsIn } from "./tool-calls.ts";

const meanOrNullSchema = z.number().nonnegative().nullable();

/**
 * One scenario under one variant. Each figure is a mean over its trials, or null if it is unknown. A key that is added
 * within a format is optional, and an entry without it is not gated on it.
 */
export const baselineCaseSchema = z.strictObject({
  scenario: z.string(),
  variant: z.string(),
  /** With forward slashes on any machine. */
  file: z.string(),
  trials: z.int().positive(),
  verdict: z.enum(["pass", "fail", "error"]),
  /** Each different list of stacks that a trial went through. */
  flows: z.array(z.array(z.string())).min(1),
  /** Format 1 lacks it. */
  toolCalls: baselineToolCallsSchema.optional(),
  /** Set when a script's calls vary by trial. Under the same seed they must not change at all. */
  variedCalls: z.strictObject({ seed: z.number(), hash: z.string() }).optional(),
  /** How often the agents spoke to the caller. Format 1 lacks it. */
  replies: meanOrNullSchema.optional(),
  /** Set when the answers were measured on a provider or a server, live or on a tape. */
  realModel: z.literal(true).optional(),
  latencyMs: meanOrNullSchema,
  /** The mean alone would hide one slow turn in a long call. */
  slowestTurnMs: meanOrNullSchema,
  costUsd: meanOrNullSchema,
  tokens: meanOrNullSchema,
  calls: meanOrNullSchema,
  /** Set when Offbook saw the calls to a provider. It gates in place of the figures above once they are recorded again. */
  recording: recordingStatsSchema.optional(),
  scores: z.array(baselineScoreSchema).optional(),
});

export type BaselineCase = z.output<typeof baselineCaseSchema>;

/** The order in which runs finish moves the last digits of a sum, which must not show in a diff. */
const roundToSixDigits = (value: number | null): number | null =>
  value === null ? null : Number(value.toPrecision(6));

const isReply = (event: TraceEvent): boolean => event.type === "speech" && event.text.trim() !== "";

/** A transcript names no model, nor does a remote agent, whose measured time includes its own code's. */
const isRequestToNamedModel = (event: TraceEvent): boolean =>
  event.type === "model_request" && event.settings?.model !== undefined;

export function baselineCasesOf(store: Store, batch: number): BaselineCase[] {
  const tally = new RunTally();
  const flows = new Map<string, Set<string>>();
  const slowestTurns = new Map<string, number[]>();
  const toolCalls = new Map<string, ToolCallTally>();
  const replies = new Map<string, number>();
  const measured = new Set<string>();
  const recordings = new Map<string, RecordingStatsTally>();
  const scores = new Map<string, BaselineScoreTally>();
  for (const run of store.runs(batch)) {
    tally.add(run);
    // A run that ended in an error is incomplete, so it is left out.
    if (run.verdict === "error") continue;
    const key = caseKey(run);
    flows.set(key, (flows.get(key) ?? new Set<string>()).add(JSON.stringify(run.summary.stacks)));
    if (!toolCalls.has(key)) toolCalls.set(key, new ToolCallTally());
    const events = store.events(run.id);
    toolCalls.get(key)?.add(toolCallLabelsIn(events), run.trial);
    replies.set(key, (replies.get(key) ?? 0) + events.filter(isReply).length);
    if (run.summary.measured) measured.add(key);
    if (run.summary.measured && events.some(isRequestToNamedModel)) {
      if (!recordings.has(key)) recordings.set(key, new RecordingStatsTally());
      recordings.get(key)?.add(events, run.trial);
    }
    if (!scores.has(key)) scores.set(key, new BaselineScoreTally());
    scores.get(key)?.add(run.summary.scores);
    const latencies = run.summary.turns.flatMap(({ latencyMs }) => latencyMs ?? []);
    if (!slowestTurns.has(key)) slowestTurns.set(key, []);
    if (latencies.length > 0) slowestTurns.get(key)?.push(Math.max(...latencies));
  }
  const { seed } = store.batch(batch).options;
  const variedCallsOf = (key: string): BaselineCase["variedCalls"] => {
    const hash = measured.has(key) ? undefined : toolCalls.get(key)?.hash();
    return hash === undefined ? undefined : { seed, hash };
  };
  return caseResultsOf(store.plan(batch), tally).map((side) => ({
    scenario: side.scenario,
    variant: side.variant,
    file: (side.planned.file ?? "").replaceAll(sep, "/"),
    trials: side.trials,
    // A gated batch is whole. A failing case with errors has figures for only some of its trials.
    verdict: side.error > 0 ? "error" : (caseOutcomeOf(side, side.planned) as Verdict),
    flows: [...(flows.get(caseKey(side)) ?? [])].sort().map((flow) => JSON.parse(flow)),
    toolCalls: toolCalls.get(caseKey(side))?.toolCalls(),
    variedCalls: variedCallsOf(caseKey(side)),
    replies: roundToSixDigits((replies.get(caseKey(side)) ?? 0) / side.trials),
    realModel: measured.has(caseKey(side)) || undefined,
    latencyMs: roundToSixDigits(averageScore(side.totals, "latency")),
    slowestTurnMs: roundToSixDigits(mean(slowestTurns.get(caseKey(side)) ?? [])),
    costUsd: roundToSixDigits(averageScore(side.totals, "cost")),
    tokens: roundToSixDigits(averageScore(side.totals, "tokens")),
    calls: roundToSixDigits(averageScore(side.totals, "calls")),
    recording: recordings.get(caseKey(side))?.recording(),
    scores: scores.get(caseKey(side))?.scores(),
  }));
}
