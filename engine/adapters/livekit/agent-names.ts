/** Names agents in the trace. LiveKit's ids are not enough, since different agents often share one. */
import { hash } from "node:crypto";
import type { voice } from "@livekit/agents";
import type { Scope } from "../../host/scope.ts";
import { errorMessageOf } from "../../input/errors.ts";
import { SHARED_ID_SEPARATOR } from "../../trace/shared-id.ts";
import { type AgentPatterns, RequestAgentNamer } from "../app/agent-names.ts";

const HASH_LENGTH = 4;

/** What tells an agent from another that has its id. */
interface AgentIdentity {
  id: string;
  instructions: string;
  /** Its class and tools. Unset for a plain agent with no tools, which has only its instructions to be known by. */
  shape: string | undefined;
}

const namesByAgent = new WeakMap<voice.Agent, string>();

/** The name that `agent` has in the trace. */
export const traceNameOfAgent = (agent: voice.Agent): string => namesByAgent.get(agent) ?? agent.id;

/** The names of one conversation. */
export class AgentNamer {
  readonly #scope: Scope;
  readonly #patterns: RequestAgentNamer;
  readonly #named: (AgentIdentity & { name: string })[] = [];

  constructor(scope: Scope, patterns: AgentPatterns) {
    this.#scope = scope;
    this.#patterns = new RequestAgentNamer(patterns, "");
  }

  /** An agent keeps the name that it first gets. */
  assignName(agent: voice.Agent): void {
    if (namesByAgent.has(agent)) return;
    const definition = identityOfAgent(agent);
    try {
      namesByAgent.set(agent, this.#patterns.nameOf(definition.instructions, {}) || this.#nameById(definition));
    } catch (error) {
      void this.#scope.abort("bench.adapter", errorMessageOf(error));
    }
  }

  #nameById(definition: AgentIdentity): string {
    const { id, instructions, shape } = definition;
    const others = this.#named.filter((other) => other.id === id);
    const same = others.find((other) => other.instructions === instructions || (shape && other.shape === shape));
    if (same) return same.name;
    // A number would give whichever agent came second the same name, and so hide a wrong route.
    const suffix = SHARED_ID_SEPARATOR + hash("sha256", instructions).slice(0, HASH_LENGTH);
    const name = others.length === 0 ? id : id + suffix;
    this.#named.push({ ...definition, name });
    return name;
  }
}

function identityOfAgent({ id, instructions, toolCtx, constructor: { name } }: voice.Agent): AgentIdentity {
  const tools = Object.keys(toolCtx.functionTools).sort();
  const isPlain = /^Agent(Task)?(V2)?$/.test(name);
  return {
    id,
    instructions: typeof instructions === "string" ? instructions : instructions.audio,
    shape: isPlain && tools.length === 0 ? undefined : [name, ...tools].join(" "),
  };
}
