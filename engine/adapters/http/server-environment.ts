/** The environment that makes a server's clients send their requests to Offbook, and nothing to anyone else. */
import { delimiter } from "node:path";
import { packageFilePath } from "../../input/package-file.ts";
import { mayHavePlaceholder, PLACEHOLDER_KEY } from "../../input/placeholder-keys.ts";

interface ProviderVariables {
  /** The names under which clients look for the base URL. */
  baseUrls: readonly string[];
  /** Without one, the variables are replaced only if one of them is set. */
  defaultBaseUrl?: string;
  /** Any one of them is enough. */
  keys: readonly string[];
}

const VARIABLES_OF_PROVIDERS: readonly ProviderVariables[] = [
  {
    baseUrls: ["OPENAI_BASE_URL", "OPENAI_API_BASE"],
    defaultBaseUrl: "https://api.openai.com/v1",
    keys: ["OPENAI_API_KEY"],
  },
  {
    baseUrls: ["ANTHROPIC_BASE_URL", "ANTHROPIC_API_URL", "ANTHROPIC_API_BASE"],
    defaultBaseUrl: "https://api.anthropic.com",
    keys: ["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"],
  },
  {
    baseUrls: ["GOOGLE_GEMINI_BASE_URL"],
    defaultBaseUrl: "https://generativelanguage.googleapis.com",
    keys: ["GEMINI_API_KEY", "GOOGLE_API_KEY"],
  },
  // LiteLLM's, which holds the API's version.
  { baseUrls: ["GEMINI_API_BASE"], defaultBaseUrl: "https://generativelanguage.googleapis.com/v1beta", keys: [] },
  { baseUrls: ["AZURE_OPENAI_ENDPOINT"], keys: [] },
];

export const PROVIDER_KEY_VARIABLES: readonly string[] = VARIABLES_OF_PROVIDERS.flatMap(({ keys }) => keys);

/** They outrank this process's environment, but not the `env` option. */
const SERVER_ENV_OVERRIDES = {
  OPENAI_AGENTS_DISABLE_TRACING: "1",
  LANGSMITH_TRACING: "false",
  LANGSMITH_TRACING_V2: "false",
  LANGCHAIN_TRACING: "false",
  LANGCHAIN_TRACING_V2: "false",
  OTEL_SDK_DISABLED: "true",
  // Otherwise Python holds back what it prints to a pipe, and orders a set of strings differently in each process.
  PYTHONUNBUFFERED: "1",
  PYTHONHASHSEED: "0",
};

/** The environment that the server would have with no model endpoint. */
export function baseEnvironment(own: Record<string, string | number | boolean>): NodeJS.ProcessEnv {
  const texts = Object.entries(own).map(([name, value]) => [name, `${value}`]);
  return { ...process.env, ...SERVER_ENV_OVERRIDES, ...Object.fromEntries(texts) };
}

/** By variable, where a client that reads it would have sent its requests. */
export function providerBaseUrlsOf(env: NodeJS.ProcessEnv): Map<string, string> {
  const urls = new Map<string, string>();
  for (const { baseUrls, defaultBaseUrl } of VARIABLES_OF_PROVIDERS) {
    const fallback = baseUrls.map((name) => env[name]).find(Boolean) ?? defaultBaseUrl;
    if (fallback === undefined) continue;
    for (const name of baseUrls) urls.set(name, (env[name] || fallback).replace(/\/+$/, ""));
  }
  const [invalid] = [...urls].find(([name, url]) => env[name] && !(/^https?:/i.test(url) && URL.canParse(url))) ?? [];
  if (invalid) throw new Error(`${invalid} is not an http or https URL.`);
  return urls;
}

const PROXY_VARIABLES = ["http_proxy", "https_proxy", "all_proxy"].flatMap((name) => [name, name.toUpperCase()]);

/** Clients compare no default port, and httpx throws for an IPv6 address in brackets. */
const noProxyEntryOf = (allowed: string): string =>
  allowed
    .replace(/^\w+:\/\/|\/$/g, "")
    .replace(/:(?:80|443)$/, "")
    .replace(/^\[(.*)\].*/, "$1");

/** Sends the server's other HTTP requests to `proxyUrl`, but for those to `allowHosts`. The `env` option may name another proxy. */
export function proxyEnvironment(own: object, proxyUrl: string, allowHosts: readonly string[]): NodeJS.ProcessEnv {
  if (PROXY_VARIABLES.some((name) => name in own)) return {};
  const { no_proxy, NO_PROXY } = own as NodeJS.ProcessEnv;
  const hosts = allowHosts.filter((entry) => !entry.startsWith("/")).map(noProxyEntryOf);
  const unproxied = [no_proxy || NO_PROXY, ...hosts].filter(Boolean).join();
  const proxies = Object.fromEntries(PROXY_VARIABLES.map((name) => [name, proxyUrl]));
  return { ...proxies, no_proxy: unproxied, NO_PROXY: unproxied, NODE_USE_ENV_PROXY: "1" };
}

/** `baseUrls` holds the model endpoint's URL for each variable of `providerBaseUrlsOf`. */
export function serverEnvironment(
  base: NodeJS.ProcessEnv,
  port: number,
  baseUrls: Record<string, string>,
): NodeJS.ProcessEnv {
  const env: NodeJS.ProcessEnv = { ...base, ...baseUrls, PORT: `${port}` };
  for (const { keys } of VARIABLES_OF_PROVIDERS) {
    const name = keys.find((each) => mayHavePlaceholder(base, each));
    if (name && !keys.some((each) => env[each])) env[name] = PLACEHOLDER_KEY;
  }
  env.PYTHONPATH = [packageFilePath("dist/python"), base.PYTHONPATH].filter(Boolean).join(delimiter);
  // A client would send its requests for loopback to the proxy too.
  const unproxied = base.no_proxy || base.NO_PROXY;
  env.no_proxy = env.NO_PROXY = unproxied === "*" ? "*" : [unproxied, "127.0.0.1"].filter(Boolean).join();
  return env;
}
