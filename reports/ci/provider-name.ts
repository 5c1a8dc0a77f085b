/** The well-known values of `gen_ai.provider.name` that differ from the price list's and the AI SDK's names. */
const OTEL_PROVIDER_NAMES_BY_PATTERN: readonly (readonly [RegExp, string])[] = [
  [/vertex/i, "gcp.vertex_ai"],
  [/^(google|gemini)\b/i, "gcp.gemini"],
  [/^aws\b|bedrock/i, "aws.bedrock"],
  [/^azure\b/i, "azure.ai.openai"],
  [/^x-?ai\b/i, "x_ai"],
  [/^mistral/i, "mistral_ai"],
  [/^moonshot/i, "moonshot_ai"],
];

/** `provider` is what precedes the slash in a usage's `model`, such as "xai" or "openai.responses". */
export function otelProviderName(provider: string): string {
  return (
    OTEL_PROVIDER_NAMES_BY_PATTERN.find(([pattern]) => pattern.test(provider))?.[1] ?? provider.replace(/\..*/s, "")
  );
}
