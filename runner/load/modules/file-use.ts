/** For `--watch`: reports the files that each scenario file and its runs import, read, list, write or start. */
import { ChildProcess } from "node:child_process";
import fs from "node:fs";
import { syncBuiltinESMExports } from "node:module";
import { dirname, resolve, sep } from "node:path";
import { fileURLToPath } from "node:url";
import { fileVersionOf, isFolderVersion } from "../../../engine/input/file-version.ts";
import { wrapMethod } from "../../../engine/world/replace.ts";
import { owningWorld, runOutsideWorld, type WorldOptions } from "../../../engine/world/world.ts";
import type { RunJob } from "../../run/execute.ts";
import { TAPE_FOLDER } from "../../run/tapes.ts";
import { withImportedUserFiles } from "./app-modules.ts";
import { ModuleNode } from "./module-graph.ts";
import { SharedModuleLoad } from "./shared-load.ts";
import { isUsersFile } from "./source-file.ts";

/** Paths are absolute, but for `scenarioFile`. A `version` is the one that this process first met. */
export type FileUse =
  | { scenarioFile: string; read: [path: string, version: string][] }
  | { written: string }
  | { isSuiteLoading: boolean }
  | { importedPackage: PackageImport };

/** The arguments of `importPackage`. */
export type PackageImport = [id: string, isPath: boolean];

/** The load of a scenario file, or one of its runs. */
interface LoadOrRun {
  scenarioFile: string;
  imports: Set<ModuleNode>;
}

/** Told the absolute path that a function of `fs` was given, and all its arguments. */
type PathListener = (path: string, args: unknown[]) => void;

const IMPORT_SUFFIXES = ["", ".ts", ".tsx", ".mts", ".js", ".mjs", ".json", "/index.ts", "/index.js"];
const SCRIPT_FILE_PATTERN = /\.([cm]?[jt]s|py|rb|sh)$/;
const SYSTEM_FILE_PATTERN = /^\/(dev|proc|sys)\//;
/** For each function that writes, which of its arguments is the path. */
const WRITTEN_PATH_ARGUMENTS = { writeFile: 0, appendFile: 0, unlink: 0, rm: 0, rename: 1, copyFile: 1 };

let fileUseListener: ((use: FileUse) => void) | undefined;
const firstSeenVersionByPath = new Map<string, string>();
const writtenPaths = new Set<string>();
const pathsByScenarioFile = new Map<string, Set<string>>();
const loadsAndRunsInProgress = new Set<LoadOrRun>();
const runsByWorldOptions = new WeakMap<WorldOptions, LoadOrRun>();

export function trackFileUse(listener: (use: FileUse) => void): void {
  fileUseListener = (use) => runOutsideWorld(() => listener(use));
  wrapFsFunctionVariants("readFile", 0, noteRead);
  wrapFsFunctionVariants("readdir", 0, noteRead);
  wrapFsFunctionVariants("open", 0, (path, [, flags]) => {
    if (flags === undefined || flags === "r") noteRead(path);
  });
  for (const [name, index] of Object.entries(WRITTEN_PATH_ARGUMENTS)) wrapFsFunctionVariants(name, index, noteWrite);
  wrapToReportPathArgument(fs, "createReadStream", 0, noteRead);
  wrapToReportPathArgument(fs, "createWriteStream", 0, noteWrite);
  syncBuiltinESMExports();
  wrapMethod(ChildProcess.prototype, "spawn", (_, [options], spawn) => {
    noteScriptsOfCommand(options as { args?: string[]; cwd?: string });
    return spawn();
  });
}

/** Counts what is used during `work`, which is a load or does `job`, as used by `scenarioFile`. */
export function attributeFileUseTo<T>(scenarioFile: string | null, work: () => Promise<T>, job?: RunJob): Promise<T> {
  if (!fileUseListener || scenarioFile === null) return work();
  const owner: LoadOrRun = { scenarioFile, imports: new Set() };
  if (job) job.onScope = (scope) => void runsByWorldOptions.set(scope.clock.options, owner);
  loadsAndRunsInProgress.add(owner);
  notePaths([resolve(scenarioFile)], [owner]);
  return work().finally(() => {
    loadsAndRunsInProgress.delete(owner);
    // A module that an overlapping run was still loading has imported more since.
    for (const node of owner.imports) notePaths(pathsOfModule(node), [owner]);
  });
}

