/** Between the SDK's requests and responses, and the bench's. */
import { type Agent, type AgentInputItem, type AgentOutputItem, type ModelRequest, Usage } from "@openai/agents";
import { parseProviderHistory } from "../../formats/openai.ts";
import type { ToolSpec } from "../../host/model.ts";
import type { ModelSettings, Usage as Tokens } from "../../trace/events.ts";
import { copyAsJson, type Json } from "../../trace/json.ts";

/** Items that belong to hosted tools, and reasoning, are left out. */
export function historyFromSdkInput(input: ModelRequest["input"]): ReturnType<typeof parseProviderHistory> {
  const items = typeof input === "string" ? [{ role: "user", content: input }] : input;
  return parseProviderHistory(items.filter((item) => "role" in item || item.type?.startsWith("function_call")));
}

/** What the request tells the model beside the agent's instructions: system messages, and the shape of the answer. */
export function extraInstructionsOf(system: readonly string[], { outputType }: ModelRequest): string {
  if (typeof outputType !== "object") return system.join("\n\n");
  return [...system, `Give your final answer as JSON alone, in this schema: ${JSON.stringify(outputType.schema)}`].join(
    "\n\n",
  );
}

/** `providerData` is left out, since it may hold credentials. */
export function modelSettingsOf({ model }: Agent, { modelSettings }: ModelRequest): ModelSettings {
  return copyAsJson({
    model: (typeof model === "string" && model) || undefined,
    ...modelSettings,
    providerData: undefined,
  }) as ModelSettings;
}

/** Hosted tools are left out: they run at OpenAI, which the bench does not stand in for. */
export function toolSpecsOf({ tools, handoffs }: ModelRequest): ToolSpec[] {
  const spec = (name: string, description: string, schema: unknown): ToolSpec => ({
    name,
    description,
    parameters: () => schema as Json,
  });
  return [
    ...tools.flatMap((tool) => (tool.type === "function" ? spec(tool.name, tool.description, tool.parameters) : [])),
    ...handoffs.map((handoff) => spec(handoff.toolName, handoff.toolDescription, handoff.inputJsonSchema)),
  ];
}

export function toSdkAssistantMessage(text: string): AgentOutputItem & AgentInputItem {
  return { type: "message", role: "assistant", status: "completed", content: [{ type: "output_text", text }] };
}

export function toSdkUsage({ inputTokens = 0, outputTokens = 0 }: Partial<Tokens> = {}): Usage {
  return new Usage({ requests: 1, inputTokens, outputTokens, totalTokens: inputTokens + outputTokens });
}
