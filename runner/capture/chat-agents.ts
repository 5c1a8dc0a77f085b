import { InputError } from "../../engine/input/errors.ts";
import { parseInput } from "../../engine/input/parse-input.ts";
import { setupSchema } from "../../engine/scenario/scenario.ts";
import type { SessionOptions } from "../../engine/scenario/session.ts";
import { liveModel } from "../../simulators/live/live-model.ts";
import { importModule } from "../load/modules/import-module.ts";
import { parseCodeReference, resolveCodeReference } from "../load/reference.ts";

/** Each is a `./file.ts#export`, except a model's name beside `baseUrl`. */
export interface AgentFlags {
  model?: string;
  baseUrl?: string;
  apiKeyEnv?: string;
  agents?: string[];
  harness?: string;
  state?: string;
}

const chatAgentsSchema = setupSchema
  .pick({ agent: true, agents: true, harness: true, state: true, model: true })
  .partial();

/** Who takes part in a chat, from the command line. */
export async function loadChatAgents(agent: string, flags: AgentFlags): Promise<SessionOptions<unknown>> {
  const given = {
    agent: await resolveCodeReference(agent),
    agents: flags.agents && (await Promise.all(flags.agents.map((each) => resolveCodeReference(each)))),
    harness: flags.harness && (await resolveCodeReference(flags.harness)),
    state: flags.state && (await resolveCodeReference(flags.state)),
    model: await loadModel(agent, flags),
  };
  const setup = parseInput(chatAgentsSchema, given, "The chat") as SessionOptions<unknown>;
  if (setup.agent.kind !== "agent")
    throw new InputError(`${agent} is an adapter. Chat talks to agents made by agent().`);
  if (setup.model || setup.agent.model) return setup;
  throw new InputError(
    `${setup.agent.name} has no model. Give --model ./file.ts#export, or --model NAME --base-url URL.`,
  );
}

async function loadModel(agent: string, { model, baseUrl, apiKeyEnv }: AgentFlags): Promise<unknown> {
  if (baseUrl) return liveModel({ baseURL: baseUrl, model: model as string, apiKeyEnv });
  if (model === undefined) return (await importModule(parseCodeReference(agent).file)).model;
  if (/#|\.[cm]?[jt]s$/.test(model)) return resolveCodeReference(model);
  throw new InputError(`--model ${model} needs --base-url, such as https://api.openai.com/v1.`);
}
