/** Finds the scenarios that a file exports by name and that nothing runs. */
import { scenarioLineageOf } from "../../engine/scenario/lineage.ts";
import type { SuiteEntry } from "../run/plan.ts";
import type { ImportChecker } from "./project-imports.ts";

/** A sentence for each export that is neither in `suite`, nor spread into one of its scenarios, nor used elsewhere. */
export function unusedScenarioExportMessages(
  modules: ReadonlyMap<string, object>,
  suite: readonly SuiteEntry[],
  isImported: ImportChecker,
): string[] {
  const used = new Set(suite.flatMap(({ scenario }) => scenarioLineageOf(scenario)));
  const isUnused = (value: unknown): boolean => {
    const id = scenarioLineageOf(value).at(-1);
    return id !== undefined && !used.has(id);
  };
  return [...modules].flatMap(([file, module]) =>
    Object.entries(module).flatMap(([name, value]) => {
      const unused = [value].flat().find(isUnused);
      if (!unused || isImported(file, name)) return [];
      return `${file}: The scenario "${unused.name}" is exported as ${name}, but only the default export is run. Add it to that list, or do not export it from this file.`;
    }),
  );
}
