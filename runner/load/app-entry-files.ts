/** The entry files that scenarios name, which no import leads to. */
import { realpathSync, statSync } from "node:fs";
import { resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { withImportedUserFiles } from "./modules/app-modules.ts";

/** By the path that is tried first, the path as it was given. */
const registeredEntryFiles = new Map<string, string>();

/** It gives the path of an entry file, from the folder of the code that names it or else from a scenario's. */
export function registerEntryFile(file: string | URL, namingFolder = "."): (scenarioFolder: string) => string {
  const given = file instanceof URL || file.startsWith("file:") ? fileURLToPath(file) : file;
  const first = resolve(namingFolder, given);
  registeredEntryFiles.set(first, given);
  return (scenarioFolder) => findEntryFile(first, given, scenarioFolder) ?? first;
}

const findEntryFile = (first: string, given: string, scenarioFolder: string): string | undefined =>
  [first, resolve(scenarioFolder, given)].find((path) => statSync(path, { throwIfNoEntry: false })?.isFile());

/** The entry files that have been named so far, and what they import. */
export function filesOfRegisteredApps(scenarioFolders: readonly string[]): string[] {
  const entryFiles = [...registeredEntryFiles].flatMap(([first, given]) =>
    scenarioFolders.flatMap((folder) => findEntryFile(first, given, folder) ?? []),
  );
  return [...new Set(entryFiles)].flatMap((path) => withImportedUserFiles(realpathSync(path)));
}
