/**
 * Gives an app a placeholder when it reads a provider's API key that is not set. The placeholder is never in the
 * environment, so dotenv still loads a real key, no child process inherits it, and it is not blanked as a secret.
 */
import { syncBuiltinESMExports } from "node:module";
import { filesOnCallStack } from "./call-stack.ts";

export const PLACEHOLDER_KEY = "offbook-placeholder-key";

/** One list for each provider. A client prefers some to others, so none gets a placeholder while one is set. */
const KEY_VARIABLES_BY_PROVIDER: readonly (readonly string[])[] = [
  ["OPENAI_API_KEY"],
  ["ANTHROPIC_API_KEY"],
  ["GEMINI_API_KEY", "GOOGLE_API_KEY"],
  ["GOOGLE_GENERATIVE_AI_API_KEY"],
  ["OPENROUTER_API_KEY"],
  ["GROQ_API_KEY"],
  ["MISTRAL_API_KEY"],
  ["DEEPSEEK_API_KEY"],
  ["XAI_API_KEY"],
  ["TOGETHER_API_KEY"],
];
const KEY_VARIABLES: ReadonlySet<string | symbol> = new Set(KEY_VARIABLES_BY_PROVIDER.flat());

/** Loaders of .env files keep a variable that they find set. */
const ENV_LOADER_FILE_PATTERN = /node_modules[\\/]@?dotenv/;
const GOOGLE_CLIENT_FILE_PATTERN = /node_modules[\\/]@google[\\/]genai[\\/]/;
/** These read their key when a client is constructed, which many apps do as they load. */
export const PROVIDER_CLIENT_FILE_PATTERN =
  /node_modules[\\/](?:openai|groq-sdk|@anthropic-ai|@google|@langchain|@mistralai)[\\/]/;

/** Whether the running code is an app's. `readers` are the files on the call stack, the innermost first. */
export type PlaceholderKeyRule = (readers: readonly string[]) => boolean;

/** Placeholders for variables beyond the model providers' keys. */
export interface PlaceholderVariableRule {
  /** Whether the variable may have one. It saves reading the call stack. */
  covers(name: string): boolean;
  placeholderOf(name: string, readerFile: string): string | undefined;
}

const rules = new Set<PlaceholderKeyRule>();
let variableRule: PlaceholderVariableRule | undefined;
/** `process.env`, and what is behind it. A test may replace `process.env` with a copy. */
let installedEnvProxy: { proxy: NodeJS.ProcessEnv; real: NodeJS.ProcessEnv } | undefined;

/** If it is set, only the variables that it lists get a placeholder. */
export const PLACEHOLDERS_ENV_VAR = "OFFBOOK_PLACEHOLDERS";

export const mayHavePlaceholder = (env: NodeJS.ProcessEnv, name: string): boolean =>
  env[PLACEHOLDERS_ENV_VAR]?.split(/[\s,]+/).includes(name) ?? true;

/** The variables that get a placeholder. */
export function missingKeyVariables(): string[] {
  const env = installedEnvProxy?.proxy === process.env ? installedEnvProxy.real : process.env;
  const isMissing = (name: string): boolean =>
    !env[name]?.trim() && !(name === "ANTHROPIC_API_KEY" && env.ANTHROPIC_AUTH_TOKEN);
  const missing = KEY_VARIABLES_BY_PROVIDER.filter((names) => names.every(isMissing)).flat();
  return missing.filter((name) => mayHavePlaceholder(env, name));
}

/** From now on, code that `rule` accepts reads a placeholder for a missing key. */
export function providePlaceholderKeys(rule: PlaceholderKeyRule): void {
  rules.add(rule);
  if (installedEnvProxy?.proxy === process.env) return;
  const real = process.env;
  // Without a `set` trap, an assignment becomes a `defineProperty` that Node's `process.env` refuses.
  const proxy = new Proxy(real, {
    get: getVariable,
    has: hasVariable,
    set: (env, name, value) => Reflect.set(env, name, value),
  });
  if (!installedEnvProxy) keepEnvironmentCloneable();
  installedEnvProxy = { proxy, real };
  process.env = proxy;
  syncBuiltinESMExports();
}

/** It holds once `providePlaceholderKeys` has been called. */
export function providePlaceholderVariables(rule: PlaceholderVariableRule): void {
  variableRule = rule;
}

/** `structuredClone` takes Node's own `process.env`, but refuses a proxy. */
function keepEnvironmentCloneable(): void {
  const clone = structuredClone;
  globalThis.structuredClone = (value, options) =>
    clone(
      installedEnvProxy && value === installedEnvProxy.proxy ? (installedEnvProxy.real as typeof value) : value,
      options,
    );
}

/** Google's client prints a warning if both of its variables are set. */
const mustSeeRealValue = (reader: string, name: string): boolean =>
  ENV_LOADER_FILE_PATTERN.test(reader) || (name === "GOOGLE_API_KEY" && GOOGLE_CLIENT_FILE_PATTERN.test(reader));

type ProxyTrap = (env: NodeJS.ProcessEnv, name: string | symbol) => unknown;

const getVariable: ProxyTrap = (env, name) => readVariable(env, name, getVariable);

/** `trap` is the proxy's function that the reader's code entered. */
function readVariable(env: NodeJS.ProcessEnv, name: string | symbol, trap: ProxyTrap): unknown {
  const value = Reflect.get(env, name);
  if (typeof name !== "string" || env !== installedEnvProxy?.real || process.env !== installedEnvProxy.proxy)
    return value;
  if (!value && variableRule?.covers(name) && mayHavePlaceholder(env, name)) {
    const [reader = ""] = filesOnCallStack(trap);
    const placeholder = !mustSeeRealValue(reader, name) && variableRule.placeholderOf(name, reader);
    if (placeholder) return placeholder;
  }
  if (!KEY_VARIABLES.has(name) || value?.trim()) return value;
  if (!missingKeyVariables().includes(name)) return value;
  const readers = filesOnCallStack(trap);
  const [reader = ""] = readers;
  if (mustSeeRealValue(reader, name)) return value;
  return [...rules].some((isApp) => isApp(readers)) ? PLACEHOLDER_KEY : value;
}

/** A schema asks this before it reads a key. Users' code that asks is most often about to load the variable from a file. */
function hasVariable(env: NodeJS.ProcessEnv, name: string | symbol): boolean {
  if (name in env || !KEY_VARIABLES.has(name)) return name in env;
  return (
    /node_modules/.test(filesOnCallStack(hasVariable)[0] ?? "") &&
    readVariable(env, name, hasVariable) === PLACEHOLDER_KEY
  );
}
