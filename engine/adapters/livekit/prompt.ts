import type { llm, voice } from "@livekit/agents";
import type { HistoryItem } from "../../host/history.ts";
import type { Question } from "../../host/host.ts";

type Instructions = Pick<Question, "instructions" | "directive">;

/** A message in OpenAI's chat format. */
interface SentMessage {
  role: "system" | "developer" | "user" | "assistant" | "tool";
  content?: string | { text?: string }[];
  tool_calls?: { id: string; function: { name: string; arguments: string } }[];
  tool_call_id?: string;
}

/** What a provider would be sent. LiveKit's own formatter decides that: it regroups calls and drops unpaired ones. */
export async function promptOf(
  chatCtx: llm.ChatContext,
  agent: voice.Agent,
): Promise<Instructions & { items: HistoryItem[] }> {
  const failed = new Set<string>();
  for (const item of chatCtx.items) if (item.type === "function_call_output" && item.isError) failed.add(item.callId);
  const system: string[] = [];
  const items: HistoryItem[] = [];
  for (const message of (await chatCtx.toProviderFormat("openai")) as SentMessage[]) {
    const { role, content = "", tool_calls: calls = [], tool_call_id: callId = "" } = message;
    const text = typeof content === "string" ? content : content.map((part) => part.text ?? "[image]").join("\n");
    if (role === "system" || role === "developer") system.push(text);
    else if (role === "tool") items.push({ type: "result", callId, text, failed: failed.has(callId) });
    else if (text !== "" || calls.length === 0) items.push({ type: role, text });
    for (const call of calls) items.push({ type: "call", callId: call.id, ...call.function });
  }
  return { ...split(system.join("\n\n"), agent.instructions), items };
}

/** Parts the agent's own instructions, which a variant may replace, from what was added for this one reply. */
function split(system: string, own: voice.Agent["instructions"]): Instructions {
  const forms = typeof own === "string" ? [own] : [own.audio, own.text];
  const instructions = forms.find((form) => system.startsWith(`${form}\n`) && !forms.includes(system));
  if (instructions === undefined) return { instructions: system };
  return { instructions, directive: system.slice(instructions.length).trimStart() };
}
