/** The rules that OpenAI has in both of its APIs. Other providers of these APIs accept more. */
import type { Json } from "../trace/json.ts";
import type { ApiRequest } from "./api.ts";
import { checkName, type FieldPath, isJsonObject, refuseField } from "./request-rules.ts";

const OPENAI_HOST_PATTERN = /(^|\.)(api\.openai\.com|openai\.azure\.com)$/;
const OPENAI_MODEL_PATTERN = /^(ft:)?(gpt-(?!oss)|chatgpt-|o\d)/;
const NAME_PATTERN = /^[a-zA-Z0-9_-]{1,128}$/;

export const isOpenAiHost = (url: URL): boolean => OPENAI_HOST_PATTERN.test(url.hostname);

/** A gateway passes a request for one of OpenAI's models on to OpenAI. */
export const isServedByOpenAi = (url: URL, model: string): boolean =>
  isOpenAiHost(url) || OPENAI_MODEL_PATTERN.test(model);

/** A server that has one model, such as llama.cpp's, needs no name for it. */
export function modelOrServerDefault(url: URL, model: string | null | undefined): string {
  if (!model && isOpenAiHost(url)) refuseField(["model"], "It is missing.");
  return model || "default";
}

export function checkFunctionTool(
  path: FieldPath,
  { name, parameters, strict }: { name: string; parameters?: Json; strict?: boolean | null },
): void {
  checkName([...path, "name"], name, NAME_PATTERN);
  if (!isJsonObject(parameters) || Object.keys(parameters).length === 0) return;
  if (strict) checkStrictSchema([...path, "parameters"], parameters);
  else if (parameters.type !== undefined || !parameters.properties)
    checkObjectRoot([...path, "parameters"], parameters);
}

export function checkJsonSchemaFormat(
  path: FieldPath,
  { name, schema, strict }: NonNullable<ApiRequest["output"]>,
): void {
  if (name === undefined) refuseField([...path, "name"], "It is missing.");
  checkName([...path, "name"], name, NAME_PATTERN);
  if (strict && schema != null) checkStrictSchema([...path, "schema"], schema);
}

export function checkJsonIsMentioned(path: FieldPath, { system, items }: ApiRequest): void {
  const mentionsJson = (text: string): boolean => /json/i.test(text);
  if (system.some(mentionsJson) || items.some((item) => "text" in item && mentionsJson(item.text))) return;
  refuseField(path, 'The format "json_object" needs the word "JSON" in one of the messages.');
}

function checkObjectRoot(path: FieldPath, schema: Json): void {
  const { type, $ref } = Object(schema);
  if (type !== "object" && $ref === undefined) refuseField(path, 'The root of the schema must have "type": "object".');
}

function checkStrictSchema(path: FieldPath, schema: Json): void {
  checkObjectRoot(path, schema);
  checkStrictSubschema([...path], schema);
}

/** `path` grows and shrinks in place, so that a valid schema costs no copies. */
function checkStrictSubschema(path: (string | number)[], schema: Json | undefined): void {
  if (!isJsonObject(schema)) return;
  const { type, properties, required } = schema;
  if (type === "object" || (Array.isArray(type) && type.includes("object"))) {
    if (schema.additionalProperties !== false && isJsonObject(properties)) {
      refuseField(path, 'In a strict schema, every object must have "additionalProperties": false.');
    }
    const requiredKeys = new Set(Array.isArray(required) ? required : []);
    const optional = Object.keys(properties ?? {}).find((key) => !requiredKeys.has(key));
    if (optional !== undefined) {
      refuseField(
        [...path, "required"],
        `In a strict schema it must list every property, and lacks ${JSON.stringify(optional)}. Make that nullable instead.`,
      );
    }
  }
  for (const keyword of ["properties", "anyOf", "$defs", "definitions"]) {
    for (const [key, inner] of Object.entries(schema[keyword] ?? {})) {
      path.push(keyword, key);
      checkStrictSubschema(path, inner);
      path.length -= 2;
    }
  }
  path.push("items");
  checkStrictSubschema(path, schema.items);
  path.pop();
}
