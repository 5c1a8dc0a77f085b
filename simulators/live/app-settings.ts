/** What an app's request asks of its model, for a live model that answers in place of the app's provider. */
import type { LanguageModelV3CallOptions, SharedV3ProviderOptions } from "@ai-sdk/provider";
import type { ApiRequest } from "../../engine/formats/api.ts";
import { warnOnce } from "../../engine/input/warn-once.ts";
import type { LiveModelSource } from "./source.ts";

type CallSettings = Omit<LanguageModelV3CallOptions, "prompt">;

/** By the AI SDK's name for each, the APIs' other names. */
const SAMPLING_FIELD_NAMES = {
  temperature: [],
  topP: ["top_p"],
  topK: ["top_k"],
  maxOutputTokens: ["max_output_tokens", "max_completion_tokens", "max_tokens"],
  stopSequences: ["stop_sequences", "stop"],
  presencePenalty: ["presence_penalty"],
  frequencyPenalty: ["frequency_penalty"],
  seed: [],
} satisfies Partial<Record<keyof CallSettings, string[]>>;

const REASONING_FIELD_NAMES = ["reasoning", "reasoning_effort", "thinking", "thinkingConfig", "thinking_config"];

/** The live model's own `sampling` outranks the app's. */
export function appCallSettings(request: ApiRequest, source: LiveModelSource): CallSettings {
  const { sampling } = source;
  const { settings, output } = request;
  const fields = { ...settings, ...Object(settings.generationConfig ?? settings.generation_config) };
  const entries = Object.entries(SAMPLING_FIELD_NAMES).map(([name, others]) => {
    const value = Object(sampling)[name] ?? [name, ...others].map((key) => fields[key]).find((each) => each != null);
    return [name, name === "stopSequences" && typeof value === "string" ? [value] : value];
  });
  // Another model may refuse the effort that suits the app's own.
  const isAppsOwnModel = `/${source.name}`.endsWith(`/${request.model}`);
  const effort = isAppsOwnModel ? (fields.reasoning_effort ?? fields.reasoning?.effort) : undefined;
  const unsent = [
    ...request.hostedTools,
    ...(effort ? [] : REASONING_FIELD_NAMES.filter((name) => fields[name] != null)),
  ];
  if (unsent.length > 0) {
    warnOnce(
      `${source.name} is not sent these parts of the app's request: ${unsent.join(", ")}. With no liveModel(), the request goes as it is.`,
    );
  }
  return {
    ...Object.fromEntries(entries),
    ...toolSettingsOf(request),
    responseFormat: output && { type: "json", name: output.name, schema: output.schema },
    providerOptions: mergeProviderOptions(providerOptionsOf(request, effort), sampling.providerOptions),
  };
}

function toolSettingsOf({ tools: offered, allowedTools, toolChoice = "auto", settings }: ApiRequest): CallSettings {
  const tools = offered.filter(({ name }) => allowedTools?.includes(name) ?? true);
  if (tools.length === 0) return {};
  const strictNames = [settings.strict].flat();
  return {
    tools: tools.map(({ name, description, parameters }) => ({
      type: "function",
      name,
      description,
      inputSchema: parameters as object,
      strict: strictNames.includes(name) || undefined,
    })),
    toolChoice: typeof toolChoice === "string" ? { type: toolChoice } : { type: "tool", toolName: toolChoice.name },
  };
}

/** The AI SDK has no common option for these. Each provider's package reads only its own key. */
function providerOptionsOf(
  { settings, tools, output }: ApiRequest,
  reasoningEffort: string | undefined,
): SharedV3ProviderOptions {
  const asked = Object(settings.tool_choice).disable_parallel_tool_use ? false : settings.parallel_tool_calls;
  const parallelToolCalls = tools.length > 0 && typeof asked === "boolean" ? asked : undefined;
  const strictJsonSchema = output && output.strict === true;
  return {
    openai: { parallelToolCalls, strictJsonSchema, reasoningEffort },
    azure: { parallelToolCalls, strictJsonSchema, reasoningEffort },
    openaiCompatible: { parallel_tool_calls: parallelToolCalls, strictJsonSchema, reasoning_effort: reasoningEffort },
    anthropic: { disableParallelToolUse: parallelToolCalls === false || undefined },
  };
}

function mergeProviderOptions(
  base: SharedV3ProviderOptions,
  overrides: Record<string, object> = {},
): SharedV3ProviderOptions {
  const merged = Object.entries(overrides).map(([provider, options]) => [provider, { ...base[provider], ...options }]);
  return { ...base, ...Object.fromEntries(merged) };
}
