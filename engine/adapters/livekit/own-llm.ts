/** The app's own LLMs, whose HTTP requests are answered as they are. */
import { llm } from "@livekit/agents";
import { requestContextStorage } from "./request-context.ts";

/** The labels of the plugins that speak an API which the endpoint knows. A subclass keeps its parent's label. */
const HTTP_LLM_LABEL_PATTERN = /^(inference|openai|anthropic|google|baseten|cerebras|perplexity)(\.responses)?\.LLM$/;

export function usesKnownProviderApi(model: unknown): model is llm.LLM {
  if (model instanceof llm.FallbackAdapter) return model.llms.every(usesKnownProviderApi);
  return model instanceof llm.LLM && HTTP_LLM_LABEL_PATTERN.test(model.label());
}

const watchedModels = new WeakSet<llm.LLM>();

/** Puts each `chat` of `model` in its request's context. Runs may share a model, so this holds nothing of one. */
export function wrapChatWithRequestContext(model: llm.LLM): void {
  if (watchedModels.has(model)) return;
  watchedModels.add(model);
  const chat = model.chat.bind(model);
  model.chat = (request) => {
    const outer = requestContextStorage.getStore();
    // After a failure a FallbackAdapter asks the same model again in the background, and then goes on to the next.
    const isRepeat = outer?.fallback?.lastAsked === model;
    if (outer?.fallback) outer.fallback.lastAsked = isRepeat ? undefined : model;
    const context = {
      node: outer?.node,
      chat: request,
      isRecoveryCheck: isRepeat || outer?.isRecoveryCheck,
      fallback: model instanceof llm.FallbackAdapter ? {} : undefined,
    };
    return requestContextStorage.run(context, chat, request);
  };
  if (model instanceof llm.FallbackAdapter) model.llms.forEach(wrapChatWithRequestContext);
}
