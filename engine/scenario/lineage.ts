/** Which scenarios one was derived from, as in `scenario({ ...base, name })`. */

/** An enumerable symbol, so that a spread copies it and no schema or JSON sees it. */
const ANCESTOR_IDS_KEY = Symbol("lineage");

/** An id for each scenario that `value` was spread from, and last its own. Empty for anything but a scenario. */
export const scenarioAncestorIds = (value: unknown): readonly object[] => Object(value)[ANCESTOR_IDS_KEY] ?? [];

export const withAncestorIds = <Parsed extends object>(parsed: Parsed, options: object): Parsed =>
  Object.assign(parsed, { [ANCESTOR_IDS_KEY]: [...scenarioAncestorIds(options), {}] });
