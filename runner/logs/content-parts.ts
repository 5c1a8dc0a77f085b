/** Reads the parts of a message's content. Frameworks pass providers' parts through, so any may be in any format's message. */
import { blockSchema } from "../../engine/formats/anthropic/body.ts";
import { historyOfAnthropicBody } from "../../engine/formats/anthropic/request.ts";
import { placeholderOfPart } from "../../engine/formats/openai.ts";
import { parseInput } from "../../engine/input/parse-input.ts";
import { readAiSdkToolPart } from "./ai-sdk.ts";
import { callItem, type LogItem, logItemOfHistoryItem, skippedItem } from "./log-item.ts";
import type { LogValue } from "./log-value.ts";

export type SpeakerRole = "system" | "user" | "assistant";

const TEXT_TYPE_PATTERN = /^((input_|output_)?text|refusal|instructions)$/;
const MEDIA_TYPE_PATTERN =
  /^((input_|output_)?(image|audio|video|file)(_url|_content)?|document|media|blob|uri|container_upload)$/;
/** By the type of a part or an item that is not talk, the name under which it is counted. */
const SKIP_LABELS_BY_TYPE_PATTERN: readonly [RegExp, string][] = [
  [/^(reasoning(_content|-file)?|thinking|redacted[-_](thinking|reasoning))$|ReasoningContent$/, "reasoning"],
  [/^(server_tool_\w+|mcp_\w+|\w+_tool_result|hosted_tool_call|tool_search_\w+)$/, "hosted tool"],
  [/^(web_search|file_search|code_interpreter|image_generation)_call$/, "hosted tool"],
  [/^(source(-url|-document)?|data-.+)$/, "source or UI data"],
  [/^compaction$/, "compaction"],

  [/^additional_tools$/, "configuration"],
];

export function skippedItemOfType(value: LogValue): LogItem | undefined {
  const type = value.get("type").text ?? "";
  if (type === "item_reference") {
    if (value.get("id").asText.startsWith("rs_")) return skippedItem("reasoning");
    value.refuse("This refers to an item that only the provider has. Log the item itself.");
  }
  const [, name] = SKIP_LABELS_BY_TYPE_PATTERN.find(([pattern]) => pattern.test(type)) ?? [];
  return name === undefined ? undefined : skippedItem(name);
}

/** One UI message of the AI SDK holds a whole turn, so the parts may be several responses, with results between. */
export function readContentParts(role: SpeakerRole, content: LogValue): LogItem[] {
  const items: LogItem[] = [];
  let [texts, calls, results]: [string[], LogItem[], LogItem[]] = [[], [], []];
  const parts = content.items();
  // Citations split one text into parts.
  const separator = parts.some((part) => part.get("citations").items().length > 0) ? "" : "\n";
  const endMessage = (): void => {
    const text = texts.join(separator);
    if (role !== "assistant") items.push(...calls, ...results, ...(texts.length > 0 ? [{ role, text }] : []));
    else items.push(...(texts.length + calls.length > 0 ? [{ role, text, calls: [] }] : []), ...calls, ...results);
    [texts, calls, results] = [[], [], []];
  };
  for (const part of parts) {
    const text = textOfPart(part);
    if (part.fields.type === "step-start") endMessage();
    else if (text !== undefined) {
      if (role === "assistant" && results.length > 0) endMessage();
      texts.push(text);
    } else {
      for (const item of readNonTextPart(part))
        (item.role === "none" ? items : item.role === "tool" ? results : calls).push(item);
    }
  }
  endMessage();
  return items;
}

function textOfPart(part: LogValue): string | undefined {
  if (part.text !== undefined) return part.text;
  const type = part.get("type").text;
  if (type === undefined) return part.get("text").text;
  if (MEDIA_TYPE_PATTERN.test(type)) return part.get("transcript").text ?? placeholderOfPart(type);
  if (!TEXT_TYPE_PATTERN.test(type)) return undefined;
  const text = part.get("text", "content", "refusal", "value", "audio");
  return text.text ?? text.get("value").text ?? part.refuseAsUnknown("a part with text");
}

function readNonTextPart(part: LogValue): LogItem[] {
  const skipped = skippedItemOfType(part);
  if (skipped) return [skipped];
  const id = part.get("id").asText;
  switch (part.fields.type) {
    case "tool_use":
    case "tool_result": {
      const block = part.readWith((value) => parseInput(blockSchema, value, "A content block"));
      const role = block.type === "tool_use" ? "assistant" : "user";
      return historyOfAnthropicBody({ messages: [{ role, content: [block] }] }).items.map(logItemOfHistoryItem);
    }
    // These two are OpenTelemetry's, and the first is also LangChain's.
    case "tool_call": {
      const name = part.get("name").text || part.refuse("It names no tool.");
      return [callItem({ id, name, arguments: part.get("arguments", "args").asText })];
    }
    case "tool_call_response":
      return [{ role: "tool", id, name: part.get("name").text, text: part.get("response", "result").asText }];
    default:
      return readAiSdkToolPart(part) ?? part.refuseAsUnknown("a content part of a known type");
  }
}
