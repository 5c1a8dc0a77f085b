import { Agent, type AgentOutputType, getHandoff } from "@openai/agents";
import { type Adapter, type AgentAndToolNames, ALL_CAPABILITIES } from "../../host/adapter.ts";
import { InputError } from "../../input/errors.ts";
import { refuseUnknownKeys } from "../../input/unknown-keys.ts";
import { APP_PROVIDER_MODEL } from "../app/provider-model.ts";
import { turnByTurn } from "../turn-by-turn.ts";
import { type OpenAIAgentsOptions, SdkConversation } from "./conversation.ts";
import { hookSdk } from "./runner.ts";

export type { OpenAIAgentsOptions };

const OPTION_KEYS: (keyof OpenAIAgentsOptions)[] = ["runner", "maxTurns", "errorHandlers", "onError", "approve"];

/** Runs agents written for `@openai/agents`: one `run()` for each turn, with history and the last agent carried over. */
export function openaiAgents<Context, Output extends AgentOutputType>(
  agent: Agent<Context, Output>,
  options: OpenAIAgentsOptions<Context> = {},
): Adapter {
  if (!(agent instanceof Agent)) {
    throw new InputError("openaiAgents() needs an Agent, made by the same copy of @openai/agents that Offbook loads.");
  }
  refuseUnknownKeys("The second argument of openaiAgents()", options, OPTION_KEYS);
  hookSdk();
  const first = agent as unknown as Agent;
  const adapter = turnByTurn(
    agent.name,
    (context) => new SdkConversation(context, first, options as OpenAIAgentsOptions),
    ALL_CAPABILITIES,
  );
  return {
    ...adapter,
    providerModel: APP_PROVIDER_MODEL,
    names: () => agentAndToolNamesOf(first),
    hostedTools: () => hostedToolNamesOf(first),
  };
}

function reachableAgents(first: Agent): Agent[] {
  const agents = new Set([first]);
  for (const agent of agents) for (const target of agent.handoffs) agents.add(getHandoff(target).agent as Agent);
  return [...agents];
}

function agentAndToolNamesOf(first: Agent): AgentAndToolNames {
  const agents = reachableAgents(first);
  const tool = agents.flatMap(({ tools, handoffs }) => [
    ...tools.map(({ name }) => name),
    ...handoffs.map((target) => getHandoff(target).toolName),
  ]);
  return { agent: agents.map(({ name }) => name), tool };
}

const hostedToolNamesOf = (first: Agent): string[] =>
  reachableAgents(first).flatMap(({ tools }) => tools.flatMap(({ type, name }) => (type === "function" ? [] : name)));
