/** Reads and rewrites a request to OpenAI's Chat Completions API. */
import type { ApiRequest, ApiUrlAndBody, RequestChanges } from "../api.ts";
import { historyOfMessages, withSystemPrompt } from "../openai.ts";
import { isServedByOpenAi, modelOrServerDefault } from "../openai-rules.ts";
import { type JsonObject, parseRequestBody } from "../request-rules.ts";
import { settingsOf } from "../settings.ts";
import { type ChatBody, chatBodySchema } from "./body.ts";
import { checkOpenAiChatRules } from "./rules.ts";

const AZURE_DEPLOYMENT_PATTERN = /(?<=\/deployments\/)[^/]+/;
const NON_SETTING_FIELDS = new Set([
  ...["model", "messages", "tools", "functions", "stream", "stream_options"],
  ...["user", "safety_identifier", "metadata", "store"],
]);

export const chatModelOf = ({ url, body }: ApiUrlAndBody): string =>
  modelOrServerDefault(url, AZURE_DEPLOYMENT_PATTERN.exec(url.pathname)?.[0] ?? Object(body).model);

export function readChatRequest(call: ApiUrlAndBody): ApiRequest {
  const body = parseRequestBody(chatBodySchema, call.body);
  const model = chatModelOf(call);
  const functions = [
    ...(body.tools ?? []).flatMap(
      (tool) => tool.function ?? (tool.custom ? { ...tool.custom, parameters: { type: "string" } } : []),
    ),
    ...(body.functions ?? []),
  ];
  const hosted = ((call.body as { tools?: JsonObject[] }).tools ?? []).filter((tool) => !tool.function && !tool.custom);
  const { type: format, json_schema } = body.response_format ?? {};
  const allowed = typeof body.tool_choice === "object" ? body.tool_choice?.allowed_tools?.tools : undefined;
  const request: ApiRequest = {
    model,
    stream: body.stream === true,
    ...historyOfMessages(body.messages),
    tools: functions.map(({ name, description, parameters }) => ({
      name,
      description: description ?? "",
      parameters: parameters ?? { type: "object", properties: {} },
    })),
    hostedTools: [...hosted.map(({ type }) => String(type)), ...(body.web_search_options ? ["web_search"] : [])],
    toolChoice: toolChoiceOf(body),
    allowedTools: allowed?.flatMap((tool) => (tool.function ?? tool.custom)?.name ?? []),
    output: format === "json_schema" || format === "json_object" ? (json_schema ?? {}) : undefined,
    settings: settingsOf(call.body, NON_SETTING_FIELDS, {
      model,
      tools: hosted,
      strict: functions.filter(({ strict }) => strict).map(({ name }) => name),
    }),
  };
  if (isServedByOpenAi(call.url, model))
    checkOpenAiChatRules(body, (call.body as { messages: JsonObject[] }).messages, request);
  return request;
}

function toolChoiceOf({ tool_choice, function_call }: ChatBody): ApiRequest["toolChoice"] {
  const choice =
    typeof tool_choice === "string"
      ? tool_choice
      : (tool_choice?.function ?? tool_choice?.custom ?? tool_choice?.allowed_tools?.mode ?? function_call);
  // "any" is Mistral's word for "required".
  if (choice === "any" || choice === "required") return "required";
  if (choice === "auto" || choice === "none") return choice;
  return typeof choice === "string" ? undefined : (choice ?? undefined);
}

export function rewriteChatRequest(call: ApiUrlAndBody, { instructions, model }: RequestChanges): ApiUrlAndBody {
  const [url, body] = [new URL(call.url), { ...(call.body as JsonObject) }];
  if (instructions !== undefined) body.messages = withSystemPrompt(body.messages as JsonObject[], instructions);
  if (model !== undefined) {
    body.model = model;
    url.pathname = url.pathname.replace(AZURE_DEPLOYMENT_PATTERN, encodeURIComponent(model));
  }
  return { url, body };
}
