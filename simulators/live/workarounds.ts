/** Changes to a request that some models need. A model's name tells of some, and a server's refusal of the rest. */
import { providerErrorOf } from "./provider-error.ts";

const STALE_THINKING_PATTERN = /Invalid `signature` in `\w*thinking` block|bound to a different conversation/;
const UNKNOWN_REASONING_FIELD_PATTERN =
  /\breasoning(_content|_details)?\b.{0,60}\b(unsupported|not permitted)|extra_forbidden.{0,80}\breasoning/;

/** In the order in which they are tried, each with the refusals that call for it. */
const WORKAROUNDS = [
  ["responses-api", [/v1\/responses/]],
  ["max-completion-tokens", [/max_completion_tokens/]],
  ["omit-sampling", [/Unsupported (value|parameter): '(temperature|top_p)'/]],
  ["assistant-after-tool", [/role 'user' after role 'tool'|roles must alternate/]],
  ["omit-stale-reasoning", [STALE_THINKING_PATTERN]],
  ["omit-reasoning", [STALE_THINKING_PATTERN, UNKNOWN_REASONING_FIELD_PATTERN]],
] as const;

export type Workaround = (typeof WORKAROUNDS)[number][0];
export type Workarounds = ReadonlySet<Workaround>;

/** The next one to try after `error`, if the server's words name a cause that one removes. */
export function workaroundFor(error: unknown, tried: Workarounds): Workaround | undefined {
  const { message, detail } = providerErrorOf(error);
  const words = `${message} ${detail}`;
  return WORKAROUNDS.find(([name, patterns]) => !tried.has(name) && patterns.some((each) => each.test(words)))?.[0];
}

/** Each pattern is matched against `keyOf` the model: its host or AI SDK provider, a space, and its name. */
const WORKAROUNDS_BY_MODEL_PATTERN: [Workaround, RegExp][] = [
  ["responses-api", /^(\w+\.)?api\.openai\.com gpt-(5\.[6-9]|[6-9])/],
  ["max-completion-tokens", /^(\w+\.)?api\.openai\.com | (gpt-[5-9]|o\d(-|$))/],
  ["assistant-after-tool", / .*(stral|mixtral|pixtral)/i],
  ["omit-stale-reasoning", /claude-(fable|[a-z]+-(5[.-][5-9]|[6-9])\b)/],
];

type ProviderAndModelName = { account: string; name: string };
const workaroundsByModel = new Map<string, Workaround[]>();
const keyOf = ({ account, name }: ProviderAndModelName): string => `${account} ${name}`;

/** Those that the model's name calls for, and those that this process has seen it need. */
export function knownWorkaroundsOf(model: ProviderAndModelName): Set<Workaround> {
  const key = keyOf(model);
  const expected = WORKAROUNDS_BY_MODEL_PATTERN.flatMap(([name, pattern]) => (pattern.test(key) ? name : []));
  return new Set(workaroundsByModel.get(key) ?? expected);
}

/** "omit-reasoning" is not kept, since only one history may have needed it. */
export function rememberWorkarounds(model: ProviderAndModelName, used: Workarounds): void {
  const kept = [...knownWorkaroundsOf(model), ...used].filter((name) => name !== "omit-reasoning");
  workaroundsByModel.set(keyOf(model), kept);
}
