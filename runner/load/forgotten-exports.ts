/** Finds the scenarios that a file exports by name and that nothing runs. */
import { readFileSync } from "node:fs";
import { parse } from "node:path";
import { lineageOf } from "../../engine/scenario/lineage.ts";
import type { SuiteEntry } from "../run/plan.ts";
import { findScenarioFiles } from "./find.ts";

const NAMED_IMPORT = /\{([^{}]*)\}\s*from\s*["']([^"']+)/g;

/** A sentence for each export that is neither in `suite` nor spread into one of its scenarios. */
export function forgottenExports(modules: ReadonlyMap<string, object>, suite: readonly SuiteEntry[]): string[] {
  const used = new Set(suite.flatMap(({ scenario }) => lineageOf(scenario)));
  const isUnused = (value: unknown): boolean => {
    const id = lineageOf(value).at(-1);
    return id !== undefined && !used.has(id);
  };
  let otherImports: RegExpExecArray[] | undefined;
  // A command may name only some files, and one of the others may import the export.
  const isImportedElsewhere = (file: string, name: string): boolean => {
    otherImports ??= findScenarioFiles(["."])
      .files.filter((other) => !modules.has(other))
      .flatMap((other) => [...readFileSync(other, "utf8").matchAll(NAMED_IMPORT)]);
    return otherImports.some(
      ([, names = "", from = ""]) => from.includes(`/${parse(file).name}`) && names.split(/[\s,]+/).includes(name),
    );
  };
  return [...modules].flatMap(([file, module]) =>
    Object.entries(module).flatMap(([name, value]) => {
      const unused = [value].flat().find(isUnused);
      if (!unused || isImportedElsewhere(file, name)) return [];
      return `${file}: The scenario "${unused.name}" is exported as ${name}, but only the default export is run. Add it to that list, or do not export it from this file.`;
    }),
  );
}
