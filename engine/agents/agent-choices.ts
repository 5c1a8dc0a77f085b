import { z } from "zod";
import type { Agent } from "./definitions.ts";

/** The agents that a built-in tool lets a model choose between. */
export interface AgentChoices {
  names: z.ZodType<string>;
  /** For the tool's description. */
  listing: string;
  get(name: string): Agent;
}

export function agentChoices(agents: readonly Agent[]): AgentChoices | undefined {
  const byName = new Map(agents.map((member) => [member.name, member]));
  if (byName.size === 0) return undefined;
  const lines = [...byName.values()].map(
    ({ name, description }) => `- ${name}${description ? `: ${description}` : ""}`,
  );
  return { names: z.enum([...byName.keys()]), listing: lines.join("\n"), get: (name) => byName.get(name) as Agent };
}
