/** Estimates, from their traces alone, what a batch's conversations would take under each pattern. */
import { InputError } from "../../engine/input/errors.ts";
import type { StoredRunSummary } from "../../engine/store/record.ts";
import type { Store } from "../../engine/store/store.ts";
import type { TraceEvent } from "../../engine/trace/events.ts";
import {
  type ConversationFigures,
  type EstimatedRun,
  type NotEstimatedReason,
  PATTERNS,
  type Pattern,
  type PatternEstimate,
} from "../../engine/trace/pattern-estimate.ts";
import { turnsOf } from "../../engine/trace/turns.ts";
import { Calibration, type CallTokensAndCost, hasListPrice, sumOf } from "./calibration.ts";
import { PatternPrompts } from "./prompts.ts";
import { callsOf, type RecordedSteps, recordedStepsOf } from "./recorded-steps.ts";
import { agentsWithOwnHistoryOf, PATTERN_OF_MOVE, recordedSegmentsOf } from "./recorded-work.ts";
import { rebuildRequests } from "./requests.ts";
import { routeTurns } from "./routing.ts";
import { membersSeenIn, TeamCatalog } from "./teams.ts";

interface RecordedRunWithRouter extends RecordedSteps {
  router: string;
  events: TraceEvent[];
}

/** `like` prices the calls that have no price. Runs with the same trace are estimated once. */
export function estimatePatterns(store: Pick<Store, "runs" | "events">, batch: number, like?: string): EstimatedRun[] {
  if (like !== undefined && !hasListPrice(like)) {
    throw new InputError(`The price list has no model ${JSON.stringify(like)}. Name one such as "openai/gpt-4.1".`);
  }
  const runs = Array.from(store.runs(batch), ({ id, scenario, variant, digest, verdict, summary }) => ({
    run: { id, scenario, variant },
    key: `${digest} ${variant}`,
    leftOut: leftOutReasonOf({ verdict, summary }),
  }));
  const distinct = new Map(runs.flatMap(({ run, key, leftOut }) => (leftOut ? [] : [[key, run]])));
  const catalogs = new Map<string, TeamCatalog>();
  const catalogOf = (variant: string, { router }: RecordedRunWithRouter): TeamCatalog => {
    const key = JSON.stringify([variant, router]);
    if (!catalogs.has(key)) catalogs.set(key, new TeamCatalog());
    return catalogs.get(key) as TeamCatalog;
  };
  // The traces are read twice, so that only one is in memory at a time.
  for (const { id, variant } of distinct.values()) {
    const recording = recordingOf(store.events(id));
    catalogOf(variant, recording).add(recording.turns);
  }
  const outcomes = new Map<string, EstimatedRun["outcome"]>();
  for (const [key, { id, variant }] of distinct) {
    const recording = recordingOf(store.events(id));
    outcomes.set(key, estimateRun(recording, catalogOf(variant, recording), like));
  }
  return runs.map(({ run, key, leftOut }) => ({ ...run, outcome: leftOut ?? (outcomes.get(key) as PatternEstimate) }));
}

function leftOutReasonOf({
  verdict,
  summary,
}: Pick<StoredRunSummary, "verdict" | "summary">): NotEstimatedReason | undefined {
  if (verdict === "error") return "erred";
  // A trace of format 1 has only the names of its tools.
  return summary.traceFormat === 1 ? "promptsUnseen" : undefined;
}

function recordingOf(events: TraceEvent[]): RecordedRunWithRouter {
  const router = events.find((event) => event.type === "transition")?.to ?? "";
  return { router, events, ...recordedStepsOf(events) };
}

