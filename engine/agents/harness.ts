/** A harness: the tool with which a stage hands off, and the handoff that happens if it does not. */
import { z } from "zod";
import { agentChoices } from "./agent-choices.ts";
import type { AgentSet } from "./conversation.ts";
import type { Agent } from "./definitions.ts";
import type { Frame } from "./frame.ts";
import { type AnyTools, builtInTool } from "./toolbox.ts";

/** Called when the active agent has concluded its turn while a chain runs. */
export function advanceToNextStage(frame: Frame): void {
  const { conversation } = frame;
  const { name, stages = [] } = conversation.agentSet.harness ?? {};
  const index = stages.findIndex((stage) => stage.agent.name === frame.name);
  const next =
    index < 0 ? "done" : (stages[index]?.next?.(frame.context("next")) ?? stages[index + 1]?.agent ?? "done");
  if (next === "done") conversation.chainRunning = false;
  else frame.settle({ kind: "handoff", cause: `harness ${name}`, to: validateHandoffTarget(next) });
}

export function validateHandoffTarget(receiver: Agent): Agent {
  if (receiver?.kind !== "agent") throw new TypeError("A handoff needs an agent: a value made by agent().");
  if (receiver.mode === "subagent") {
    throw new Error(`${receiver.name} can only be a sub-agent, so it cannot take over.`);
  }
  return receiver;
}

export function createHandoffTool({ harness, agents = [] }: AgentSet, sender: string): AnyTools | undefined {
  const candidates = harness ? [...harness.stages.map((stage) => stage.agent), ...agents] : [];
  const targets = agentChoices(candidates.filter(({ mode, name }) => mode !== "subagent" && name !== sender));
  if (!targets) return undefined;
  const agent_handoff = builtInTool(
    `Pass the conversation to another agent, who reads all of it. Your turn ends.\n${targets.listing}`,
    z.object({
      to_agent: targets.names,
      summary: z.string().describe("Where things stand, in a sentence or two."),
      next_steps: z
        .union([z.string(), z.array(z.string())])
        .optional()
        .describe("What the receiver should do."),
    }),
    ({ to_agent, summary, next_steps = [] }, _, running) => {
      const steps = [next_steps].flat().join("; ");
      const directive = `${sender} handed this conversation to you: ${summary}${steps && `\nNext steps: ${steps}`}`;
      running.handoff = { kind: "handoff", cause: "tool agent_handoff", to: targets.get(to_agent), directive };
      return `Handed to ${to_agent}.`;
    },
  );
  return { agent_handoff };
}
