/** Tells an app's other requests to its model provider from those to any other service. */
import type { HttpRequest } from "../../engine/host/middleware.ts";

const PROVIDER_HOST_PATTERN =
  /^(api\.(openai\.com|anthropic\.com|mistral\.ai|groq\.com|deepseek\.com|x\.ai|together\.(xyz|ai)|cohere\.(com|ai)|voyageai\.com)|\w+\.api\.openai\.com|openrouter\.ai|[\w-]+\.openai\.azure\.com|(generativelanguage|([\w-]+-)?aiplatform)\.googleapis\.com)$/;
const PROVIDER_CLIENT_PATTERN =
  /^(Async)?(Azure)?(OpenAI|Anthropic)\/|\bgoogle-genai-sdk\/|\bai-sdk\/(openai|anthropic|google)/;
/** No other service has these. */
const PROVIDER_PATH_PATTERN =
  /\/(audio\/(transcriptions|translations|speech)|images\/(generations|edits|variations)|messages\/count_tokens|responses\/(input_tokens|compact)|models\/[^/]+:(embedContent|batchEmbedContents|countTokens))$/;
/** These are a provider's if the body has an `input`. */
const INPUT_PATH_PATTERN = /\/(embeddings|moderations)$/;
/** These are a provider's under the base URL of a model call. */
const RESOURCE_PATH_PATTERN =
  /\/(batches|cachedContents|completions|containers|conversations|embeddings|files|messages\/batches|models|moderations|rerank|responses|uploads|vector_stores)([/:].*)?$/;
const MODEL_CALL_PATH_PATTERN = /\/(chat\/completions|responses|messages|models\/[^/]+)\/?$/;

/** The OpenAI Agents SDK uploads whole conversations there. */
export const isTraceExport = ({ pathname }: URL): boolean => pathname.endsWith("/v1/traces/ingest");

/** What can be told before the headers and the body are known. */
export const mayBeProviderUrl = ({ hostname, pathname }: URL): boolean =>
  PROVIDER_HOST_PATTERN.test(hostname) ||
  [PROVIDER_PATH_PATTERN, RESOURCE_PATH_PATTERN].some((pattern) => pattern.test(pathname));

export class ProviderRoutes {
  readonly #baseUrls = new Set<string>();

  noteModelCall({ origin, pathname }: URL): void {
    this.#baseUrls.add(origin + pathname.replace(MODEL_CALL_PATH_PATTERN, ""));
  }

  /** The path of a request to a provider, without its base URL's. It gives nothing for any other request. */
  providerPathOf(request: HttpRequest): string | undefined {
    const { origin, hostname, pathname } = request.url;
    const known = PROVIDER_PATH_PATTERN.exec(pathname)?.[0];
    const resource = RESOURCE_PATH_PATTERN.exec(pathname)?.[0];
    const isPost = request.method === "POST";
    const isProviders =
      PROVIDER_HOST_PATTERN.test(hostname) ||
      PROVIDER_CLIENT_PATTERN.test(request.headers.get("user-agent") ?? "") ||
      (known !== undefined && isPost) ||
      (resource !== undefined && this.#baseUrls.has(origin + pathname.slice(0, -resource.length))) ||
      (isPost && INPUT_PATH_PATTERN.test(pathname) && /"input"\s*:/.test(String(request.body)));
    return isProviders ? (known ?? resource ?? pathname) : undefined;
  }
}
