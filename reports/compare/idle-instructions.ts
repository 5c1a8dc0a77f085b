import type { PlannedCase } from "../../engine/store/record.ts";

/**
 * Finds the variants whose `instructions` name an agent that no run met, and says what is wrong with each. One
 * conversation may not need that agent, so only a whole batch can tell that the instructions changed nothing.
 */
export function idleInstructions(plan: readonly PlannedCase[], askers: ReadonlySet<string>): Map<string, string> {
  const faults = new Map<string, string>();
  for (const { variant, facts } of plan) {
    const name = facts.instructed?.find((agent) => !askers.has(agent));
    if (name === undefined || faults.has(variant)) continue;
    faults.set(
      variant,
      `The variant ${variant} has instructions for "${name}", but no agent of that name asked a model in any run. ` +
        `Those that did: ${[...askers].sort().join(", ") || "none"}.`,
    );
  }
  return faults;
}
