import { z } from "zod";

const compiledSchemas = new WeakMap<z.ZodType, z.ZodType>();

/** `schema` as generated code, for one that is used for every request. Zod before 4.6 cannot compile. */
export function compiledSchema<Schema extends z.ZodType>(schema: Schema): Schema {
  if (!compiledSchemas.has(schema)) compiledSchemas.set(schema, z.compile?.(schema) ?? schema);
  return compiledSchemas.get(schema) as Schema;
}
