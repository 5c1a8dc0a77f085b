import { z } from "zod";
import { InputError } from "../../input/errors.ts";
import type { RequestOrigin } from "./frameworks/origin.ts";

/** The name of an agent that neither its framework nor `agents` names. */
export const UNNAMED_AGENT = "app";

/** By an agent's name, what is found in its instructions and in no other's. */
export const agentPatternsSchema = z.record(z.string().min(1), z.union([z.string().min(1), z.instanceof(RegExp)]));
export type AgentPatterns = z.output<typeof agentPatternsSchema>;

export const NAMING_REMEDY = "Name each agent in the agents option.";

/** Names the agent of each request in one conversation. */
export class RequestAgentNamer {
  /** By each name that is in doubt, why its agent may have been there all the same. */
  readonly missedNames = new Map<string, string>();
  /** The names in `agents` that no request has had yet. */
  readonly unseenNames: Set<string>;
  /** The name of an agent that nothing else names. */
  readonly unnamedAgent: string;
  readonly #patterns: AgentPatterns;

  constructor(patterns: AgentPatterns, unnamedAgent: string) {
    this.#patterns = patterns;
    this.unnamedAgent = unnamedAgent;
    this.unseenNames = new Set(Object.keys(patterns));
  }

  nameOf(instructions: string, origin: RequestOrigin): string {
    const found = Object.entries(this.#patterns)
      .filter(([, pattern]) =>
        typeof pattern === "string" ? instructions.includes(pattern) : instructions.search(pattern) >= 0,
      )
      .map(([name]) => name);
    if (origin.agent === undefined && found.length > 1) {
      throw new InputError(
        `The patterns of ${found.join(" and ")} in agents are found in the same instructions. Give each a text that only its own agent has.`,
      );
    }
    const agent = origin.agent ?? found[0] ?? origin.fallbackAgent ?? this.unnamedAgent;
    this.unseenNames.delete(agent);
    this.missedNames.delete(agent);
    for (const name of found.length === 0 ? (origin.possibleAgents ?? []) : []) {
      if (name !== agent) this.missedNames.set(name, `Its framework could not be followed. ${NAMING_REMEDY}`);
    }
    for (const name of this.unseenNames) {
      if (found.includes(name)) this.missedNames.set(name, `Its framework names that agent ${agent}. Use that name.`);
      else if (agent === UNNAMED_AGENT && !this.missedNames.has(name)) {
        this.missedNames.set(
          name,
          `Its pattern was never found, and it may be the agent that nothing names. ${NAMING_REMEDY}`,
        );
      }
    }
    return agent;
  }
}
