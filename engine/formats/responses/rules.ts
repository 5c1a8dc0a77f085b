/** What OpenAI itself refuses in a Responses request. */
import type { ApiRequest, StoredHistoryItemsById } from "../api.ts";
import { checkFunctionTool, checkJsonIsMentioned, checkJsonSchemaFormat } from "../openai-rules.ts";
import { checkChosenToolExists, checkRange, type FieldPath, type JsonObject, refuseField } from "../request-rules.ts";
import { isItemReference, type ResponsesBody } from "./body.ts";

interface ParsedResponsesRequest {
  body: ResponsesBody;
  /** The body as it was sent. */
  sent: JsonObject;
  request: ApiRequest;
  storedItems: StoredHistoryItemsById;
}

const ROLES = ["system", "developer", "user", "assistant"];
const RENAMED_CHAT_FIELDS = { messages: "input", response_format: "text.format", max_tokens: "max_output_tokens" };
const MIN_OUTPUT_TOKENS = 16;

export function checkOpenAiResponsesRules(read: ParsedResponsesRequest): void {
  const { body, sent, request } = read;
  for (const [field, renamed] of Object.entries(RENAMED_CHAT_FIELDS)) {
    if (sent[field] != null) refuseField([field], `The Responses API calls it ${renamed}.`);
  }
  if (body.previous_response_id && body.conversation) {
    refuseField(["conversation"], "It cannot be used together with previous_response_id.");
  }
  const items: JsonObject[] = Array.isArray(sent.input) ? sent.input : [];
  items.forEach(checkItem);
  checkCallsHaveResults(items, read);
  checkTools(body.tools ?? [], ["tools"]);
  // An item may add tools, and a stored prompt may have its own.
  if (!body.prompt && !items.some(({ tools }) => tools)) checkChosenToolExists(["tool_choice"], request);
  if (typeof body.tool_choice === "object" && body.tool_choice?.type === "function" && !body.tool_choice.name) {
    refuseField(["tool_choice", "name"], "It is missing.");
  }
  checkRange(["temperature"], body.temperature, 0, 2);
  checkRange(["top_p"], body.top_p, 0, 1);
  checkRange(["max_output_tokens"], body.max_output_tokens, MIN_OUTPUT_TOKENS);
  const format = body.text?.format?.type;
  const isWholeHistory = !(body.previous_response_id ?? body.conversation ?? body.prompt);
  if (format === "json_object" && isWholeHistory) checkJsonIsMentioned(["text", "format"], request);
  if (format === "json_schema") checkJsonSchemaFormat(["text", "format"], request.output ?? {});
}

function checkItem(item: JsonObject, index: number): void {
  const { type, role, content } = item;
  if (type === "function_call" || type === "function_call_output") {
    if (typeof item.call_id !== "string") refuseField(["input", index, "call_id"], "It is missing.");
    if (type === "function_call" && typeof item.arguments !== "string") {
      refuseField(["input", index, "arguments"], "It must be JSON text.");
    }
    if (type === "function_call_output" && typeof item.output !== "string" && !Array.isArray(item.output)) {
      refuseField(["input", index, "output"], "It must be text or a list of content parts.");
    }
  }
  if ((type ?? "message") !== "message" || isItemReference(item)) return;
  if (!ROLES.includes(role as string)) refuseField(["input", index, "role"], `It must be one of ${ROLES.join(", ")}.`);
  if (item.tool_calls != null) refuseField(["input", index, "tool_calls"], "Each call must be a function_call item.");
  if (typeof content === "string") return;
  if (!Array.isArray(content)) refuseField(["input", index, "content"], "It must be text or a list of content parts.");
  const wrongAt = content.findIndex((part) => part.type === "text" || part.type === "image_url");
  if (wrongAt >= 0) {
    const types = role === "assistant" ? '"output_text"' : '"input_text" and "input_image"';
    refuseField(
      ["input", index, "content", wrongAt, "type"],
      `That is a type of Chat Completions. This API has ${types}.`,
    );
  }
}

/** Other endpoints add to a conversation, so what it holds is not known. */
function checkCallsHaveResults(items: readonly JsonObject[], { body, storedItems }: ParsedResponsesRequest): void {
  const [calls, results] = [new Map<unknown, FieldPath>(), new Map<unknown, FieldPath>()];
  let mayHaveUnseenCalls = Boolean(body.conversation);
  const addStored = (id: unknown, path: FieldPath): void => {
    const stored = storedItems.get(String(id));
    mayHaveUnseenCalls ||= stored === undefined;
    for (const item of stored ?? []) {
      if (item.type === "call") calls.set(item.callId, path);
      else if (item.type === "result") results.set(item.callId, path);
    }
  };
  if (body.previous_response_id) addStored(body.previous_response_id, ["previous_response_id"]);
  const otherKnownIds = new Set(results.keys());
  for (const [index, item] of items.entries()) {
    const { type, call_id: id } = item;
    if (type === "function_call" || type === "custom_tool_call") calls.set(id, ["input", index]);
    else if (type === "function_call_output" || type === "custom_tool_call_output")
      results.set(id, ["input", index, "call_id"]);
    else if (isItemReference(item)) addStored(item.id, ["input", index]);
    // A function_call_output may answer a call of another type, such as a tool_search_call.
    else if (id !== undefined) otherKnownIds.add(id);
  }
  for (const [id, path] of calls) {
    if (!results.has(id)) refuseField(path, `The call ${JSON.stringify(id)} has no function_call_output in the input.`);
  }
  for (const [id, path] of mayHaveUnseenCalls ? [] : results) {
    if (!calls.has(id) && !otherKnownIds.has(id))
      refuseField(path, `No function_call before it has the id ${JSON.stringify(id)}.`);
  }
}

function checkTools(tools: NonNullable<ResponsesBody["tools"]>, path: FieldPath): void {
  for (const [index, { name = "", ...tool }] of tools.entries()) {
    if (tool.type === "function") checkFunctionTool([...path, index], { name, ...tool });
    else if (tool.tools) checkTools(tool.tools, [...path, index, "tools"]);
  }
}
