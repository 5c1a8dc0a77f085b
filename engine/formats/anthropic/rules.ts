/** What Anthropic itself refuses in a Messages request. */
import type { ApiRequest } from "../api.ts";
import {
  checkChosenToolExists,
  checkName,
  checkRange,
  checkUniqueToolNames,
  type FieldPath,
  isJsonObject,
  refuseField,
} from "../request-rules.ts";
import { type AnthropicBody, isCustomTool } from "./body.ts";

/** Models before Claude 4.5 take a `top_p` of -1 for none, and LangChain 0.3 sends that. */
const UNSET_TOP_P_MODEL_PATTERN = /claude-(?:3|\w+-4-(?:[01]\b|\d{8}))/;

const TOOL_NAME_PATTERN = /^[a-zA-Z0-9_-]{1,128}$/;
const MIN_THINKING_TOKENS = 1024;

export function checkAnthropicRules(body: AnthropicBody, request: ApiRequest): void {
  if (body.max_tokens == null) refuseField(["max_tokens"], "It is missing.");
  checkRange(["max_tokens"], body.max_tokens, 0);
  checkRange(["temperature"], body.temperature, 0, 1);
  if (body.top_p !== -1 || !UNSET_TOP_P_MODEL_PATTERN.test(body.model ?? "")) checkRange(["top_p"], body.top_p, 0, 1);
  checkRange(["thinking", "budget_tokens"], body.thinking?.budget_tokens, MIN_THINKING_TOKENS);
  checkContent(body);
  checkCallsHaveResults(body);
  checkTools(body);
  // A system message may add tools, and a thread may have its own.
  if (!body.thread && body.messages.every(({ role }) => role !== "system"))
    checkChosenToolExists(["tool_choice"], request);
}

function checkContent({ messages }: AnthropicBody): void {
  for (const [index, { role, content }] of messages.entries()) {
    const mayBeEmpty = role === "system" || (role === "assistant" && index === messages.length - 1);
    const isBlank = ({ type, text }: (typeof content)[number]): boolean => type === "text" && !/\S/.test(text ?? "");
    // A blank block beside others is refused only if it is empty.
    if (!mayBeEmpty && (content.every(isBlank) || content.some(({ text }) => text === ""))) {
      refuseField(["messages", index, "content"], "It must not be empty, nor hold an empty text block.");
    }
    for (const [at, block] of content.entries()) {
      if (block.type === "tool_use" && !isJsonObject(block.input)) {
        refuseField(["messages", index, "content", at, "input"], "It must be an object.");
      }
      if (block.type === "tool_result" && typeof (block.content ?? "") !== "string" && !Array.isArray(block.content)) {
        refuseField(["messages", index, "content", at, "content"], "It must be text or a list of content blocks.");
      }
    }
  }
}

/** Messages of one role in a row are one turn. A result that is still running may be followed by another, later. */
function checkCallsHaveResults({ messages, thread }: AnthropicBody): void {
  const called = new Set<string | undefined>();
  const unanswered = new Map<string | undefined, FieldPath>();
  const checkAllAnswered = (): void => {
    for (const [id, path] of unanswered) {
      refuseField(path, `The tool_use ${JSON.stringify(id)} has no tool_result at the start of the next message.`);
    }
  };
  for (const [index, { role, content }] of messages.entries()) {
    if (role === "assistant" && messages[index - 1]?.role === "user") checkAllAnswered();
    for (const [at, { type, id, tool_use_id }] of content.entries()) {
      if (type === "tool_use") {
        called.add(id);
        unanswered.set(id, ["messages", index, "content", at]);
      } else if (type === "tool_result") {
        if (!called.has(tool_use_id) && !thread?.previous_message_id) {
          refuseField(
            ["messages", index, "content", at, "tool_use_id"],
            `No tool_use before it has the id ${JSON.stringify(tool_use_id)}.`,
          );
        }
        unanswered.delete(tool_use_id);
      } else if (role === "user" && type === "text") checkAllAnswered();
    }
  }
  checkAllAnswered();
}

function checkTools({ tools }: AnthropicBody): void {
  for (const [index, tool] of (tools ?? []).entries()) {
    if (tool.type === "function")
      refuseField(["tools", index, "type"], "That is OpenAI's form. Give a name and an input_schema.");
    if (!isCustomTool(tool)) continue;
    checkName(["tools", index, "name"], tool.name ?? "", TOOL_NAME_PATTERN);
    const path = ["tools", index, "input_schema"];
    const schema = tool.input_schema ?? refuseField(path, "It is missing.");
    if (schema.type !== "object") refuseField(path, 'The root of the schema must have "type": "object".');
    if (schema.oneOf ?? schema.allOf ?? schema.anyOf)
      refuseField(path, "The root of the schema must not have oneOf, allOf or anyOf.");
  }
  checkUniqueToolNames((tools ?? []).flatMap(({ name }) => name ?? []));
}
