import type { Json } from "../../trace/json.ts";
import { isJsonObject, type JsonObject } from "../request-rules.ts";

/** Google's JSON writes 64-bit integers as text. */
const COUNT_KEY_PATTERN = /^(min|max)(Items|Length|Properties)$/;

/** The JSON Schema for one of Gemini's OpenAPI schemas, whose types are in capitals. */
export function jsonSchemaOfOpenApi(schema: Json | undefined): Json {
  if (!isJsonObject(schema)) return schema ?? null;
  const { type, nullable, properties, items, anyOf, propertyOrdering: _, ...rest } = schema;
  const converted: Record<string, Json | undefined> = {};
  if (typeof type === "string") converted.type = nullable ? [type.toLowerCase(), "null"] : type.toLowerCase();
  for (const [key, value] of Object.entries(rest)) converted[key] = COUNT_KEY_PATTERN.test(key) ? Number(value) : value;
  if (isJsonObject(properties)) converted.properties = convertProperties(properties);
  if (items) converted.items = jsonSchemaOfOpenApi(items);
  if (Array.isArray(anyOf))
    converted.anyOf = [...anyOf.map(jsonSchemaOfOpenApi), ...(nullable ? [{ type: "null" }] : [])];
  return converted;
}

const convertProperties = (properties: JsonObject): JsonObject =>
  Object.fromEntries(Object.entries(properties).map(([name, schema]) => [name, jsonSchemaOfOpenApi(schema)]));
