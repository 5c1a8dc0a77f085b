/** The tool parts of the AI SDK's model messages and UI messages, from version 4 on. */
import { callItem, type LogItem, skippedItem } from "./log-item.ts";
import type { LogValue } from "./log-value.ts";

const OUTPUT_TYPE_PATTERN = /^(text|json|content|error-text|error-json|execution-denied)$/;
const DENIED_RESULT_TEXT = "Tool execution denied.";

/** Unset for any other part. */
export function readAiSdkToolPart(part: LogValue): LogItem[] | undefined {
  const type = part.get("type").text;
  if (type === "tool-invocation") return readAiSdkToolPart(part.get("toolInvocation"));
  if (type?.startsWith("tool-approval-")) return [skippedItem("tool approval")];
  const id = part.get("toolCallId").text;
  if (id === undefined) return undefined;
  if (part.fields.providerExecuted) return [skippedItem("hosted tool")];
  const name = part.get("toolName").text ?? /^tool-(.+)/.exec(type ?? "")?.[1] ?? part.refuse("It names no tool.");
  const result = { role: "tool", id, name, ...outcomeOf(part) } as const;
  const state = part.get("state").text;
  // A UI message has one part for a call and its result, and only such a part has a state.
  if (state === undefined && (type === "tool-result" || type === "tool-error")) return [result];
  const call = callItem({ id, name, arguments: part.get("input", "args", "rawInput").asText });
  return /^(output-|result$)/.test(state ?? "") ? [call, result] : [call];
}

function outcomeOf(part: LogValue): { text: string; failed?: boolean } {
  const error = part.get("errorText", "error");
  if (error.exists) return { text: error.get("message").text ?? error.asText, failed: true };
  if (part.fields.state === "output-denied") return { text: DENIED_RESULT_TEXT, failed: true };
  const output = part.get("output", "result");
  const type = (part.fields.state === undefined && output.get("type").text) || "";
  if (!OUTPUT_TYPE_PATTERN.test(type))
    return { text: output.asText, failed: part.fields.isError === true || output.fields.isError === true };
  if (type === "execution-denied") return { text: output.get("reason").text ?? DENIED_RESULT_TEXT, failed: true };
  return { text: output.get("value").asText, failed: type.startsWith("error-") };
}

/** The messages in what `generateText` or one of its steps gave. Unset for any other value. */
export function messagesOfAiSdkResult(result: LogValue): LogValue | undefined {
  if (!result.get("finishReason", "steps").exists) return undefined;
  const whole = [result.get("response").get("messages"), result.get("responseMessages"), result.get("steps")];
  const listed = whole.find((each) => each.items().length > 0);
  if (listed) return listed;
  const { content, text, toolCalls, toolResults, reasoning } = result.fields;
  if (content === undefined && text === undefined) return undefined;
  const typed = (type: string, parts: unknown): object[] =>
    [parts ?? []].flat().map((part) => ({ type, ...Object(part) }));
  const parts = [...(text ? [text] : []), ...typed("tool-call", toolCalls), ...typed("tool-result", toolResults)];
  return result.replacedBy({
    role: "assistant",
    content: content ?? parts,
    reasoning: content ? undefined : reasoning,
  });
}
