/** Reads and rewrites a request to Gemini's generateContent or streamGenerateContent. */
import type { HistoryItem } from "../../trace/history-item.ts";
import { type Json, jsonValueToText } from "../../trace/json.ts";
import type { ApiRequest, ApiUrlAndBody, RequestChanges } from "../api.ts";
import { placeholderOfPart } from "../openai.ts";
import { type JsonObject, parseRequestBody } from "../request-rules.ts";
import { settingsOf } from "../settings.ts";
import { type GeminiBody, type GeminiContent, geminiBodySchema, isModelContent, turnsOf } from "./body.ts";
import { jsonSchemaOfOpenApi } from "./json-schema.ts";
import { checkGeminiRules } from "./rules.ts";

export const GEMINI_MODEL_PATTERN = /(?<=\/)[^/]+(?=(:|%3A)(generateContent|streamGenerateContent)$)/;
const NON_SETTING_FIELDS = new Set(["model", "contents", "systemInstruction", "system_instruction", "tools", "labels"]);

export const geminiModelOf = ({ url }: ApiUrlAndBody): string => GEMINI_MODEL_PATTERN.exec(url.pathname)?.[0] ?? "";

export function readGeminiRequest(call: ApiUrlAndBody): ApiRequest {
  const body = parseRequestBody(geminiBodySchema, call.body);
  const model = geminiModelOf(call);
  const hosted = body.tools.flatMap(({ functionDeclarations: _, ...tools }) =>
    Object.entries(tools).filter(([, tool]) => tool != null),
  );
  const allowed = body.toolConfig?.functionCallingConfig?.allowedFunctionNames;
  const request: ApiRequest = {
    model,
    stream: call.url.pathname.endsWith("streamGenerateContent"),
    system: (body.systemInstruction?.parts ?? []).flatMap(({ text }) => text ?? []),
    items: turnsOf(body.contents).flatMap(itemsOfGeminiContent),
    tools: body.tools.flatMap(({ functionDeclarations }) =>
      functionDeclarations.map(({ name, description, parameters, parametersJsonSchema }) => ({
        name,
        description: description ?? "",
        parameters: parametersJsonSchema ?? jsonSchemaOfOpenApi(parameters ?? { type: "object", properties: {} }),
      })),
    ),
    hostedTools: hosted.map(([name]) => name),
    toolChoice: toolChoiceOf(body),
    allowedTools: allowed?.length ? allowed : undefined,
    output: outputOf(body),
    settings: settingsOf(call.body, NON_SETTING_FIELDS, {
      model,
      tools: hosted.map(([name, tool]) => ({ [name]: tool })),
    }),
  };
  checkGeminiRules(body, request);
  return request;
}

function toolChoiceOf({ toolConfig }: GeminiBody): ApiRequest["toolChoice"] {
  const { mode, allowedFunctionNames: [name, ...others] = [] } = toolConfig?.functionCallingConfig ?? {};
  if (mode === "ANY") return name !== undefined && others.length === 0 ? { name } : "required";
  if (mode === "NONE") return "none";
  return mode ? "auto" : undefined;
}

function outputOf({ generationConfig: config }: GeminiBody): ApiRequest["output"] {
  const format = config?.responseFormat.find(({ text }) => text)?.text;
  if (!config || !/^application[/_]json$/i.test(config.responseMimeType ?? format?.mimeType ?? "")) return undefined;
  return {
    schema: config.responseSchema
      ? jsonSchemaOfOpenApi(config.responseSchema)
      : (config.responseJsonSchema ?? format?.schema),
  };
}

/** The API has `output` and `error` for a result, and the AI SDK `name` with `content`. Any other object is the result itself. */
function resultValueOf(response: JsonObject): Json | undefined {
  const keys = Object.keys(response).join();
  if (keys === "output" || keys === "error") return response[keys];
  return keys === "name,content" ? response.content : response;
}

function textOrPlaceholderOf({ text, thought, inlineData, fileData }: GeminiContent["parts"][number]): string | [] {
  const data = inlineData ?? fileData;
  if (!data) return thought ? [] : (text ?? []);
  const { mimeType, mime_type } = Object(data);
  return placeholderOfPart(/^(image|audio|video)/.exec(mimeType ?? mime_type)?.[0] ?? "file");
}

/** Thoughts, and the parts of hosted tools, are left out. */
export function itemsOfGeminiContent(content: GeminiContent): HistoryItem[] {
  const items: HistoryItem[] = [];
  for (const { functionCall: call, functionResponse: result } of content.parts) {
    if (call)
      items.push({ type: "call", callId: call.id ?? "", name: call.name, arguments: JSON.stringify(call.args ?? {}) });
    if (!result) continue;
    const text = jsonValueToText(resultValueOf(result.response ?? {}));
    items.push({
      type: "result",
      callId: result.id ?? "",
      name: result.name,
      text,
      failed: result.response?.error ? true : undefined,
    });
  }
  const texts = content.parts.flatMap(textOrPlaceholderOf);
  if (!isModelContent(content)) return texts.length > 0 ? [...items, { type: "user", text: texts.join("\n") }] : items;
  const text = texts.join("");
  return text === "" ? items : [{ type: "assistant", text }, ...items];
}

export function rewriteGeminiRequest(call: ApiUrlAndBody, { instructions, model }: RequestChanges): ApiUrlAndBody {
  const [url, body] = [new URL(call.url), { ...(call.body as JsonObject) }];
  if (model !== undefined) {
    url.pathname = url.pathname.replace(GEMINI_MODEL_PATTERN, () => model);
    if (body.model !== undefined) body.model = `models/${model}`;
  }
  if (instructions !== undefined) {
    const key = body.system_instruction ? "system_instruction" : "systemInstruction";
    const content = Object(body[key]);
    body[key] = { ...content, parts: [{ text: instructions }, ...[content.parts ?? []].flat().slice(1)] };
  }
  return { url, body };
}
