import type { llm, voice } from "@livekit/agents";
import { parseProviderHistory } from "../../formats/openai.ts";
import type { Question } from "../../host/host.ts";
import type { HistoryItem } from "../../trace/history-item.ts";

type InstructionsAndDirective = Pick<Question, "instructions" | "directive">;

/** What a provider would be sent. LiveKit's own formatter decides that: it regroups calls and drops unpaired ones. */
export async function promptFromChatContext(
  chatCtx: llm.ChatContext,
  agent: voice.Agent,
): Promise<InstructionsAndDirective & { items: HistoryItem[] }> {
  const failed = new Set<string>();
  for (const item of chatCtx.items) if (item.type === "function_call_output" && item.isError) failed.add(item.callId);
  const { system, items } = parseProviderHistory((await chatCtx.toProviderFormat("openai")) as unknown[]);
  for (const item of items) if (item.type === "result") item.failed = failed.has(item.callId);
  return { ...splitInstructions(system.join("\n\n"), agent.instructions), items };
}

/** Separates the agent's own instructions, which a variant may replace, from those added for this one reply. */
function splitInstructions(system: string, own: voice.Agent["instructions"]): InstructionsAndDirective {
  const forms = typeof own === "string" ? [own] : [own.audio, own.text];
  const instructions = forms.find((form) => system.startsWith(`${form}\n`) && !forms.includes(system));
  if (instructions === undefined) return { instructions: system };
  return { instructions, directive: system.slice(instructions.length).trimStart() };
}
