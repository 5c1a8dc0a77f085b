/** How deep the values in a scenario file or a log may lie. */
export const MAX_NESTING_DEPTH = 64;
export const NESTING_TOO_DEEP_MESSAGE = `It is nested more than ${MAX_NESTING_DEPTH} deep.`;

export function isTooDeep(value: unknown, depth = 1): boolean {
  if (typeof value !== "object" || value === null) return false;
  return depth > MAX_NESTING_DEPTH || Object.values(value).some((inner) => isTooDeep(inner, depth + 1));
}
