import { resolve } from "node:path";
import { InputError } from "../../engine/input/errors.ts";
import { type Scenario, scenario } from "../../engine/scenario/scenario.ts";
import type { SuiteEntry } from "../run/plan.ts";
import { Skipped } from "../run/skip.ts";
import type { ReadScenarios } from "./based-on.ts";
import { findScenarioFiles, isDataFile, isModule } from "./find.ts";
import { importModule } from "./import-module.ts";
import { describeLoadError } from "./load-error.ts";

/** Loads every scenario in or at `paths`. A name identifies a scenario everywhere, so two cannot share one. */
export async function loadSuite(paths: readonly string[]): Promise<SuiteEntry[]> {
  const entries = new Map<string, SuiteEntry>();
  const named = new Set(paths.map((path) => resolve(path)));
  for (const file of findScenarioFiles(paths)) {
    for (const loaded of await loadFile(file, named.has(resolve(file)))) {
      const twin = entries.get(loaded.name);
      if (twin) throw new InputError(`Two scenarios are named "${loaded.name}": in ${twin.file} and in ${file}.`);
      entries.set(loaded.name, { scenario: loaded, file });
    }
  }
  if (entries.size === 0) {
    throw new InputError(
      `No scenario found in ${paths.join(", ")}. Their files are named *.scenario.ts, .yaml or .json.`,
    );
  }
  return [...entries.values()];
}

/** `readBase` reads the files that this one's scenarios are based on. */
async function readFile(file: string, readBase?: ReadScenarios): Promise<Scenario[]> {
  if (isDataFile(file)) return (await import("./data-form.ts")).loadDataFile(file, readBase);
  if (!isModule(file)) throw new InputError("A scenario file ends in .ts, .js, .mjs, .yaml or .json.");
  const module = await importModule(file);
  // A CommonJS file's `module.exports` is the module itself.
  const exported = module.default ?? (Array.isArray(module) || "caller" in module ? module : undefined);
  if (exported === undefined) throw new InputError("It must default-export a scenario, or a list of them.");
  return [exported].flat().map((value) => scenario(value as never));
}

async function loadFile(file: string, named: boolean): Promise<Scenario[]> {
  try {
    return await readFile(file, readFile);
  } catch (error) {
    if (named || !(error instanceof Skipped)) throw new InputError(describeLoadError(error, file));
    console.error(`Skipped ${file}: ${error.message}`);
    return [];
  }
}
