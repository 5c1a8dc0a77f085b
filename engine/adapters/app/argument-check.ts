import { z } from "zod";
import type { Json } from "../../trace/json.ts";

const MAX_CACHED_VALIDATORS = 1000;
/** By the schema's JSON text, since each request has a copy of its own. */
const validatorsBySchema = new Map<string, z.ZodType>();

/** Zod before 4.2 converts no schema, and later ones not every keyword. */
function validatorOf(schema: Json): z.ZodType {
  try {
    return z.fromJSONSchema(schema as never);
  } catch {
    return z.unknown();
  }
}

/** What is wrong with `input` by the JSON Schema that the model was shown, if anything. */
export function argumentProblemOf(schema: Json, input: Json): string | undefined {
  // A custom tool of OpenAI's takes free text.
  if (Object(schema).type === "string") return undefined;
  if (typeof input === "string") return "They are not a JSON object.";
  const key = JSON.stringify(schema);
  const validator = validatorsBySchema.get(key) ?? validatorOf(schema);
  if (validatorsBySchema.size >= MAX_CACHED_VALIDATORS) validatorsBySchema.clear();
  validatorsBySchema.set(key, validator);
  const { error } = validator.safeParse(input);
  if (!error) return undefined;
  // Strict mode writes an optional field as a required one that may be null.
  const required: string[] = [Object(schema).required ?? []].flat();
  const withNulls = { ...Object.fromEntries(required.map((name) => [name, null])), ...Object(input) };
  return validator.safeParse(withNulls).success ? undefined : z.prettifyError(error);
}
