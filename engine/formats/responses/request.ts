/** Reads and rewrites a request to OpenAI's Responses API. */
import type { HistoryItem } from "../../trace/history-item.ts";
import type { ApiRequest, ApiUrlAndBody, RequestChanges, StoredHistoryItemsById } from "../api.ts";
import { historyOfMessages, isSystemMessage, type ProviderMessage, withSystemPrompt } from "../openai.ts";
import { isServedByOpenAi, modelOrServerDefault } from "../openai-rules.ts";
import { type JsonObject, parseRequestBody, refuseField } from "../request-rules.ts";
import { settingsOf } from "../settings.ts";
import { isAppTool, isItemReference, type ResponsesBody, responsesBodySchema } from "./body.ts";
import { checkOpenAiResponsesRules } from "./rules.ts";

const NON_SETTING_FIELDS = new Set([
  ...["model", "instructions", "input", "tools", "stream", "stream_options", "previous_response_id", "conversation"],
  ...["user", "safety_identifier", "metadata", "store"],
]);

/** A stored prompt names its model at the provider. */
export function responsesModelOf({ url, body }: ApiUrlAndBody): string {
  const { model, prompt } = Object(body);
  return prompt ? model || "default" : modelOrServerDefault(url, model);
}

export function readResponsesRequest(call: ApiUrlAndBody, storedItems: StoredHistoryItemsById = new Map()): ApiRequest {
  const body = parseRequestBody(responsesBodySchema, call.body);
  const sent = call.body as { input?: string | JsonObject[]; tools?: JsonObject[] };
  const model = responsesModelOf(call);
  if (body.input.length === 0 && !(body.previous_response_id ?? body.conversation ?? body.prompt)) {
    refuseField(["input"], "It is missing or empty, and there is no previous_response_id, conversation or prompt.");
  }
  const sentItems = Array.isArray(sent.input) ? sent.input : [];
  const { system, items } = historyOfMessages(
    body.input.flatMap((message, index) =>
      message.role === "none" && isItemReference(sentItems[index])
        ? (storedItems.get(String(sentItems[index]?.id)) ?? []).map(messageOfStoredItem)
        : message,
    ),
  );
  const appTools = (body.tools ?? []).flatMap((tool) => tool.tools ?? tool).filter(isAppTool);
  const hosted = (sent.tools ?? []).filter((tool) => !isAppTool(tool) && tool.type !== "namespace");
  const { type: format, name, schema, strict } = body.text?.format ?? {};
  const allowed = typeof body.tool_choice === "object" ? body.tool_choice?.tools : undefined;
  const request: ApiRequest = {
    model,
    stream: body.stream === true,
    system: body.instructions ? [body.instructions, ...system] : system,
    storedSystem: system,
    items,
    tools: appTools.map(({ type, name = "", description, parameters }) => ({
      name,
      description: description ?? "",
      parameters: type === "custom" ? { type: "string" } : (parameters ?? { type: "object", properties: {} }),
    })),
    hostedTools: hosted.map(({ type, server_label }) => String(server_label ?? type)),
    toolChoice: toolChoiceOf(body),
    allowedTools: allowed?.map((tool) => tool.server_label ?? tool.name ?? tool.type),
    output:
      format === "json_schema" || format === "json_object" ? { name, schema, strict: strict ?? undefined } : undefined,
    previousResponseId: body.previous_response_id ?? undefined,
    conversationId: body.conversation ?? undefined,
    settings: settingsOf(call.body, NON_SETTING_FIELDS, {
      model,
      tools: hosted,
      strict: appTools.flatMap((tool) => (tool.strict ? (tool.name ?? []) : [])),
    }),
  };
  if (isServedByOpenAi(call.url, model))
    checkOpenAiResponsesRules({ body, sent: call.body as JsonObject, request, storedItems });
  return request;
}

function messageOfStoredItem(item: HistoryItem): ProviderMessage {
  if (item.type !== "call") return { role: "assistant", text: item.text, calls: [] };
  return { role: "assistant", text: "", calls: [{ id: item.callId, name: item.name, arguments: item.arguments }] };
}

/** The choice of a hosted tool asks for no call of the app's tools. */
function toolChoiceOf({ tool_choice }: ResponsesBody): ApiRequest["toolChoice"] {
  if (typeof tool_choice === "object" && tool_choice?.name && isAppTool(tool_choice)) return { name: tool_choice.name };
  const mode = typeof tool_choice === "string" ? tool_choice : tool_choice?.mode;
  return mode === "auto" || mode === "none" || mode === "required" ? mode : undefined;
}

export function rewriteResponsesRequest(call: ApiUrlAndBody, { instructions, model }: RequestChanges): ApiUrlAndBody {
  const body = { ...(call.body as JsonObject) };
  if (model !== undefined) body.model = model;
  if (instructions !== undefined) {
    const { input } = body;
    const isInInput = !body.instructions && Array.isArray(input) && input.some(isSystemMessage);
    if (isInInput) body.input = withSystemPrompt(input, instructions);
    else body.instructions = instructions;
  }
  return { url: call.url, body };
}
