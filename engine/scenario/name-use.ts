import type { AgentAndToolNames } from "../host/adapter.ts";
import { didYouMeanHint } from "../input/nearest.ts";
/** An agent or a tool that a scenario refers to by name. */
export interface NameReference {
  kind: keyof AgentAndToolNames;
  name: string;
  /** The scenario's key that has it, such as "expect.neverCalls". */
  key: string;
  /** A defined name that it may be a misspelling of. */
  similar?: string;
}

export function describeUnknownName(
  scenario: string,
  { kind, name, key, similar }: NameReference,
  seen: readonly string[],
): string {
  return (
    `The scenario "${scenario}" names the ${kind} "${name}" in ${key}, but no definition or trace has such ${kind === "tool" ? "a tool" : "an agent"}. ` +
    `${didYouMeanHint(name, similar ? [similar, ...seen] : seen)} If the name is right, list it in the scenario's knownNames.`
  );
}
