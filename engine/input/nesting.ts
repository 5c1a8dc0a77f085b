/** How deep the values in a scenario file or a log may lie. */
export const MAX_NESTING = 64;
export const TOO_DEEP = `It is nested more than ${MAX_NESTING} deep.`;

export function isTooDeep(value: unknown, depth = 1): boolean {
  if (typeof value !== "object" || value === null) return false;
  return depth > MAX_NESTING || Object.values(value).some((inner) => isTooDeep(inner, depth + 1));
}
