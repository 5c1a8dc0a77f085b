import type { LanguageModelV3CallOptions } from "@ai-sdk/provider";
import type { StreamPart } from "./stream.ts";

export interface StreamingModelClient {
  doStream(options: LanguageModelV3CallOptions): PromiseLike<{ stream: AsyncIterable<StreamPart> }>;
}

/** How to reach a model at an OpenAI-compatible URL. */
export interface ServerSettings {
  /** Without its query. */
  baseURL: string;
  queryParams: Record<string, string>;
  apiKey: string | undefined;
  headers: Record<string, string> | undefined;
}

/** The key of the URL form's `providerOptions`, and of its metadata. */
export const COMPATIBLE_PROVIDER_NAME = "openaiCompatible";
