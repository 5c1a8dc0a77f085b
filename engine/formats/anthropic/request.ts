/** Reads and rewrites a request to Anthropic's Messages API. */
import type { HistoryItem } from "../../trace/history-item.ts";
import { type Json, jsonValueToText } from "../../trace/json.ts";
import type { ApiRequest, ApiUrlAndBody, RequestChanges } from "../api.ts";
import { type ProviderHistory, placeholderOfPart, withSystemPrompt } from "../openai.ts";
import { type JsonObject, parseRequestBody, refuseField } from "../request-rules.ts";
import { settingsOf } from "../settings.ts";
import { type AnthropicBody, anthropicBodySchema, type ContentBlock, isCustomTool } from "./body.ts";
import { checkAnthropicRules } from "./rules.ts";

export const VERTEX_MODEL_PATTERN =
  /(?<=\/publishers\/anthropic\/models\/)(?!count-tokens)[^/]+(?=:(rawPredict|streamRawPredict)$)/;
/** Anthropic defines these tools, and the app runs them. */
const CLIENT_TOOL_TYPE_PATTERN = /^(bash|text_editor|computer|memory|wait)_\d+$/;
const NON_SETTING_FIELDS = new Set([
  "model",
  "system",
  "messages",
  "tools",
  "stream",
  "thread",
  "metadata",
  "user_profile_id",
  "workspace_id",
]);

export const isAnthropicHost = (url: URL): boolean => url.hostname === "api.anthropic.com";

export const anthropicModelOf = ({ url, body }: ApiUrlAndBody): string =>
  VERTEX_MODEL_PATTERN.exec(url.pathname)?.[0].replace("%40", "@") ??
  (Object(body).model || refuseField(["model"], "It is missing."));

const isAppTool = (tool: { type?: unknown }): boolean =>
  isCustomTool(tool) || CLIENT_TOOL_TYPE_PATTERN.test(String(tool.type));

export function readAnthropicRequest(call: ApiUrlAndBody): ApiRequest {
  const body = parseRequestBody(anthropicBodySchema, call.body);
  const model = anthropicModelOf(call);
  const tools = body.tools ?? [];
  const format = body.output_config?.format ?? body.output_format;
  const request: ApiRequest = {
    model,
    stream: body.stream === true,
    ...historyOfAnthropicBody(body),
    tools: tools.filter(isAppTool).map(({ name = "", description, input_schema }) => ({
      name,
      description: description ?? "",
      parameters: input_schema ?? null,
    })),
    hostedTools: [
      ...tools
        .filter((tool) => !isAppTool(tool) && tool.type !== "mcp_toolset")
        .map(({ name, type }) => String(name ?? type)),
      ...(body.mcp_servers ?? []).map(({ name }) => name),
    ],
    toolChoice: toolChoiceOf(body),
    output: format ? { schema: format.schema, strict: true } : undefined,
    previousResponseId: body.thread?.previous_message_id,
    settings: settingsOf(call.body, NON_SETTING_FIELDS, {
      model,
      tools: ((call.body as { tools?: JsonObject[] }).tools ?? []).filter((tool) => !isCustomTool(tool)),
      strict: tools.flatMap(({ name, strict }) => (strict ? (name ?? []) : [])),
    }),
  };
  // Other providers of this API accept more.
  if (isAnthropicHost(call.url) || model.startsWith("claude")) checkAnthropicRules(body, request);
  return request;
}

function toolChoiceOf({ tool_choice }: AnthropicBody): ApiRequest["toolChoice"] {
  if (tool_choice?.type === "tool")
    return { name: tool_choice.name ?? refuseField(["tool_choice", "name"], "It is missing.") };
  return tool_choice?.type === "any" ? "required" : tool_choice?.type;
}

const textsOf = (blocks: readonly ContentBlock[]): string[] =>
  blocks.flatMap(({ type, text }) => (type === "text" && text) || []);

const textOrPlaceholderOf = ({ type, text }: ContentBlock): string => text ?? placeholderOfPart(type);

const resultTextOf = (content: Json | undefined): string =>
  Array.isArray(content)
    ? content.map((block) => textOrPlaceholderOf(Object(block))).join("\n")
    : jsonValueToText(content ?? "");

/** Thinking, and the calls and results of hosted tools, are left out. */
export function historyOfAnthropicBody(body: Pick<AnthropicBody, "system" | "messages">): ProviderHistory {
  const system = textsOf(body.system ?? []);
  const items: HistoryItem[] = [];
  for (const { role, content } of body.messages) {
    if (role === "system") system.push(...textsOf(content));
    else if (role === "assistant") {
      // Citations split one text into blocks.
      const text = textsOf(content).join("");
      if (text !== "") items.push({ type: "assistant", text });
      for (const { type, id = "", name = "", input } of content) {
        if (type === "tool_use") items.push({ type: "call", callId: id, name, arguments: jsonValueToText(input) });
      }
    } else {
      const said: string[] = [];
      for (const block of content) {
        if (block.type !== "tool_result") said.push(textOrPlaceholderOf(block));
        else
          items.push({
            type: "result",
            callId: block.tool_use_id ?? "",
            text: resultTextOf(block.content),
            failed: block.is_error || undefined,
          });
      }
      if (said.length > 0) items.push({ type: "user", text: said.join("\n") });
    }
  }
  return { system, items };
}

export function rewriteAnthropicRequest(call: ApiUrlAndBody, { instructions, model }: RequestChanges): ApiUrlAndBody {
  const [url, body] = [new URL(call.url), { ...(call.body as JsonObject) }];
  if (model !== undefined) {
    if (VERTEX_MODEL_PATTERN.test(url.pathname)) url.pathname = url.pathname.replace(VERTEX_MODEL_PATTERN, () => model);
    else body.model = model;
  }
  if (instructions !== undefined) {
    const { system } = body;
    const messages = body.messages as JsonObject[];
    if (Array.isArray(system) && system.length > 0) body.system = system.with(0, { ...system[0], text: instructions });
    else if (!system && messages[0]?.role === "system") body.messages = withSystemPrompt(messages, instructions);
    else body.system = instructions;
  }
  return { url, body };
}
