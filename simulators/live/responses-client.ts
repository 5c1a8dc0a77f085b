/** The URL form over OpenAI's Responses API, for a reasoning model that takes tools only there. */
import { createOpenAI } from "@ai-sdk/openai";
import type { LanguageModelV3CallOptions } from "@ai-sdk/provider";
import { fetchWithResend } from "../../engine/adapters/app/resending-fetch.ts";
import { warnOnce } from "../../engine/input/warn-once.ts";
import { COMPATIBLE_PROVIDER_NAME, type ServerSettings, type StreamingModelClient } from "./client.ts";

/** The options of the URL form that `@ai-sdk/openai` has too, with its name for each. */
const OPENAI_OPTION_NAMES = new Map([
  ["reasoningEffort", "reasoningEffort"],
  ["reasoning_effort", "reasoningEffort"],
  ["parallel_tool_calls", "parallelToolCalls"],
  ["strictJsonSchema", "strictJsonSchema"],
  ["textVerbosity", "textVerbosity"],
  ["user", "user"],
]);

export function createResponsesClient(
  { baseURL, queryParams, apiKey, headers }: ServerSettings,
  model: string,
): StreamingModelClient {
  const query = `${new URLSearchParams(queryParams)}`;
  const client = createOpenAI({
    baseURL,
    // With no key, the package would send OPENAI_API_KEY to whatever host this is.
    apiKey: apiKey ?? "",
    headers: apiKey ? headers : { Authorization: undefined as never, ...headers },
    fetch: (url, init) => fetchWithResend(query ? `${url}?${query}` : url, init),
  }).responses(model);
  return { doStream: (options) => client.doStream(toResponsesOptions(options, model)) };
}

function toResponsesOptions(options: LanguageModelV3CallOptions, model: string): LanguageModelV3CallOptions {
  const { [COMPATIBLE_PROVIDER_NAME]: compatible = {}, openai } = options.providerOptions ?? {};
  const given = Object.entries(compatible).filter(([, value]) => value !== undefined);
  const renamed = given.flatMap(([name, value]) => {
    if (OPENAI_OPTION_NAMES.has(name)) return [[OPENAI_OPTION_NAMES.get(name), value]];
    warnOnce(
      `${model} needs the Responses API, so ${name} is not sent. Give such options under providerOptions.openai.`,
    );
    return [];
  });
  return {
    ...options,
    // Responses would otherwise make a schema strict, and its optional fields required.
    tools: options.tools?.map((tool) => (tool.type === "function" ? { ...tool, strict: tool.strict ?? false } : tool)),
    // As over Chat Completions, the provider stores nothing. The name may be a deployment's, which says nothing of the model.
    providerOptions: { openai: { store: false, forceReasoning: true, ...openai, ...Object.fromEntries(renamed) } },
  };
}
