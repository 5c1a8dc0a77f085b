/** Matches a value against a pattern. */

import { inspect } from "node:util";
import { containsText, trimEdgeLineBreaks } from "./contains-text.ts";
import { isOpaque, opaqueObjectAsData } from "./opaque-object.ts";

/** The RegExp that `{ matches: source }` stands for. */
export const compileMatchesRegExp = (source: string): RegExp => new RegExp(trimEdgeLineBreaks(source), "i");

/** The source in a pattern that is `{ matches: source }` and nothing more. */
export function matchesKeyValueOf(pattern: object): string | RegExp | undefined {
  const keys = Object.keys(pattern);
  const source = keys.length === 1 && keys[0] === "matches" && Object.values(pattern)[0];
  return typeof source === "string" || source instanceof RegExp ? source : undefined;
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
export function findMismatch(
  value: unknown,
  pattern: unknown,
  path = "",
  isSameText?: (value: string, pattern: string) => boolean,
): Mismatch | undefined {
  const here = (): Mismatch => ({ path, expected: describeValue(pattern), received: describeValue(value) });
  if (pattern instanceof RegExp) return typeof value === "string" && containsText(value, pattern) ? undefined : here();
  if (typeof value === "string" && typeof pattern === "string" && isSameText?.(value, pattern)) return undefined;
  if (typeof pattern !== "object" || pattern === null) return value === pattern ? undefined : here();
  const source = typeof value === "string" ? matchesKeyValueOf(pattern) : undefined;
  if (source) return findMismatch(value, typeof source === "string" ? compileMatchesRegExp(source) : source, path);
  if (typeof value !== "object" || value === null) return here();
  if (isOpaque(pattern)) return findOpaqueObjectMismatch(value, pattern, here);
  if (pattern instanceof Map && Object.keys(mapOrSetAsPlainData(value)).length !== pattern.size) return here();
  const [have, want] = [mapOrSetAsPlainData(value), mapOrSetAsPlainData(pattern)];
  const entries = Object.entries(want);
  const isList = Array.isArray(want);
  if (Array.isArray(have) !== isList || (isList && have.length !== want.length)) return here();
  if (entries.length === 0 && path !== "" && (Object.keys(have).length > 0 || isOpaque(value))) return here();
  for (const [key, inner] of entries) {
    const mismatch = findMismatch(have[key], inner, isList ? `${path}[${key}]` : `${path}.${key}`, isSameText);
    if (mismatch) return mismatch;
  }
  return undefined;
}

function findOpaqueObjectMismatch(value: object, pattern: object, here: () => Mismatch): Mismatch | undefined {
  if (!findMismatch(opaqueObjectAsData(value), opaqueObjectAsData(pattern))) return undefined;
  const found = here();
  const remedy = "another object, whose contents cannot be read. Name its getters in a plain object, or use a check";
  return found.expected === found.received ? { ...found, received: remedy } : found;
}

/** A copy of as much of `value` as `pattern` reads, which later changes to `value` do not reach. */
export function copyFieldsReadByPattern(value: unknown, pattern: unknown): unknown {
  if (typeof value !== "object" || value === null || typeof pattern !== "object" || pattern === null) return value;
  if (isOpaque(pattern)) return copyFieldsReadByPattern(opaqueObjectAsData(value), opaqueObjectAsData(pattern));
  if (isOpaque(value) && Object.keys(mapOrSetAsPlainData(pattern)).length === 0) return value;
  const [have, want] = [mapOrSetAsPlainData(value), mapOrSetAsPlainData(pattern)];
  if (Array.isArray(have)) return have.map((item, index) => copyFieldsReadByPattern(item, want[index]));
  // A key that the pattern lacks is listed but not read, since it may be a getter.
  const unread = Object.keys(have).map((key) => [key, Object.getOwnPropertyDescriptor(have, key)?.value]);
  const read = Object.keys(want).map((key) => [key, copyFieldsReadByPattern(have[key], want[key])]);
  return Object.fromEntries([...unread, ...read]);
}

/** A map reads as an object and a set as a list. Having no keys of their own, they would otherwise match anything. */
export function mapOrSetAsPlainData(value: object): Record<string, unknown> {
  if (value instanceof Map) {
    return Object.fromEntries(
      [...value].map(([key, inner]) => [Object(key) === key ? stringifyMapKey(key) : key, inner]),
    );
  }
  return (value instanceof Set ? [...value] : value) as Record<string, unknown>;
}

/** As a key of an object, every object would be "[object Object]". */
const stringifyMapKey = (key: object): string =>
  inspect(opaqueObjectAsData(key), { depth: null, sorted: true, maxArrayLength: null, maxStringLength: null });

export function describeValue(value: unknown): string {
  if (value === undefined) return "nothing";
  if (typeof value === "string") return JSON.stringify(value);
  if (value instanceof URL || value instanceof Error) return String(value);
  return inspect(value, { depth: 6, breakLength: Number.POSITIVE_INFINITY, compact: true, maxArrayLength: 20 });
}
