import { existsSync } from "node:fs";
import { resolve } from "node:path";
import { InputError } from "../../engine/input/errors.ts";
import { currentSecrets } from "../../engine/input/secrets.ts";
import { type Scenario, scenario, withVariant } from "../../engine/scenario/scenario.ts";
import type { SkippedFile } from "../../engine/store/store.ts";
import { BenchError, createBenchError } from "../../engine/trace/failure.ts";
import { toSingleLine } from "../../reports/text.ts";
import type { JobModules } from "../run/execute.ts";
import type { SuiteEntry } from "../run/plan.ts";
import { FileSkippedError } from "../run/skip.ts";
import type { ScenarioReader } from "./based-on.ts";
import { findScenarioFiles, isDataFile, isModuleFile, isScenarioFile } from "./find.ts";
import { unusedScenarioExportMessages } from "./forgotten-exports.ts";
import { describeLoadError } from "./load-error.ts";
import { misnamedFileMessages } from "./misnamed-files.ts";
import { detectStateChangesAtLoad, ScenarioFileModules } from "./modules/file-modules.ts";
import { attributeFileUseTo, noteSuiteLoading } from "./modules/file-use.ts";
import { importModule, loadedUserFiles } from "./modules/import-module.ts";
import { projectImportChecker } from "./project-imports.ts";
import { parseCodeReference } from "./reference.ts";

const RELOAD_FAILED_ADVICE =
  "It loaded once, but each run evaluates again the modules that hold state. " +
  'Guard what may be done only once in a process: globalThis[Symbol.for("name")] ??= setUp().';

export interface Suite {
  entries: readonly SuiteEntry[];
  skipped: SkippedFile[];
}

/**
 * Loads every scenario in or at `references`, which are paths, and with `agentFiles` may be `./agent.ts#export`.
 * A name identifies a scenario everywhere, so two cannot share one.
 */
export async function loadSuite(references: readonly string[], agentFiles = false): Promise<Suite> {
  const fileOf = (path: string): string => (agentFiles ? fileOfReference(path) : path);
  const paths = references.map(fileOf);
  const byName = new Map<string, SuiteEntry>();
  const modules = new Map<string, object>();
  const skipped: SkippedFile[] = [];
  const named = new Set(paths.map((path) => resolve(path)));
  const { files, others } = findScenarioFiles(paths);
  noteSuiteLoading(true);
  const read = agentFiles ? readAgentOrScenarioFile : readScenarioFile;
  const referencesTo = (file: string): string[] => {
    const own = references.filter((each) => resolve(fileOf(each)) === resolve(file));
    return own.length > 0 ? [...new Set(own.map((each) => file + each.slice(fileOf(each).length)))] : [file];
  };
  for (const reference of agentFiles ? files.flatMap(referencesTo) : files) {
    const file = fileOf(reference);
    const imports = new ScenarioFileModules();
    const { scenarios, module } = await attributeFileUseTo(file, () => imports.track(() => read(reference))).catch(
      (error: unknown): ScenarioFile => {
        if (named.has(resolve(file)) || !(error instanceof FileSkippedError))
          throw new InputError(describeLoadError(error, file));
        console.error(toSingleLine(`Skipped ${file}: ${error.message}`));
        skipped.push({ file, reason: currentSecrets().blank(error.message) });
        return { scenarios: [] };
      },
    );
    if (module) modules.set(file, module);
    for (const loaded of scenarios) {
      const twin = byName.get(loaded.name);
      if (twin) throw new InputError(`Two scenarios are named "${loaded.name}": in ${twin.file} and in ${file}.`);
      const modulesOf = (variant: string): JobModules =>
        imports.forJob(() => reloadScenario(() => read(reference), file, loaded.name, variant));
      byName.set(loaded.name, { scenario: loaded, file, modulesOf });
    }
  }
  const entries = [...byName.values()];
  const isImported = projectImportChecker(modules, paths);
  const notRun = [
    ...unusedScenarioExportMessages(modules, entries, isImported),
    ...misnamedFileMessages(others, () => [...files, ...loadedUserFiles()], isImported),
  ];
  if (notRun.length > 0) throw new InputError(notRun.join("\n"));
  noteSuiteLoading(false);
  if (entries.length === 0) {
    throw new InputError(
      `No scenario found in ${paths.join(", ")}. Their files are named *.scenario.ts, .yaml or .json.`,
    );
  }
  detectStateChangesAtLoad();
  return { entries, skipped };
}

async function reloadScenario(
  read: () => Promise<ScenarioFile>,
  file: string,
  name: string,
  variant: string,
): Promise<Scenario> {
  const { scenarios } = await read().catch((error: unknown) => {
    throw error instanceof BenchError
      ? error
      : createBenchError("bench.reload", `${describeLoadError(error, file)}\n${RELOAD_FAILED_ADVICE}`);
  });
  const reloaded = scenarios.find((each) => each.name === name);
  if (reloaded) return withVariant(reloaded, variant);
  throw new Error(`${file} gave no scenario named "${name}" when it was loaded again. A name must not vary.`);
}

interface ScenarioFile {
  scenarios: Scenario[];
  /** All its exports, unless it is YAML or JSON. */
  module?: object;
}

/** The scenarios that a file gives. */
export function readScenarioFile(file: string): Promise<ScenarioFile> {
  return readDataOrModuleScenarios(
    file,
    async (base) => ((await readAgentFile(base)) ?? (await readDataOrModuleScenarios(base))).scenarios,
  );
}

const readAgentOrScenarioFile = async (reference: string): Promise<ScenarioFile> =>
  (await readAgentFile(reference)) ?? readScenarioFile(reference);

/** A path may have a `#` of its own. */
const fileOfReference = (path: string): string => (existsSync(path) ? path : parseCodeReference(path).file);

async function readAgentFile(reference: string): Promise<ScenarioFile | undefined> {
  const file = fileOfReference(reference);
  if (isScenarioFile(file) || !isModuleFile(file)) {
    if (file === reference) return undefined;
    throw new InputError("Only an agent is named by #export. Choose a scenario with -t.");
  }
  const made = await (await import("./agent-scenario.ts")).readAgentScenario(reference);
  return made && { scenarios: [made] };
}

/** `readBase` reads the files that this one's scenarios are based on. */
async function readDataOrModuleScenarios(file: string, readBase?: ScenarioReader): Promise<ScenarioFile> {
  if (isDataFile(file))
    return { scenarios: await (await import("./data-form.ts")).loadScenariosFromDataFile(file, readBase) };
  if (!isModuleFile(file)) throw new InputError("A scenario file ends in .ts, .js, .mjs, .yaml or .json.");
  const module = await importModule(file);
  // A CommonJS file's `module.exports` is the module itself.
  const exported = module.default ?? (Array.isArray(module) || "caller" in module ? module : undefined);
  if (exported === undefined) throw new InputError("It must default-export a scenario, or a list of them.");
  const scenarios = [exported].flat().map((value) => scenario(value as never));
  if (scenarios.length > 0) return { scenarios, module };
  throw new InputError('It exports an empty list, so it tests nothing. If that is meant, call skipFile("why").');
}
