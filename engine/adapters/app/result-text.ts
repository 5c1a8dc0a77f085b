/** Reads a tool's outcome from the text that the app showed its model. */
import { errorKindFromText } from "../../host/tool-error.ts";
import type { ToolOutcome } from "../../trace/events.ts";
import { parseTraceJson } from "../../trace/json.ts";

/** How apps tell a model of an error where the API has no mark for one: "Error: …", or JSON that opens with `error`. */
const ERROR_TEXT_PATTERN = /^"?(?:\w*(?:Error|Exception)|error|ERROR): |^\{\s*"error"\s*:\s*(?:"[^"]|\{|true)/;

/** `failed` is set where the API has a mark for an error. */
export function outcomeOfResultText(text: string, failed: boolean | undefined): ToolOutcome {
  const errorKind = errorKindFromText(text);
  if (failed || errorKind || ERROR_TEXT_PATTERN.test(text)) return { error: text, errorKind };
  try {
    return { output: parseTraceJson(text) };
  } catch {
    return { output: text };
  }
}
