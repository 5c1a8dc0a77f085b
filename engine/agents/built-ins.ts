/** The tools that the runtime offers by itself. Their schemas are slow to build, so each `AgentSet` builds them once. */
import { z } from "zod";
import { agentChoices } from "./agent-choices.ts";
import type { AgentSet } from "./conversation.ts";
import { createHandoffTool } from "./harness.ts";
import { type AnyTools, builtInTool } from "./toolbox.ts";

type BuiltInTools = AnyTools | undefined;

const builtInToolsByAgentSet = new WeakMap<AgentSet, Map<string | undefined, BuiltInTools>>();

/**
 * `sender` is the name of the agent, if it is at the bottom of the stack. A task has none, since it cannot hand off.
 */
export function builtInToolsFor(agentSet: AgentSet, sender?: string): BuiltInTools {
  if (!agentSet.agents && !agentSet.harness) return undefined;
  const bySender = builtInToolsByAgentSet.get(agentSet) ?? new Map<string | undefined, BuiltInTools>();
  builtInToolsByAgentSet.set(agentSet, bySender);
  if (!bySender.has(sender)) {
    bySender.set(sender, {
      ...createSubAgentTool(agentSet),
      ...(sender === undefined ? undefined : createHandoffTool(agentSet, sender)),
    });
  }
  return bySender.get(sender);
}

function createSubAgentTool({ agents = [] }: AgentSet): BuiltInTools {
  const targets = agentChoices(agents.filter(({ mode }) => mode !== "primary"));
  if (!targets) return undefined;
  const task = builtInTool(
    `Have a sub-agent do a piece of work and report back. It sees only your brief.\n${targets.listing}`,
    z.object({ agent: targets.names, brief: z.string().describe("All that it needs to know.") }),
    ({ agent, brief }, ctx) => ctx.spawn(targets.get(agent), brief),
  );
  return { task };
}
