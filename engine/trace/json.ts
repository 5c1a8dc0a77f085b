export type Json = string | number | boolean | null | readonly Json[] | { readonly [key: string]: Json | undefined };

/** SQLite reads JSON to a depth of 1,000. One value past that would break every query over all the traces. */
const MAX_JSON_DEPTH = 500;

/** `JSON.parse`, for what is to enter a trace. */
export function parseTraceJson(text: string): Json {
  const value: Json = JSON.parse(text);
  if (text.length > 2 * MAX_JSON_DEPTH && isDeeperThan(MAX_JSON_DEPTH, value)) {
    throw new RangeError(`It is nested more than ${MAX_JSON_DEPTH} deep.`);
  }
  return value;
}

function isDeeperThan(depth: number, value: Json | undefined): boolean {
  if (typeof value !== "object" || value === null) return false;
  if (depth === 0) return true;
  if (Array.isArray(value)) return value.some((item) => isDeeperThan(depth - 1, item));
  for (const key in value) if (isDeeperThan(depth - 1, (value as Record<string, Json>)[key])) return true;
  return false;
}

/** A copy of `value` as JSON would carry it, so that later changes to it cannot rewrite the trace. */
export function copyAsJson(value: unknown): Json | undefined {
  if (typeof value === "string" || value === undefined) return value;
  // Most inputs and results are flat, and a replacer makes `stringify` several times slower.
  const flat = value !== null && Object.getPrototypeOf(value) === Object.prototype ? { ...value } : undefined;
  if (flat && Object.values(flat).every(isJsonScalar)) return flat as Json;
  const text: string | undefined = JSON.stringify(flat ?? value, jsonReplacer);
  return text === undefined ? undefined : parseTraceJson(text);
}

const isJsonScalar = (value: unknown): boolean =>
  typeof value === "string" || typeof value === "boolean" || value === null || Number.isFinite(value);

/** JSON would turn these into `{}`, or refuse them. */
export function jsonReplacer(_key: string, value: unknown): unknown {
  if (typeof value !== "object") return typeof value === "bigint" ? String(value) : value;
  if (value instanceof Error) return { error: value.message };
  if (value instanceof Map) return Object.fromEntries(value);
  return value instanceof Set ? [...value] : value;
}

/** A value as a model or a person reads it: text as it is, anything else as JSON. */
export function jsonValueToText(value: Json | undefined): string {
  return typeof value === "string" ? value : (JSON.stringify(value) ?? "");
}

/** Arguments that are not JSON stay text, which the agents refuse as the real ones would have. */
export function parseToolArgumentsOrText(text: string): Json {
  try {
    return text.trim() === "" ? {} : JSON.parse(text);
  } catch {
    return text;
  }
}
