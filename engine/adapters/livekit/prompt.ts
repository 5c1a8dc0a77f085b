import { llm, type voice } from "@livekit/agents";
import { parseProviderHistory } from "../../formats/openai.ts";
import type { Question } from "../../host/host.ts";
import type { ToolSpec } from "../../host/model.ts";
import type { HistoryItem } from "../../trace/history-item.ts";
import type { Json } from "../../trace/json.ts";
import type { ChatRequest } from "./request-context.ts";

type InstructionsAndDirective = Pick<Question, "instructions" | "directive">;

/** What a provider would be sent. LiveKit's own formatter decides that: it regroups calls and drops unpaired ones. */
export async function promptOf(
  chat: ChatRequest,
  agent: voice.Agent | undefined,
): Promise<InstructionsAndDirective & { items: HistoryItem[]; toolSpecs: ToolSpec[]; hasMovedSystemMessage: boolean }> {
  const messages = (await chat.chatCtx.toProviderFormat("openai")) as { role: string }[];
  const { system, items } = parseProviderHistory(messages);
  return {
    ...splitInstructions(system.join("\n\n"), agent),
    items: withFailuresMarked(items, chat),
    toolSpecs: offeredToolsOf(chat),
    hasMovedSystemMessage: messages.slice(system.length).some(({ role }) => role === "system" || role === "developer"),
  };
}

/** Most APIs cannot say that a result is an error. */
export function withFailuresMarked(items: readonly HistoryItem[], chat: ChatRequest | undefined): HistoryItem[] {
  const failed = new Set<string>();
  for (const item of chat?.chatCtx.items ?? [])
    if (item.type === "function_call_output" && item.isError) failed.add(item.callId);
  return items.map((item) => (item.type === "result" && failed.has(item.callId) ? { ...item, failed: true } : item));
}

/** The agent's own instructions, in each modality. */
export function instructionFormsOf({ instructions }: voice.Agent): string[] {
  return typeof instructions === "string" ? [instructions] : [instructions.audio, instructions.text];
}

/** Separates the agent's own instructions, which a variant may replace, from those added for this one reply. */
export function splitInstructions(system: string, agent: voice.Agent | undefined): InstructionsAndDirective {
  const forms = agent ? instructionFormsOf(agent) : [];
  const instructions = forms.find((form) => system.startsWith(`${form}\n`) && !forms.includes(system));
  if (instructions === undefined) return { instructions: system };
  return { instructions, directive: system.slice(instructions.length).trimStart() };
}

function offeredToolsOf({ toolCtx, toolChoice }: ChatRequest): ToolSpec[] {
  if (!toolCtx || toolChoice === "none") return [];
  return Object.values(llm.toToolContext(toolCtx).functionTools).map(({ name, description, parameters }) => ({
    name,
    description,
    parameters: () => jsonSchemaOf(parameters),
  }));
}

const jsonSchemaCache = new WeakMap<object, Json>();

function jsonSchemaOf(parameters: llm.FunctionTool["parameters"]): Json {
  if (!jsonSchemaCache.has(parameters)) jsonSchemaCache.set(parameters, llm.toJsonSchema(parameters) as Json);
  return jsonSchemaCache.get(parameters) as Json;
}
