import type { Json } from "../trace/json.ts";
import { anthropicApi } from "./anthropic/api.ts";
import type { ProviderApi } from "./api.ts";
import { chatCompletionsApi } from "./chat-completions/api.ts";
import { geminiApi } from "./gemini/api.ts";
import { responsesApi } from "./responses/api.ts";

const PROVIDER_APIS: readonly ProviderApi[] = [chatCompletionsApi, responsesApi, anthropicApi, geminiApi];

/**
 * The API whose model a POST to `url` asks, if any. Without `body` it goes by the path alone, which another service
 * may share. Give null for a body that is not JSON.
 */
export const providerApiAt = (url: URL, body?: Json): ProviderApi | undefined =>
  PROVIDER_APIS.find((api) => api.matches(url) && (body === undefined || (api.isModelCall?.({ url, body }) ?? true)));
