import { inspect } from "node:util";
import type { TextPattern } from "./expect/schema.ts";

export function containsText(text: string, pattern: TextPattern): boolean {
  // Unlike `test`, `search` keeps no position between runs.
  if (typeof pattern !== "string") return text.search(pattern) >= 0;
  return text.normalize().toLowerCase().includes(pattern.normalize().toLowerCase());
}

export interface Mismatch {
  /** Such as ".address.postcode". */
  path: string;
  expected: string;
  received: string;
}

/**
 * Where `value` departs from `pattern`. Objects may have more keys than their pattern; lists must be as long. Under a
 * name, as in `{ refunds: {} }`, an empty object asks for an empty one.
 */
export function mismatchOf(value: unknown, pattern: unknown, path = ""): Mismatch | undefined {
  const here = (): Mismatch => ({ path, expected: describe(pattern), received: describe(value) });
  if (pattern instanceof RegExp) return typeof value === "string" && containsText(value, pattern) ? undefined : here();
  if (typeof pattern !== "object" || pattern === null) return value === pattern ? undefined : here();
  if (typeof value !== "object" || value === null) return here();
  if (pattern instanceof Date) return value instanceof Date && +value === +pattern ? undefined : here();
  const [have, want] = [asPlainObject(value), asPlainObject(pattern)];
  const entries = Object.entries(want);
  const isList = Array.isArray(want);
  if (Array.isArray(have) !== isList || (isList && have.length !== want.length)) return here();
  if (entries.length === 0 && path !== "" && Object.keys(have).length > 0) return here();
  for (const [key, inner] of entries) {
    const mismatch = mismatchOf(have[key], inner, isList ? `${path}[${key}]` : `${path}.${key}`);
    if (mismatch) return mismatch;
  }
  return undefined;
}

/** A copy of as much of `value` as `pattern` reads, which later changes to `value` do not reach. */
export function copyForPattern(value: unknown, pattern: unknown): unknown {
  if (typeof value !== "object" || value === null || typeof pattern !== "object" || pattern === null) return value;
  if (value instanceof Date) return new Date(value);
  const [have, want] = [asPlainObject(value), asPlainObject(pattern)];
  if (Array.isArray(have)) return have.map((item, index) => copyForPattern(item, want[index]));
  // A key that the pattern lacks is listed but not read, since it may be a getter.
  const unread = Object.keys(have).map((key) => [key, Object.getOwnPropertyDescriptor(have, key)?.value]);
  const read = Object.keys(want).map((key) => [key, copyForPattern(have[key], want[key])]);
  return Object.fromEntries([...unread, ...read]);
}

/** A map reads as an object and a set as a list. Having no keys of their own, they would otherwise match anything. */
function asPlainObject(value: object): Record<string, unknown> {
  if (value instanceof Map) return Object.fromEntries(value);
  return (value instanceof Set ? [...value] : value) as Record<string, unknown>;
}

export function describe(value: unknown): string {
  if (value === undefined) return "nothing";
  if (typeof value === "string") return JSON.stringify(value);
  return inspect(value, { depth: 6, breakLength: Number.POSITIVE_INFINITY, compact: true, maxArrayLength: 20 });
}
