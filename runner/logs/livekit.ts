/** LiveKit's chat items and session report. Python and the report write snake case, and `toJSON()` camel case. */
import { callItem, type LogItem, type LogThread, skippedItem } from "./log-item.ts";
import type { LogValue } from "./log-value.ts";

/** Unset for a message, and for an item that is the same as in OpenAI's Responses API. */
export function readLiveKitItem(item: LogValue): LogItem[] | undefined {
  const { type, args } = item.fields;
  if (type === "agent_handoff") {
    const agent = item.get("new_agent_id", "newAgentId");
    return [{ role: "handoff", agent: agent.text || agent.refuseAsUnknown("the next agent's id") }];
  }
  if (type === "agent_config_update") {
    const instructions = item.get("instructions");
    const text = instructions.text ?? instructions.get("audio").text;
    return [text === undefined ? skippedItem("configuration") : { role: "system", text }];
  }
  if (type !== "function_call" || args === undefined) return undefined;
  const name = item.get("name").text || item.refuse("It names no tool.");
  return [callItem({ id: item.get("callId", "call_id").text, name, arguments: item.get("args").asText })];
}

/** The report counts in seconds, and `toJSON()` in milliseconds. */
function createdAtMs(item: LogValue): number | undefined {
  const time = item.get("created_at", "createdAt").number;
  return time !== undefined && time < 1e11 ? time * 1000 : time;
}

/** Reads a list of items with `readItem`, and adds the times that LiveKit keeps beside them, and its model's errors. */
export function readThreadWithLiveKitTimes(
  values: readonly LogValue[],
  readItem: (item: LogValue) => LogItem[],
  events: readonly LogValue[] = [],
): LogThread {
  const items: LogItem[] = [];
  const calledAtMs = new Map<string | undefined, number | undefined>();
  const modelErrors = events.filter(isModelErrorEvent);
  const takeErrorsBefore = (atMs: number): LogItem[] =>
    modelErrors.splice(0, modelErrors.findLastIndex((event) => (createdAtMs(event) ?? 0) < atMs) + 1).map(errorItemOf);
  for (const [index, value] of values.entries()) {
    const atMs = createdAtMs(value);
    const next = values[index + 1];
    const firstTokenSeconds = value.get("metrics").get("llm_node_ttft", "llmNodeTtft").number;
    for (const item of readItem(value)) {
      if (item.role === "user" && atMs !== undefined) items.push(...takeErrorsBefore(atMs));
      if (item.role === "assistant") {
        // A message is dated by the start of its reply, which is before the attempts that failed.
        const nextAtMs = item.isPart ? atMs : next && createdAtMs(next);
        items.push(...takeErrorsBefore(nextAtMs ?? Number.POSITIVE_INFINITY));
        for (const { id } of item.calls) calledAtMs.set(id, atMs);
        if (firstTokenSeconds !== undefined && firstTokenSeconds >= 0)
          item.latencyMs = Math.round(firstTokenSeconds * 1000);
      }
      const startMs = item.role === "tool" ? calledAtMs.get(item.id) : undefined;
      const isTimed = item.role === "tool" && startMs !== undefined && atMs !== undefined;
      items.push(isTimed ? { ...item, durationMs: Math.max(0, Math.round(atMs - startMs)) } : item);
    }
  }
  const otherEvents = events
    .filter((event) => !isModelErrorEvent(event))
    .map(({ fields }) => skippedItem(fields.type === "error" ? "error of speech or session" : "session event"));
  return {
    startedAtMs: values[0] && createdAtMs(values[0]),
    items: [...items, ...modelErrors.map(errorItemOf), ...otherEvents],
  };
}

const isModelErrorEvent = (event: LogValue): boolean =>
  event.fields.type === "error" && event.get("error").fields.type === "llm_error";

function errorItemOf(event: LogValue): LogItem {
  const cause = event.get("error").get("error", "message");
  return {
    role: "assistant",
    text: "",
    calls: [],
    error: cause.text ?? cause.get("message", "name").text ?? "The model failed.",
  };
}
