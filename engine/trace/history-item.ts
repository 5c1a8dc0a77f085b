/** A tool call as frameworks write it. */
export interface ToolCallItem {
  type: "call";
  callId: string;
  name: string;
  /** JSON text. */
  arguments: string;
}

/** One entry of a framework's history. Calls in a row are one response. */
export type HistoryItem =
  | { type: "user" | "assistant"; text: string }
  | ToolCallItem
  | { type: "result"; callId: string; text: string; failed?: boolean; name?: string };
