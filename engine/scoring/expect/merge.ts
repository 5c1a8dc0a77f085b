import { type Expectation, VARIANT_REMOVABLE_KEYS, type WindowExpectation } from "./schema.ts";

/** A variant's `expect` over its scenario's: by key, and in `afterTurn` by turn and then by key. */
export function mergeExpectations(base: Expectation = {}, overrides: Expectation): Expectation {
  const merged = mergeWindowExpectations(base, overrides);
  if (!overrides.afterTurn) return merged;
  const turns = Object.entries(overrides.afterTurn).map(([turn, own]) => [
    turn,
    mergeWindowExpectations(base.afterTurn?.[turn] ?? {}, own),
  ]);
  return { ...merged, afterTurn: { ...base.afterTurn, ...Object.fromEntries(turns) } };
}

function mergeWindowExpectations<Window extends WindowExpectation>(base: Window, overrides: Window): Window {
  const merged = { ...base, ...overrides };
  for (const key of VARIANT_REMOVABLE_KEYS) if (merged[key]?.length === 0) delete merged[key];
  return merged;
}
