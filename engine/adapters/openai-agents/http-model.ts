/** Lets the scenario's model answer an agent whose own model sends no request that Offbook could answer. */
import {
  type Agent,
  type Model,
  OpenAIChatCompletionsModel,
  OpenAIProvider,
  OpenAIResponsesModel,
  OpenAIResponsesWSModel,
  type RunConfig,
} from "@openai/agents";

/** Its requests are always answered in the process. The host is one that no DNS resolves. */
const PLACEHOLDER_PROVIDER_OPTIONS = {
  apiKey: "none",
  baseURL: "http://model.offbook.invalid/v1",
  useResponses: true,
  useResponsesWebSocket: false,
};
const UNNAMED_MODEL = "custom";

let placeholderProvider: OpenAIProvider | undefined;

const isOpenAiHttpModel = (model: Model | undefined): boolean =>
  model instanceof OpenAIChatCompletionsModel ||
  (model instanceof OpenAIResponsesModel && !(model instanceof OpenAIResponsesWSModel));

/** A provider throws for want of a key. */
async function resolveModel(chosen: string | Model, { modelProvider }: RunConfig): Promise<Model | undefined> {
  try {
    return typeof chosen === "string" ? await modelProvider?.getModel(chosen) : chosen;
  } catch {
    return undefined;
  }
}

/** Users' agents are shared by many runs, and may be frozen. */
function agentProxyWithModel(agent: Agent, model: Model): Agent {
  return new Proxy(Object.create(agent) as Agent, {
    get(_, key) {
      if (key === "model") return model;
      const value: unknown = Reflect.get(agent, key);
      // Methods run on the real agent, where a subclass's private fields are.
      const isMethod = typeof value === "function" && key !== "constructor" && !Object.hasOwn(agent, key);
      return isMethod ? value.bind(agent) : value;
    },
  });
}

/** `agent` itself if it asks its model through the SDK's OpenAI client, and else a view of it that does. */
export async function withHttpModel(agent: Agent, config: RunConfig): Promise<Agent> {
  const chosen = agent.model || config.model || "";
  if (isOpenAiHttpModel(await resolveModel(chosen, config))) return agent;
  placeholderProvider ??= new OpenAIProvider(PLACEHOLDER_PROVIDER_OPTIONS);
  return agentProxyWithModel(
    agent,
    await placeholderProvider.getModel(typeof chosen === "string" ? chosen : UNNAMED_MODEL),
  );
}
