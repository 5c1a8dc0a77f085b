/** Turns one conversation into a script for each pattern: the same words and tool calls, and the routing between them. */
import { z } from "zod";
import type { Agent } from "../engine/agents/definitions.ts";
import { FINISH_TOOL_NAME, type Pattern, patterns, routingToolName, type Team } from "../engine/agents/patterns.ts";
import type { Caller, Model } from "../engine/host/scope.ts";
import { InputError } from "../engine/input/errors.ts";
import { parseInput } from "../engine/input/parse-input.ts";
import { script } from "./callers/script.ts";
import { call, type ModelStep, modelStepSchema, scriptedModel } from "./models/scripted.ts";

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
/** Model steps in the order of the conversation, each with the agent that takes it. */
type AgentSteps = [agent: string, step: ModelStep][];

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
  const turns = planned.flatMap((turn, index) => parseTurn(turn, index + 1, index === planned.length - 1, names));
  const variant = (pattern: Pattern, steps: AgentSteps): Recast["variants"][Pattern] => {
    const scripts = names.map((name) => [name, steps.filter(([by]) => by === name).map(([, step]) => step)]);
    return { ...graphs[pattern], model: scriptedModel(Object.fromEntries(scripts), options) };
  };
  const variants = {
    single: variant("single", singleAgentSteps(turns, router)),
    tasks: variant("tasks", stepsWithRouting(turns, router, delegationSteps)),
    subagents: variant("subagents", subAgentSteps(turns, router)),
    handoffs: variant("handoffs", stepsWithRouting(turns, router, handoffSteps)),
  };
  const leaving = turns.length < planned.length ? [{ hangUp: true, afterMs: 0 } as const] : [];
  return { ...variants.single, caller: script([...planned.map(({ say }) => say), ...leaving]), variants };
}

function parseTurn(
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

const assignStepsToAgent = (agent: string, steps: readonly ModelStep[]): AgentSteps =>
  steps.map((step) => [agent, step]);

function singleAgentSteps(turns: ParsedPlannedTurn[], router: string): AgentSteps {
  const steps = turns.flatMap(({ work, reply }) => [...work.flatMap(({ calls }) => calls), reply]);
  return assignStepsToAgent(router, steps);
}

type RoutingStepsBuilder = (from: string, to: string, router: string, findings?: string) => AgentSteps;

const delegationSteps: RoutingStepsBuilder = (from, to, router, summary = "Done.") => [
  ...(from === router ? [] : assignStepsToAgent(from, [call(FINISH_TOOL_NAME, { summary })])),
  ...(to === router ? [] : assignStepsToAgent(router, [call(routingToolName("delegate_to", to))])),
];

const handoffSteps: RoutingStepsBuilder = (from, to, _, findings) =>
  assignStepsToAgent(from, [[...(findings === undefined ? [] : [findings]), call(routingToolName("transfer_to", to))]]);

/** A specialist keeps the conversation until another is needed. The router takes a turn that needs several. */
function stepsWithRouting(turns: ParsedPlannedTurn[], router: string, move: RoutingStepsBuilder): AgentSteps {
  const steps: AgentSteps = [];
  let active = router;
  const pass = (to: string, findings?: string): void => {
    if (to !== active) steps.push(...move(active, to, router, findings));
    active = to;
  };
  for (const { work, reply } of turns) {
    for (const { by: worker, calls, findings } of work) {
      pass(worker);
      steps.push(...assignStepsToAgent(worker, calls));
      if (work.length > 1) pass(router, findings);
    }
    steps.push([active, reply]);
  }
  return steps;
}

/** The router speaks every reply. It asks different specialists in a row all at once. */
function subAgentSteps(turns: ParsedPlannedTurn[], router: string): AgentSteps {
  const steps: AgentSteps = [];
  for (const { say, work, reply } of turns) {
    let asking: ReturnType<typeof call>[] | undefined;
    for (const { by: worker, calls, brief = say, findings = reply } of work) {
      const ask = call(routingToolName("ask", worker), { brief });
      if (worker === router) asking = undefined;
      else if (asking?.every((other) => other.call !== ask.call)) asking.push(ask);
      else {
        asking = [ask];
        steps.push([router, asking]);
      }
      steps.push(...assignStepsToAgent(worker, worker === router ? calls : [...calls, findings]));
    }
    steps.push([router, reply]);
  }
  return steps;
}
