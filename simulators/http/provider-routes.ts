/** Tells an app's other requests to its model provider from those to any other service. */
import { isVendorHost } from "../../engine/formats/vendor-hosts.ts";
import type { HttpRequest } from "../../engine/host/middleware.ts";

const PROVIDER_CLIENT_PATTERN =
  /^(Async)?(Azure)?(OpenAI|Anthropic)\/|\bgoogle-genai-sdk\/|\bai-sdk\/(openai|anthropic|google)/;
/** No other service has these. */
const PROVIDER_PATH_PATTERN =
  /\/(audio\/(transcriptions|translations|speech)|images\/(generations|edits|variations)|messages\/count_tokens|responses\/(input_tokens|compact)|models\/[^/]+:(embedContent|batchEmbedContents|countTokens))$/;
/** These are a provider's if the body has an `input`. */
const EMBED_OR_MODERATE_PATH_PATTERN = /\/(embeddings|moderations)$/;
/** These are a provider's under the base URL of a model call. */
const RESOURCE_PATH_PATTERN =
  /\/(batches|cachedContents|completions|containers|conversations|embeddings|files|messages\/batches|models|moderations|rerank|responses|uploads|vector_stores)([/:].*)?$/;
/** These take or issue credentials. A tape may not hold those, and an app cannot go on with blanked ones. */
const CREDENTIAL_PATH_PATTERN =
  /\/(oauth2?\/token|auth_tokens|client_secrets|(realtime|chatkit)\/\w*sessions|(\w+_)?keys|service_accounts|credentials)(\/|$)/;
/** On Azure it stands for the model. */
const DEPLOYMENT_PATH_PATTERN = /\/deployments\/[^/]+/;
const MODEL_CALL_PATH_PATTERN = /\/(chat\/completions|responses|messages|models\/[^/]+)\/?$/;

/** The OpenAI Agents SDK uploads whole conversations there. */
export const isTraceExport = ({ pathname }: URL): boolean => pathname.endsWith("/v1/traces/ingest");

/** Whether a request there leaves nothing at the provider, as one that makes a file or a conversation does. */
export const isStatelessRoute = (path: string): boolean =>
  PROVIDER_PATH_PATTERN.test(path) || EMBED_OR_MODERATE_PATH_PATTERN.test(path);

/** What can be told before the headers and the body are known. */
export const mayBeProviderUrl = (url: URL): boolean =>
  isVendorHost(url) || [PROVIDER_PATH_PATTERN, RESOURCE_PATH_PATTERN].some((pattern) => pattern.test(url.pathname));

export class ProviderRoutes {
  readonly #baseUrls = new Set<string>();

  noteModelCall({ origin, pathname }: URL): void {
    this.#baseUrls.add(origin + pathname.replace(MODEL_CALL_PATH_PATTERN, ""));
  }

  /** The path of a request that a tape serves, without its base URL's. It gives nothing for any other request. */
  providerPathOf(request: HttpRequest): string | undefined {
    const { origin, pathname } = request.url;
    const known = PROVIDER_PATH_PATTERN.exec(pathname)?.[0];
    const resource = RESOURCE_PATH_PATTERN.exec(pathname)?.[0];
    const isPost = request.method === "POST";
    const isProviders =
      isVendorHost(request.url) ||
      PROVIDER_CLIENT_PATTERN.test(request.headers.get("user-agent") ?? "") ||
      (known !== undefined && isPost) ||
      (resource !== undefined && this.#baseUrls.has(origin + pathname.slice(0, -resource.length))) ||
      (isPost && EMBED_OR_MODERATE_PATH_PATTERN.test(pathname) && /"input"\s*:/.test(String(request.body)));
    if (!isProviders) return undefined;
    const route = known ?? resource;
    if (route === undefined) return CREDENTIAL_PATH_PATTERN.test(pathname) ? undefined : pathname;
    return (DEPLOYMENT_PATH_PATTERN.exec(pathname)?.[0] ?? "") + route;
  }
}
