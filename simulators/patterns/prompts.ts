/** The instructions, tools and model that each agent of a recorded team has under a pattern. */
import {
  asToolName,
  FINISH_TOOL,
  joinInstructions,
  ROUTING_TOOL_BUILDERS,
  type RoutingTool,
} from "../../engine/agents/pattern-prompts.ts";
import { toolParametersOf } from "../../engine/agents/schema.ts";
import type { ToolSpec } from "../../engine/host/model.ts";
import type { ToolDefinition } from "../../engine/trace/events.ts";
import type { ModelCall } from "../../engine/trace/model-calls.ts";
import type { Pattern } from "../../engine/trace/pattern-estimate.ts";
import { modelNameOf, toolSpecsOf } from "./calibration.ts";
import { type RecordedTeam, type TeamMember, uniqueByName } from "./teams.ts";

export interface AgentPrompt {
  instructions: string;
  toolSpecs: readonly ToolSpec[];
  model: string;
}

type RecordedAgentSetup = Pick<ModelCall, "instructions" | "toolSpecs"> & { model: string };

const definitionOf = ({ name, description, input }: RoutingTool): ToolDefinition => ({
  name,
  description,
  parameters: toolParametersOf(input),
});

export class PatternPrompts {
  readonly pattern: Pattern;
  readonly router: string;
  readonly #team: RecordedTeam;
  readonly #addsRoutingTools: boolean;
  /** By agent: what it had in its latest recorded call, since instructions and tools can change as a call goes on. */
  readonly #latest = new Map<string, RecordedAgentSetup>();
  readonly #toolSpecs = new Map<string, Map<readonly ToolDefinition[], readonly ToolSpec[]>>();
  readonly #allTools: ToolDefinition[];
  #joinedInstructions: string | undefined;

  /** `addsRoutingTools` is set if the pattern needs its own, in place of the flow's of another kind. */
  constructor(pattern: Pattern, team: RecordedTeam, addsRoutingTools: boolean) {
    this.pattern = pattern;
    this.router = team.members[0]?.name ?? "";
    this.#team = team;
    this.#addsRoutingTools = addsRoutingTools;
    this.#allTools = uniqueByName(team.members.flatMap(({ tools }) => tools));
    const firstModel = team.members.find(({ model }) => model !== undefined)?.model ?? "";
    for (const { name, instructions, tools, model = firstModel } of team.members) {
      this.#latest.set(name, { instructions, toolSpecs: tools, model });
    }
  }

  /** For a call by `agent`. `recorded` is the call of the run that it stands for, if there is one. */
  promptOf(agent: string, recorded?: ModelCall): AgentPrompt {
    const previous = recorded && this.#latest.get(recorded.agent);
    // A framework takes an agent's tools away to make it speak.
    const isToolless = recorded?.toolSpecs.length === 0 && previous?.toolSpecs.length !== 0;
    if (recorded && previous) {
      const { instructions } = recorded;
      if (instructions !== previous.instructions) this.#joinedInstructions = undefined;
      const toolSpecs = isToolless ? previous.toolSpecs : recorded.toolSpecs;
      this.#latest.set(recorded.agent, { instructions, toolSpecs, model: modelNameOf(recorded) });
    }
    const [router] = this.#latest.values();
    const { instructions, toolSpecs, model } = this.#latest.get(agent) ?? (router as RecordedAgentSetup);
    if (this.pattern !== "single") {
      return { instructions, toolSpecs: isToolless ? [] : this.#toolsOf(agent, toolSpecs), model };
    }
    this.#joinedInstructions ??= joinInstructions([...this.#latest.values()].map((setup) => setup.instructions));
    const allTools = isToolless ? [] : this.#toolsOf(agent, this.#allTools);
    return { instructions: this.#joinedInstructions, toolSpecs: allTools, model };
  }

  #toolsOf(agent: string, offered: readonly ToolDefinition[]): readonly ToolSpec[] {
    const known = this.#toolSpecs.get(agent) ?? new Map<readonly ToolDefinition[], readonly ToolSpec[]>();
    this.#toolSpecs.set(agent, known);
    if (!known.has(offered)) {
      const keepsAll = this.pattern !== "single" && !this.#addsRoutingTools;
      const patternOf = (tool: string): Pattern => this.#team.routes.get(tool)?.pattern ?? this.pattern;
      const kept = offered.filter(({ name }) => keepsAll || patternOf(name) === this.pattern);
      known.set(offered, toolSpecsOf([...kept, ...this.#missingRoutingTools(agent, kept).map(definitionOf)]));
    }
    return known.get(offered) as readonly ToolSpec[];
  }

  /** As `patterns()` gives them, but for the moves that the agent can make already. */
  #missingRoutingTools(agent: string, kept: readonly ToolDefinition[]): RoutingTool[] {
    const pattern = this.pattern;
    if (pattern === "single" || !this.#addsRoutingTools) return [];
    const { members, routes } = this.#team;
    const own = kept.flatMap(({ name }) => routes.get(name) ?? []);
    if (pattern !== "handoffs" && agent !== this.router) {
      return pattern === "tasks" && !own.some(({ targets }) => targets.size === 0) ? [FINISH_TOOL] : [];
    }
    const reached = new Set([agent, ...own.flatMap(({ targets }) => [...targets])].map(asToolName));
    return members
      .filter(({ name }) => !reached.has(asToolName(name)))
      .map((member) => ROUTING_TOOL_BUILDERS[pattern]({ name: member.name, description: this.#descriptionOf(member) }));
  }

  /** What the flow's own routing tool says of the agent. */
  #descriptionOf({ name }: TeamMember): string | undefined {
    const { description } =
      this.#allTools.find((tool) => {
        const targets = [...(this.#team.routes.get(tool.name)?.targets ?? [])];
        return targets.length === 1 && asToolName(targets[0] as string) === asToolName(name);
      }) ?? {};
    const openings = Object.values(ROUTING_TOOL_BUILDERS).map((toolFor) => toolFor({ name }).description);
    return description?.slice(openings.find((opening) => description.startsWith(opening))?.length).trim();
  }
}
