/** An agent whose framework has given its id to another too is named `id#suffix`. The id alone stands for both. */
export const SHARED_ID_SEPARATOR = "#";

const SUFFIX_PATTERN = /#[0-9a-f]{4}\b/g;

/** `name` may be a whole stack. */
export const withoutSharedIdSuffixes = (name: string): string =>
  name.includes(SHARED_ID_SEPARATOR) ? name.replace(SUFFIX_PATTERN, "") : name;

/** Whether a scenario that says `written` means `agent`. */
export const isAgentNamed = (agent: string | null | undefined, written: string): boolean =>
  agent === written || (typeof agent === "string" && withoutSharedIdSuffixes(agent) === written);
