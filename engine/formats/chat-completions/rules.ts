/** What OpenAI itself refuses in a Chat Completions request. */
import type { ApiRequest } from "../api.ts";
import { checkFunctionTool, checkJsonIsMentioned, checkJsonSchemaFormat } from "../openai-rules.ts";
import { checkChosenToolExists, checkRange, type JsonObject, refuseField } from "../request-rules.ts";
import type { ChatBody } from "./body.ts";

const ROLES = ["system", "developer", "user", "assistant", "tool", "function"];
const MAX_TOOLS = 128;

/** `messages` are as they were sent, since `body` has them in a form that logs share. */
export function checkOpenAiChatRules(body: ChatBody, messages: readonly JsonObject[], request: ApiRequest): void {
  messages.forEach(checkMessage);
  checkCallsHaveResults(body.messages);
  checkTools(body, request);
  checkRange(["temperature"], body.temperature, 0, 2);
  checkRange(["top_p"], body.top_p, 0, 1);
  checkRange(["max_tokens"], body.max_tokens, 1);
  checkRange(["max_completion_tokens"], body.max_completion_tokens, 1);
  if (body.stream_options && !body.stream) refuseField(["stream_options"], 'It is allowed only with "stream": true.');
  const { type, json_schema } = body.response_format ?? {};
  if (type === "json_object") checkJsonIsMentioned(["response_format"], request);
  if (type === "json_schema") checkJsonSchemaFormat(["response_format", "json_schema"], json_schema ?? {});
}

function checkMessage(message: JsonObject, index: number): void {
  const { role, content, tool_calls } = message;
  if (!ROLES.includes(role as string))
    refuseField(["messages", index, "role"], `It must be one of ${ROLES.join(", ")}.`);
  const mayLackContent =
    role === "function" ||
    (role === "assistant" && (tool_calls ?? message.function_call ?? message.audio ?? message.refusal) != null);
  const isParts = Array.isArray(content) && content.every((part) => typeof part?.type === "string");
  if (content == null ? !mayLackContent : typeof content !== "string" && !isParts) {
    refuseField(["messages", index, "content"], "It must be text or a list of content parts.");
  }
  if (role === "tool" && typeof message.tool_call_id !== "string") {
    refuseField(["messages", index, "tool_call_id"], "It is missing.");
  }
  if (role !== "assistant" || !Array.isArray(tool_calls)) return;
  if (tool_calls.length === 0) refuseField(["messages", index, "tool_calls"], "It must not be empty. Leave it out.");
  for (const [at, call] of tool_calls.entries()) {
    if (typeof call.id !== "string") refuseField(["messages", index, "tool_calls", at, "id"], "It is missing.");
    if (!call.custom && typeof call.function?.arguments !== "string") {
      refuseField(["messages", index, "tool_calls", at, "function", "arguments"], "It must be JSON text.");
    }
  }
}

/** The calls of `function_call`, and their results, have no ids and are not checked. */
function checkCallsHaveResults(messages: ChatBody["messages"]): void {
  let [callsAt, called, unanswered] = [0, new Set<string | undefined>(), new Set<string | undefined>()];
  const checkAllAnswered = (): void => {
    for (const id of unanswered) {
      refuseField(
        ["messages", callsAt, "tool_calls"],
        `The call ${JSON.stringify(id)} has no result. A tool message for each call must come next.`,
      );
    }
  };
  for (const [index, message] of messages.entries()) {
    if (message.role === "tool") {
      if (message.id !== undefined && !called.has(message.id)) {
        refuseField(
          ["messages", index, "tool_call_id"],
          `${JSON.stringify(message.id)} is not a call of the assistant message before it.`,
        );
      }
      unanswered.delete(message.id);
      continue;
    }
    checkAllAnswered();
    const ids = message.role === "assistant" ? message.calls.flatMap(({ id }) => id ?? []) : [];
    if (ids.length + called.size > 0) [callsAt, called, unanswered] = [index, new Set(ids), new Set(ids)];
  }
  checkAllAnswered();
}

function checkTools(body: ChatBody, request: ApiRequest): void {
  for (const [index, tool] of (body.tools ?? []).entries()) {
    if (tool.type !== "function" && tool.type !== "custom")
      refuseField(["tools", index, "type"], 'It must be "function" or "custom".');
    if (tool.function) checkFunctionTool(["tools", index, "function"], tool.function);
  }
  for (const [index, tool] of (body.functions ?? []).entries()) checkFunctionTool(["functions", index], tool);
  if (request.tools.length > MAX_TOOLS)
    refuseField(["tools"], `It holds ${request.tools.length} tools, and ${MAX_TOOLS} is the most.`);
  for (const field of ["tool_choice", "parallel_tool_calls"] as const) {
    if (body[field] != null && !body.tools) refuseField([field], "It is allowed only in a request that has tools.");
  }
  const { tool_choice: choice } = body;
  if (typeof choice === "string" ? choice !== request.toolChoice : choice && !request.toolChoice) {
    refuseField(["tool_choice"], 'It must be "none", "auto", "required" or an object that names a tool.');
  }
  checkChosenToolExists([body.tool_choice ? "tool_choice" : "function_call"], request);
}
