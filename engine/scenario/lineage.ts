/** Which scenarios one was derived from, as in `scenario({ ...base, name })`. */
import type { Basis } from "./perturbation.ts";
import { reusedRunOf } from "./reused-run.ts";

interface ScenarioIdentity {
  name: string;
  id?: string;
  basedOn?: Basis;
}

/** An enumerable symbol, so that a spread copies it and no schema or JSON sees it. */
const SCENARIO_LINEAGE_KEY = Symbol("lineage");

/** An id for each scenario that `value` was spread from, and last its own. Empty for anything but a scenario. */
export const scenarioLineageOf = (value: unknown): readonly ScenarioIdentity[] =>
  Object(value)[SCENARIO_LINEAGE_KEY] ?? [];

export const withScenarioLineage = <Parsed extends ScenarioIdentity>(parsed: Parsed, options: object): Parsed =>
  Object.assign(parsed, {
    [SCENARIO_LINEAGE_KEY]: [...scenarioLineageOf(options), { name: parsed.name, id: parsed.id }],
  });

/** A scenario that is derived under another name has its own draws and tapes, unless it is `basedOn` its parent. */
export function withoutInheritedId<Parsed extends ScenarioIdentity>(parsed: Parsed, options: object): Parsed {
  const parent = scenarioLineageOf(options).at(-1);
  if (parsed.id === undefined || parsed.id !== parent?.id) return parsed;
  const isParent = [parent.name, parent.id].includes(reusedRunOf(parsed)?.scenario ?? "");
  return isParent || parsed.name === parent.name ? parsed : { ...parsed, id: undefined };
}

/** What seeds a scenario's draws and names its tapes. */
export const scenarioIdOf = (scenario: ScenarioIdentity): string =>
  scenario.id ?? reusedRunOf(scenario)?.scenario ?? scenario.name;
