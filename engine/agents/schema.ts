/** Users' schemas, from any library: what a model is shown of one, and how a value is checked against it. */
import { createRequire } from "node:module";
import type { StandardJSONSchemaV1, StandardSchemaV1 } from "@standard-schema/spec";
import { z } from "zod";
import { errorMessageOf } from "../input/errors.ts";
import type { Json } from "../trace/json.ts";

/** A [Standard Schema](https://standardschema.dev), as zod, Valibot and ArkType make. */
export type Schema<Output = unknown> = StandardSchemaV1<unknown, Output>;
export type InputOf<Of extends Schema> = StandardSchemaV1.InferInput<Of>;
export type OutputOf<Of extends Schema> = StandardSchemaV1.InferOutput<Of>;

const emptyInputSchema = z.object({});
const jsonSchemaCache = new WeakMap<Schema, Json>();

/** An older copy of zod 4, such as `zod/v4` in zod 3.25, keeps descriptions in a registry that this copy cannot see. */
const METADATA_OF_ANY_ZOD = {
  get: (schema: z.ZodType) => schema.meta?.() ?? z.globalRegistry.get(schema),
} as typeof z.globalRegistry;

export const isSchema = (value: unknown): value is Schema =>
  typeof (value as Schema | undefined)?.["~standard"]?.validate === "function";

const isZod = (schema: Schema): schema is z.ZodType => schema["~standard"].vendor === "zod";

/** A script needs no JSON Schema, so its scenarios would pass for a tool that no model can be offered. */
export function assertConvertsToJsonSchema(schema: unknown, subject: string): void {
  if (!isSchema(schema)) throw new TypeError(`${subject} must be a zod schema, or another Standard Schema.`);
  if (isZod(schema)) return;
  if (!("jsonSchema" in schema["~standard"])) {
    const hint =
      schema["~standard"].vendor === "valibot"
        ? " Wrap it in toStandardJsonSchema(), from @valibot/to-json-schema."
        : "";
    throw new TypeError(`${subject} gives no JSON Schema to show to a model.${hint}`);
  }
  try {
    toolParametersOf(schema);
  } catch (error) {
    throw new TypeError(`${subject} gives no JSON Schema to show to a model: ${errorMessageOf(error)}`);
  }
}

export function toolParametersOf(schema: Schema = emptyInputSchema): Json {
  let json = jsonSchemaCache.get(schema);
  if (!json) {
    const { $schema: _, ...rest } = jsonSchemaOf(schema);
    json = rest as Json;
    jsonSchemaCache.set(schema, json);
  }
  return json;
}

/** zod 4 says so itself, which spares a conversion that a scripted run never needs. */
export function isUnion(schema: Schema): boolean {
  if (isZod(schema) && schema._zod) return schema._zod.def.type === "union";
  const { anyOf, oneOf } = Object(toolParametersOf(schema));
  return Boolean(anyOf ?? oneOf);
}

/** zod has the standard's converter only from 4.2. */
function jsonSchemaOf(schema: Schema): Record<string, unknown> {
  if (!isZod(schema))
    return (schema as Schema & StandardJSONSchemaV1)["~standard"].jsonSchema.input({ target: "draft-2020-12" });
  if (schema._zod)
    return z.toJSONSchema(schema, { io: "input", unrepresentable: "any", metadata: METADATA_OF_ANY_ZOD });
  const { zodToJsonSchema }: typeof import("zod-to-json-schema") = createRequire(import.meta.url)("zod-to-json-schema");
  // Not every provider follows a `$ref` to a field that shares its schema.
  return zodToJsonSchema(schema as never, { $refStrategy: "none", pipeStrategy: "input" });
}

/** Checks `value`, and fails in words that a model can act on. */
export function parseOrThrowForModel<Value>(schema: Schema<Value>, value: unknown): Value {
  const result = validate(schema, value);
  if (!result.issues) return result.value;
  const problems = Array.from(result.issues, ({ path = [], message }) => {
    const keys = Array.from(path, (step) => (typeof step === "object" ? step.key : step));
    const place = keys.join(".");
    const given = keys.reduce((within, key) => (within as Record<PropertyKey, unknown> | undefined)?.[key], value);
    if (place === "") return message;
    return given === undefined ? `${place} is required` : `${place}: ${message}`;
  });
  throw new Error(problems.join("; "));
}

function validate<Value>(schema: Schema<Value>, value: unknown): StandardSchemaV1.Result<Value> {
  // When a transform throws, zod's `validate` runs it again and returns a rejected promise.
  if (isZod(schema)) {
    const { data, error } = schema.safeParse(value);
    return error ?? { value: data as Value };
  }
  const result = schema["~standard"].validate(value);
  if (!("then" in result)) return result;
  result.catch(() => {});
  throw new TypeError("The schema is asynchronous. Make that check in the tool's run function.");
}
