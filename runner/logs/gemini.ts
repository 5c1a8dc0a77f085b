/** A content of Gemini's API. */
import { contentSchema } from "../../engine/formats/gemini/body.ts";
import { itemsOfGeminiContent } from "../../engine/formats/gemini/request.ts";
import { parseInput } from "../../engine/input/parse-input.ts";
import { type LogItem, logItemOfHistoryItem, skippedItem } from "./log-item.ts";
import type { LogValue } from "./log-value.ts";

const SUPPORTED_FIELD_PATTERN = /^(text|function_?(call|response)|(inline|file)_?data|thought_?signature)$/i;
const HOSTED_TOOL_FIELD_PATTERN = /^(executable_?code|code_?execution_?result)$/i;

/** Unset for any other message. Only Gemini's parts have no type. */
export function readGeminiContent(message: LogValue): LogItem[] | undefined {
  const parts = message.get("parts").items();
  if (parts.length === 0 || parts.some((part) => part.get("type").exists)) return undefined;
  const skipped = parts.flatMap((part) => {
    const has = (pattern: RegExp): boolean =>
      Object.keys(part.fields).some((key) => pattern.test(key) && part.get(key).exists);
    if (part.fields.thought) return [skippedItem("reasoning")];
    if (has(SUPPORTED_FIELD_PATTERN)) return [];
    return has(HOSTED_TOOL_FIELD_PATTERN)
      ? [skippedItem("hosted tool")]
      : part.refuseAsUnknown("a part of a known type");
  });
  const content = message.readWith((value) => parseInput(contentSchema, value, "A content"));
  const items = itemsOfGeminiContent(content).map(logItemOfHistoryItem);
  return [
    ...skipped,
    ...items.map(
      (item): LogItem => (content.role === "system" && item.role === "user" ? { ...item, role: "system" } : item),
    ),
  ];
}
