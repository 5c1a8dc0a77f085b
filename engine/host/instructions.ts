import { errorMessageOf, InputError } from "../input/errors.ts";
import { withoutSharedIdSuffixes } from "../trace/shared-id.ts";

/** By agent: the new instructions, or a function that makes them from the agent's own. */
export type InstructionReplacements = Readonly<Record<string, string | ((own: string) => string)>>;

export function replaceInstructions(replacements: InstructionReplacements, agent: string, own: string): string {
  const key = Object.hasOwn(replacements, agent) ? agent : withoutSharedIdSuffixes(agent);
  const replacement = Object.hasOwn(replacements, key) ? replacements[key] : undefined;
  if (typeof replacement !== "function") return replacement ?? own;
  try {
    const text: unknown = replacement(own);
    if (typeof text === "string") return text;
    throw new TypeError(`It returned ${text instanceof Promise ? "a promise" : typeof text}, not text.`);
  } catch (error) {
    throw new InputError(`The function for the instructions of ${agent} failed: ${errorMessageOf(error)}`);
  }
}
