/** What every format's reader gives. */
import type { ProviderToolCall } from "../../engine/formats/openai.ts";
import type { HistoryItem } from "../../engine/trace/history-item.ts";
import type { RecordedMessage } from "../../simulators/recording.ts";

/** `skipped` names something that is known not to be talk, so that it can be counted. */
export type LogItem = RecordedMessage & { skipped?: string };

export interface LogThread {
  title?: string;
  /** When it began, in milliseconds since 1970. */
  startedAtMs?: number;
  /** Set if the log has each turn and each model call once and whole, as Offbook's own spans do. */
  isExact?: boolean;
  items: LogItem[];
}

export const skippedItem = (name: string): LogItem => ({ role: "none", skipped: name });

/** A call that belongs to the response before it, if the item before it is one. */
export const callItem = (call: ProviderToolCall): LogItem => ({
  role: "assistant",
  text: "",
  calls: [call],
  isPart: true,
});

export function logItemOfHistoryItem(item: HistoryItem): LogItem {
  if (item.type === "call") return callItem({ id: item.callId, name: item.name, arguments: item.arguments });
  if (item.type === "result")
    return { role: "tool", id: item.callId, name: item.name, text: item.text, failed: item.failed };
  return item.type === "user" ? { role: "user", text: item.text } : { role: "assistant", text: item.text, calls: [] };
}
