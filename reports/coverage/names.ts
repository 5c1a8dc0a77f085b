import { describeUnknownName } from "../../engine/scenario/name-use.ts";
import type { PlannedCase } from "../../engine/store/record.ts";
import type { Coverage } from "./coverage.ts";

/** A sentence for each name that a scenario uses, and that neither its definitions nor any of the traces has. */
export function unknownNameMessages(
  plan: readonly { scenario: string; facts: Pick<PlannedCase["facts"], "unconfirmedNames"> }[],
  { agents }: Coverage,
): string[] {
  const tools = new Set(agents.flatMap((agent) => agent.tools.map(({ name }) => name)));
  const seen = { agent: agents.map(({ name }) => name), tool: [...tools] };
  const problems = plan.flatMap(({ scenario, facts }) =>
    (facts.unconfirmedNames ?? []).flatMap((use) =>
      seen[use.kind].includes(use.name) ? [] : describeUnknownName(scenario, use, seen[use.kind]),
    ),
  );
  return [...new Set(problems)];
}

/**
 * Finds the variants whose `instructions` or `models` name an agent that no run met, and says what is wrong with each. One
 * conversation may not need that agent, so only a whole batch can tell that the variant changed nothing.
 */
export function unusedVariantOverrideMessages(
  plan: readonly PlannedCase[],
  askedModels: ReadonlySet<string>,
): Map<string, string> {
  const faults = new Map<string, string>();
  for (const { variant, facts } of plan) {
    const name = facts.instructed?.find((agent) => !askedModels.has(agent));
    if (name === undefined || faults.has(variant)) continue;
    faults.set(
      variant,
      `The variant ${variant} has instructions or a model for "${name}", but no agent of that name asked a model in any run. ` +
        `Those that did: ${[...askedModels].sort().join(", ") || "none"}.`,
    );
  }
  return faults;
}
