/** Finds a run's whole team. A conversation shows only the agents that it reached, and the batch's other runs the rest. */
import { asToolName, FINISH_TOOL } from "../../engine/agents/pattern-prompts.ts";
import type { ToolDefinition } from "../../engine/trace/events.ts";
import type { MultiAgentPattern } from "../../engine/trace/pattern-estimate.ts";
import { modelNameOf } from "./calibration.ts";
import { callsOf, type RecordedTurn } from "./recorded-steps.ts";
import { isRoutingCall, PATTERN_OF_MOVE } from "./recorded-work.ts";

export interface TeamMember {
  name: string;
  /** Those of its first request. */
  instructions: string;
  /** Every tool that it was offered. */
  tools: ToolDefinition[];
  /** Unset if no run shows the agent. */
  model?: string;
}

/** What a routing tool does. That of a task's way back has no targets. */
export interface RoutingToolEffect {
  pattern: MultiAgentPattern;
  targets: Set<string>;
}

export interface RecordedTeam {
  /** The router is first. */
  members: TeamMember[];
  /** By the tool's name. */
  routes: Map<string, RoutingToolEffect>;
}

/** Instructions that differ in every run would otherwise fill the memory. */
const MAX_INSTRUCTION_KEYS = 1000;

const instructionKeyOf = ({ name, instructions }: TeamMember): string => `${name}\n${instructions}`;

/** The agents that asked a model. */
export function membersSeenIn(turns: readonly RecordedTurn[]): Map<string, TeamMember> {
  const members = new Map<string, TeamMember>();
  const seenToolLists = new Set<unknown>();
  for (const call of callsOf(turns)) {
    const { agent: name, instructions, toolSpecs } = call;
    const member = members.get(name) ?? { name, instructions, tools: [], model: modelNameOf(call) };
    members.set(name, member);
    if (seenToolLists.has(toolSpecs)) continue;
    seenToolLists.add(toolSpecs);
    member.tools = uniqueByName([...member.tools, ...toolSpecs]);
  }
  return members;
}

export const uniqueByName = (tools: readonly ToolDefinition[]): ToolDefinition[] => [
  ...new Map(tools.map((tool) => [tool.name, tool])).values(),
];

/** What the runs of one variant with one first agent show between them. */
export class TeamCatalog {
  readonly #routes = new Map<string, RoutingToolEffect>();
  /** A name here that never asks a model is a task group, and no member. */
  readonly #delegators = new Set<string>();
  readonly #calledTools = new Set<string>();
  /** Such as "transfer_to_", where a routing tool is named after its target. */
  readonly #prefixes = new Map<string, MultiAgentPattern>();
  readonly #byName = new Map<string, TeamMember>();
  /** The agents that have been seen in a run with one that had these instructions. */
  readonly #colleagues = new Map<string, Map<string, TeamMember>>();

  add(turns: readonly RecordedTurn[]): void {
    for (const step of turns.flatMap(({ steps }) => steps)) {
      if (step.type === "move" && step.move === "delegate") this.#delegators.add(step.from);
      if (step.type === "call") for (const { name } of step.answer.calls ?? []) this.#calledTools.add(name);
      else if (step.cause && isRoutingCall(step.cause.call, step)) {
        const { name } = step.cause.call;
        const route = this.#routes.get(name) ?? { pattern: PATTERN_OF_MOVE[step.move], targets: new Set() };
        this.#routes.set(name, route);
        if (step.move === "return") continue;
        route.targets.add(step.to);
        const prefixLength = name.toLowerCase().lastIndexOf(`_${asToolName(step.to).toLowerCase()}`) + 1;
        if (prefixLength > 0) this.#prefixes.set(name.slice(0, prefixLength), route.pattern);
      }
    }
    const seen = membersSeenIn(turns);
    for (const member of seen.values()) {
      if (!this.#byName.has(member.name)) this.#byName.set(member.name, member);
      const known = this.#colleagues.get(instructionKeyOf(member));
      if (known || this.#colleagues.size < MAX_INSTRUCTION_KEYS) {
        this.#colleagues.set(instructionKeyOf(member), new Map([...seen, ...(known ?? [])]));
      }
    }
  }

  /** `seen` with the agents that their routing tools lead to. */
  teamOf(router: string, seen: ReadonlyMap<string, TeamMember>): RecordedTeam {
    // A router is often shared by teams that differ, so the specialists' colleagues come first.
    const sources = [...seen.values()].reverse().map((member) => this.#colleagues.get(instructionKeyOf(member)));
    const memberNamed = (name: string): TeamMember =>
      [seen, ...sources, this.#byName].find((source) => source?.has(name))?.get(name) ?? {
        name,
        instructions: "",
        tools: [],
      };
    const members = new Map([router, ...seen.keys()].map((name) => [asToolName(name), memberNamed(name)]));
    const routes = new Map<string, RoutingToolEffect>();
    for (const { tools } of members.values()) {
      for (const { name } of tools) {
        const route = this.#routeOf(name);
        if (route) routes.set(name, route);
        for (const target of route?.targets ?? []) {
          const isGroup = this.#delegators.has(target) && !this.#byName.has(target);
          if (!isGroup && !members.has(asToolName(target))) members.set(asToolName(target), memberNamed(target));
        }
      }
    }
    return { members: [...members.values()], routes };
  }

  /** A tool that no run called is taken to route if it is named like those that do. */
  #routeOf(tool: string): RoutingToolEffect | undefined {
    if (this.#calledTools.has(tool)) return this.#routes.get(tool);
    if (tool === FINISH_TOOL.name) return { pattern: "tasks", targets: new Set() };
    const [prefix, pattern] = [...this.#prefixes].find(([start]) => tool.startsWith(start)) ?? [];
    return pattern && { pattern, targets: new Set([tool.slice(prefix?.length)]) };
  }
}
