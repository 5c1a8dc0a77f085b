/** Between the SDK's requests and responses, and the bench's. */
import { type AgentInputItem, type AgentOutputItem, type ModelRequest, Usage } from "@openai/agents";
import type { HistoryItem } from "../../host/history.ts";
import type { ToolSpec } from "../../host/model.ts";
import type { Usage as Tokens } from "../../trace/events.ts";
import type { Json } from "../../trace/json.ts";

export function itemsOf(input: ModelRequest["input"]): HistoryItem[] {
  if (typeof input === "string") return [{ type: "user", text: input }];
  return input.flatMap((item): HistoryItem | [] => {
    if (item.type === "function_call") {
      return { type: "call", callId: item.callId, name: item.name, arguments: item.arguments };
    }
    if (item.type === "function_call_result") return { type: "result", callId: item.callId, text: textOf(item.output) };
    return "role" in item && item.role !== "system" ? { type: item.role, text: textOf(item.content) } : [];
  });
}

/** What the request tells the model beside the agent's instructions: system messages, and the shape of the answer. */
export function directiveOf({ input, outputType }: ModelRequest): string {
  const items = typeof input === "string" ? [] : input;
  const notes = items.flatMap((item) => ("role" in item && item.role === "system" ? [item.content] : []));
  if (typeof outputType === "object") {
    notes.push(`Give your final answer as JSON alone, in this schema: ${JSON.stringify(outputType.schema)}`);
  }
  return notes.join("\n\n");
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

export function assistantItem(text: string): AgentOutputItem & AgentInputItem {
  return { type: "message", role: "assistant", status: "completed", content: [{ type: "output_text", text }] };
}

export function usageOf({ inputTokens = 0, outputTokens = 0 }: Partial<Tokens> = {}): Usage {
  return new Usage({ requests: 1, inputTokens, outputTokens, totalTokens: inputTokens + outputTokens });
}

/** Content is text, a part, or a list of parts. Pictures and files are only named. */
export function textOf(content: unknown): string {
  if (typeof content === "string") return content;
  if (Array.isArray(content)) return content.map(textOf).join("\n");
  const { text, refusal, type } = content as { text?: string; refusal?: string; type: string };
  return text ?? refusal ?? `[${type}]`;
}