function estimateRun(
  recording: RecordedRunWithRouter,
  catalog: TeamCatalog,
  like: string | undefined,
): EstimatedRun["outcome"] {
  const { router, events, turns, sideCalls } = recording;
  // A run that crashed, stuck or ran out of script has no ending.
  if (!events.some((event) => event.type === "ending" && event.reason !== "failure")) return "erred";
  const steps = turns.flatMap((turn) => turn.steps);
  const calls = callsOf(turns);
  if (calls.every(({ instructions, toolSpecs }) => instructions === "" && toolSpecs.length === 0)) {
    return "promptsUnseen";
  }
  const seen = membersSeenIn(turns);
  if (seen.size < 2) return "singleAgent";

  const team = catalog.teamOf(router, seen);
  const work = recordedSegmentsOf(router, turns);
  const calibration = new Calibration(calls, like);
  const sideCalibration = new Calibration(sideCalls, like);
  const recordedCostsOf = ({ models }: Calibration): CallTokensAndCost[] =>
    [...models.values()].flatMap((m) => m.recorded);
  const otherUsd = sumOf(events, (event) => (event.type === "provider_call" ? (event.usage?.costUsd ?? 0) : 0));
  const figuresWith = (costs: CallTokensAndCost[], waitsMs: number[]): ConversationFigures =>
    figuresOf([...costs, ...recordedCostsOf(sideCalibration)], otherUsd, waitsMs);
  const latenciesMs = [null, ...turnsOf(events).map(({ latencyMs }) => latencyMs)];

  const estimate = (pattern: Pattern): ConversationFigures => {
    const actions = routeTurns(pattern, router, work);
    const addsRouting = actions.some((turn) => turn.some((action) => "routing" in action));
    const prompts = new PatternPrompts(pattern, team, addsRouting);
    const { requests, waitsMs } = rebuildRequests(turns, actions, prompts, calibration);
    return figuresWith(
      calibration.costsOf(requests),
      waitsMs.filter((_, turn) => typeof latenciesMs[turn] === "number"),
    );
  };
  const used = new Set<Pattern>(steps.flatMap((step) => (step.type === "move" ? PATTERN_OF_MOVE[step.move] : [])));
  const models = [...calibration.models, ...sideCalibration.models];
  const others = team.members.filter(({ name }) => !seen.has(name));
  return {
    router,
    agents: team.members.map(({ name }) => name),
    used: PATTERNS.filter((pattern) => pattern !== "single").filter((pattern) => used.has(pattern)),
    own: figuresWith(
      recordedCostsOf(calibration),
      latenciesMs.filter((latencyMs) => latencyMs !== null),
    ),
    estimates: Object.fromEntries(
      PATTERNS.map((pattern) => [pattern, estimate(pattern)]),
    ) as PatternEstimate["estimates"],
    assumptions: {
      routingTools: [...team.routes.keys()],
      unseenAgents: others.flatMap(({ name, model }) => (model === undefined ? name : [])),
      borrowedAgents: others.flatMap(({ name, model }) => (model === undefined ? [] : name)),
      singleAgentModels: calibration.models.size > 1 ? [team.members.find(({ model }) => model)?.model ?? ""] : [],
      scaledModels: [...calibration.models].flatMap(([name, { isScaled }]) => (isScaled ? name : [])),
      unpricedModels: models.flatMap(([name, { hasOwnPrice }]) => (hasOwnPrice ? [] : name)),
      agentsWithOwnHistory: agentsWithOwnHistoryOf(work),
      unchangedCallsOf: [...new Set(sideCalls.map(({ agent }) => agent))],
      stackDoubts: events.flatMap((event) => (event.type === "stack_uncertain" ? event.reason : [])),
    },
  };
}

/** `otherUsd` is the cost of requests that ask for no answer, such as embeddings. */
function figuresOf(costs: readonly CallTokensAndCost[], otherUsd: number, waitsMs: number[]): ConversationFigures {
  const isPriced = costs.every(({ costUsd }) => costUsd !== null);
  return {
    modelCalls: costs.length,
    inputTokens: sumOf(costs, ({ inputTokens }) => inputTokens),
    cachedTokens: sumOf(costs, ({ cachedTokens }) => cachedTokens),
    outputTokens: sumOf(costs, ({ outputTokens }) => outputTokens),
    costUsd: isPriced ? otherUsd + sumOf(costs, ({ costUsd }) => costUsd ?? 0) : null,
    waitsMs,
  };
}
