/** Reads a tool's outcome from the text that the app showed its model. */
import { errorKindFromText } from "../../host/tool-error.ts";
import type { ToolOutcome } from "../../trace/events.ts";
import { parseTraceJson } from "../../trace/json.ts";

/** `failed` is set where the API has a mark for an error. */
export function outcomeOfResultText(text: string, failed: boolean | undefined): ToolOutcome {
  const errorKind = errorKindFromText(text);
  if (failed || errorKind) return { error: text, errorKind };
  try {
    return { output: parseTraceJson(text) };
  } catch {
    return { output: text };
  }
}
