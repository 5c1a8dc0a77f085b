import { z } from "zod";
import { InputError } from "../../input/errors.ts";

/** The name of an agent that neither its framework nor `agents` names. */
export const UNNAMED_AGENT = "app";

/** By an agent's name, what is found in its instructions and in no other's. */
export const agentPatternsSchema = z.record(z.string().min(1), z.union([z.string().min(1), z.instanceof(RegExp)]));
export type AgentPatterns = z.output<typeof agentPatternsSchema>;

/** The agent whose pattern is in `instructions`, if any. */
export function agentNamedBy(patterns: AgentPatterns, instructions: string): string | undefined {
  const names = Object.entries(patterns)
    .filter(([, pattern]) =>
      typeof pattern === "string" ? instructions.includes(pattern) : instructions.search(pattern) >= 0,
    )
    .map(([name]) => name);
  if (names.length > 1) {
    throw new InputError(
      `The patterns of ${names.join(" and ")} in agents are found in the same instructions. Give each a text that only its own agent has.`,
    );
  }
  return names[0];
}
