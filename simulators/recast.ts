/** Turns one conversation into a script for each pattern: the same words and tool calls, and the routing between them. */
import { z } from "zod";
import type { Agent } from "../engine/agents/definitions.ts";
import { patterns, type Team } from "../engine/agents/patterns.ts";
import type { Caller, Model } from "../engine/host/scope.ts";
import { InputError } from "../engine/input/errors.ts";
import { parseInput } from "../engine/input/parse-input.ts";
import type { Pattern } from "../engine/trace/pattern-estimate.ts";
import { script } from "./callers/script.ts";
import { call, type ModelStep, modelStepSchema, scriptedModel } from "./models/scripted.ts";
import { type RoutingStep, routeTurns, type TurnSegment } from "./patterns/routing.ts";

const specialistWorkSchema = z.strictObject({
  /** The router's name or a specialist's. */
  by: z.string(),
  /** Its model's steps: each a call, or a list of calls made at once. */
  calls: z.array(modelStepSchema).default([]),
  /** What a sub-agent is told. By default, the caller's words. */
  brief: z.string().optional(),
  /** What it reports to the router. By default a sub-agent reports the turn's reply. */
  findings: z.string().optional(),
});

const plannedTurnSchema = z.strictObject({
  say: z.string(),
  /** Without any, whoever has the conversation replies. */
  work: z.union([specialistWorkSchema, z.array(specialistWorkSchema)]).default([]),
  /** Only the last turn can do without, and the caller then hangs up at once. */
  reply: z.string().optional(),
});

export type PlannedTurn = z.input<typeof plannedTurnSchema>;

type SpecialistWork = z.output<typeof specialistWorkSchema>;
type ParsedPlannedTurn = { say: string; work: SpecialistWork[]; reply: string };

export interface Recast {
  agent: Agent;
  caller: Caller;
  model: Model;
  variants: Record<Pattern, { agent: Agent; model: Model }>;
}

/** Spread the result into a scenario. The options are those of `scriptedModel`. */
export function recast(
  team: Team,
  conversation: readonly PlannedTurn[],
  options?: Parameters<typeof scriptedModel>[1],
): Recast {
  const graphs = patterns(team);
  const router = team.router.name;
  const names = [router, ...team.specialists.map(({ name }) => name)];
  const planned = parseInput(z.array(plannedTurnSchema).min(1), conversation, "The conversation of recast()");
  const turns = planned.flatMap((turn, index) =>
    validatePlannedTurn(turn, index + 1, index === planned.length - 1, names),
  );
  const variant = (pattern: Pattern): Recast["variants"][Pattern] => {
    const scripts = new Map(names.map((name): [string, ModelStep[]] => [name, []]));
    const work = turns.map((turn) => segmentsOfPlannedTurn(turn, router));
    for (const action of routeTurns(pattern, router, work).flat()) {
      if ("agent" in action) scripts.get(action.agent)?.push("step" in action ? action.step : stepOf(action.routing));
    }
    return { ...graphs[pattern], model: scriptedModel(Object.fromEntries(scripts), options) };
  };
  const variants = {
    single: variant("single"),
    tasks: variant("tasks"),
    subagents: variant("subagents"),
    handoffs: variant("handoffs"),
  };
  const leaving = turns.length < planned.length ? [{ hangUp: true, afterMs: 0 } as const] : [];
  return { ...variants.single, caller: script([...planned.map(({ say }) => say), ...leaving]), variants };
}

function validatePlannedTurn(
  turn: z.output<typeof plannedTurnSchema>,
  number: number,
  isLast: boolean,
  names: string[],
): ParsedPlannedTurn[] {
  const { say, reply } = turn;
  const work = [turn.work].flat();
  const stranger = work.find(({ by }) => !names.includes(by));
  if (stranger) {
    throw new InputError(`Turn ${number} of recast() has work for ${stranger.by}. The team is: ${names.join(", ")}.`);
  }
  if (reply !== undefined) return [{ say, work, reply }];
  if (isLast && work.length === 0) return [];
  throw new InputError(`Turn ${number} of recast() needs a reply.`);
}

/** The router replies in a turn that needs several specialists. */
function segmentsOfPlannedTurn({ say, work, reply }: ParsedPlannedTurn, router: string): TurnSegment<ModelStep>[] {
  const returnsToRouter = work.length > 1;
  const parts = work.map(
    ({ by, calls, brief = say, findings }): TurnSegment<ModelStep> => ({
      by,
      steps: calls,
      brief,
      report: findings ?? reply,
      findings,
      returnsToRouter,
    }),
  );
  if (parts.length === 1) return parts.map((part) => ({ ...part, reply }));
  return [...parts, { by: returnsToRouter ? router : undefined, steps: [], brief: say, report: reply, reply }];
}

const stepOf = ({ text, calls }: RoutingStep): ModelStep => [
  ...(text === undefined ? [] : [text]),
  ...calls.map(({ name, input }) => call(name, input)),
];