/** A module that has loaded already brings all that it imported and read. */
export function noteImport(node: ModuleNode): void {
  if (!fileUseListener) return;
  for (const owner of currentLoadsOrRuns()) {
    if (pathsByScenarioFile.get(owner.scenarioFile)?.has(node.path as string)) continue;
    owner.imports.add(node);
    notePaths(pathsOfModule(node), [owner]);
  }
}

const pathsOfModule = (node: ModuleNode): string[] => Array.from(node.withImports(), ({ path }) => path as string);

/** A use outside any run counts for all that is in progress. */
function currentLoadsOrRuns(): LoadOrRun[] {
  const world = owningWorld();
  const owner = world && runsByWorldOptions.get(world.options);
  return owner ? [owner] : [...loadsAndRunsInProgress];
}

/** The file may be made later. */
export function noteUnresolvedImport(importer: string, specifier: string): void {
  const stem = resolve(dirname(importer), specifier.replace(/\.[cm]?js$/, ""));
  if (fileUseListener && specifier.startsWith(".")) notePaths(IMPORT_SUFFIXES.map((suffix) => resolve(stem + suffix)));
}

export const notePackageImport = (...importedPackage: PackageImport): void => fileUseListener?.({ importedPackage });

export const noteSuiteLoading = (isSuiteLoading: boolean): void => fileUseListener?.({ isSuiteLoading });

function notePaths(paths: readonly string[], owners = currentLoadsOrRuns()): void {
  for (const { scenarioFile } of owners) {
    const known = pathsByScenarioFile.get(scenarioFile) ?? new Set();
    pathsByScenarioFile.set(scenarioFile, known);
    const read = paths.flatMap((path): [string, string][] => {
      if (known.has(path) || !isUsersFile(path)) return [];
      known.add(path);
      if (!firstSeenVersionByPath.has(path)) firstSeenVersionByPath.set(path, fileVersionOf(path));
      return [[path, firstSeenVersionByPath.get(path) as string]];
    });
    if (read.length > 0) fileUseListener?.({ scenarioFile, read });
  }
}

export function noteRead(path: string): void {
  if (!fileUseListener) return;
  // Tapes are followed by their folder.
  if (SYSTEM_FILE_PATTERN.test(path) || path.includes(`${sep}${TAPE_FOLDER}${sep}`) || !isUsersFile(path)) return;
  SharedModuleLoad.current()?.node.addImport(new ModuleNode(path));
  notePaths([path]);
}

/** A write may change the folder's list of entries too. */
function noteWrite(path: string): void {
  for (const written of [path, dirname(path)]) {
    if (!writtenPaths.has(written)) fileUseListener?.({ written });
    writtenPaths.add(written);
  }
}

/** As in `uvicorn api.server:app`. */
const pythonAppToFilePath = (word: string): string =>
  word.replace(/^([\w.]+):\w+$/, (_, module: string) => `${module.replaceAll(".", "/")}.py`);

function isFile(path: string): boolean {
  const version = fileVersionOf(path);
  return version !== "" && !isFolderVersion(version);
}

function noteScriptsOfCommand({ args = [], cwd = "." }: { args?: string[]; cwd?: string }): void {
  const scripts = args
    .flatMap((each) => each.split(/[\s"']+/))
    .map(pythonAppToFilePath)
    .filter((word) => SCRIPT_FILE_PATTERN.test(word));
  for (const path of scripts.map((script) => resolve(cwd, script)).filter(isFile))
    notePaths(/[jt]s$/.test(path) && isUsersFile(path) ? runOutsideWorld(() => withImportedUserFiles(path)) : [path]);
}

function wrapFsFunctionVariants(name: string, index: number, note: PathListener): void {
  wrapToReportPathArgument(fs, name, index, note);
  wrapToReportPathArgument(fs, `${name}Sync`, index, note);
  wrapToReportPathArgument(fs.promises, name, index, note);
}

/** Only calls by a module's load or by a run count, and so not those of the compiler. */
function wrapToReportPathArgument(owner: object, name: string, index: number, note: PathListener): void {
  wrapMethod(owner, name, (_, args, proceed) => {
    const given = args[index];
    const path = given instanceof URL && given.protocol === "file:" ? fileURLToPath(given) : given;
    if (typeof path === "string" && (SharedModuleLoad.current() || owningWorld())) note(resolve(path), args);
    return proceed();
  });
}
