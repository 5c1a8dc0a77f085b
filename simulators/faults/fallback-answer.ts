/** What answers a perturbed request that no script or tape has an answer for. It claims and does as little as it may. */
import { type ModelRequest, type ModelResponse, type ToolSpec, toolDefinitionsOf } from "../../engine/host/model.ts";
import { forcedToolChoiceOf } from "../live/prompt.ts";
import { valuesAllowedBy } from "./schema-values.ts";

export const FALLBACK_REPLY_TEXT = "I see.";

/** The tools that a provider would let the model call in answer to `request`, and whether it must call one. */
export function callableToolsOf(request: ModelRequest): { tools: readonly ToolSpec[]; mustCall: boolean } {
  const own = forcedToolChoiceOf(request);
  const { toolChoice = own?.type === "tool" ? { name: own.toolName } : own?.type, allowedTools } =
    request.wire?.request ?? {};
  const allowed = typeof toolChoice === "object" ? [toolChoice.name] : allowedTools;
  const indirect = indirectToolNamesOf(request);
  const tools = request.toolSpecs.filter(({ name }) => (allowed?.includes(name) ?? true) && !indirect.includes(name));
  return { tools, mustCall: tools.length > 0 && (toolChoice === "required" || typeof toolChoice === "object") };
}

/** As OpenAI's and Anthropic's requests declare one. A namespace has `tools` of its own. */
type DeclaredTool = { name: string; allowed_callers?: string[]; defer_loading?: boolean; tools?: DeclaredTool[] };

/** The tools that only the provider's own code may call, or that the model must first search for. */
function indirectToolNamesOf({ wire }: ModelRequest): string[] {
  const declared: DeclaredTool[] = [Object(wire?.call.body).tools ?? []].flat();
  return declared
    .flatMap((tool) => tool.tools ?? tool)
    .flatMap((tool) => (tool.defer_loading || tool.allowed_callers?.includes("direct") === false ? tool.name : []));
}

/** `data` is an earlier answer of this agent's that the app read and did not speak. Plain words could break such an app. */
export function fallbackAnswerTo(request: ModelRequest, data: string | undefined): ModelResponse {
  const { tools, mustCall } = callableToolsOf(request);
  const [forced] = mustCall ? toolDefinitionsOf(tools) : [];
  if (forced) {
    const calls = [{ name: forced.name, input: valuesAllowedBy(forced.parameters)[0] ?? {} }];
    return { calls, finishReason: "tool-calls", scripted: true };
  }
  const output = request.wire?.request.output;
  const json = output && JSON.stringify(valuesAllowedBy(output.schema ?? null)[0] ?? {});
  return { text: data ?? json ?? FALLBACK_REPLY_TEXT, scripted: true };
}
