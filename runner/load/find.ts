import { readdirSync, realpathSync, statSync } from "node:fs";
import { basename, join, relative, resolve } from "node:path";
import { InputError } from "../../engine/input/errors.ts";
import { TAPE_FOLDER } from "../run/tapes.ts";

const SCENARIO_FILE_PATTERN = /\.scenario\.([cm]?[jt]sx?|ya?ml|json)$/i;
const SKIPPED_FOLDER_PATTERN = /^(\..*|node_modules|dist)$/;

export const isScenarioFile = (file: string): boolean => SCENARIO_FILE_PATTERN.test(file);
export const isDataFile = (file: string): boolean => /\.(ya?ml|json)$/i.test(file);
export const isModuleFile = (file: string): boolean => /\.[cm]?[jt]sx?$/.test(file);

/** What to load for the scenario `name` of `file`. That of an exported agent ends in its file's name and `#export`. */
export function referenceOfScenario(file: string, name: string): string {
  const [, path = "", suffix = ""] = /^(.*)(#[^#/]+)$/.exec(name) ?? [];
  return basename(path) === basename(file) ? file + suffix : file;
}

/**
 * The scenario files in or at `paths`, relative to the working directory, in an order that no machine changes.
 * `others` are the rest of the files in those folders, but for what is in `tapeFolders`.
 */
export function findScenarioFiles(paths: readonly string[]): {
  files: string[];
  others: string[];
  tapeFolders: string[];
  /** The real paths of all that were searched. */
  folders: string[];
} {
  const tapeFolders: string[] = [];
  const others: string[] = [];
  const seen = new Set<string>();
  // Links are followed, so several paths may lead to one place, or round in a circle.
  const isNew = (path: string): boolean => {
    const real = realpathSync.native(path);
    if (seen.has(real)) return false;
    seen.add(real);
    return true;
  };
  const filesUnder = (folder: string): string[] => {
    if (!isNew(folder)) return [];
    const entries = readdirSync(folder, { withFileTypes: true }).sort((a, b) => (a.name < b.name ? -1 : 1));
    return entries.flatMap((entry) => {
      const path = join(folder, entry.name);
      const isFolder = entry.isSymbolicLink() ? pathKind(path) === "folder" : entry.isDirectory();
      if (isFolder && entry.name === TAPE_FOLDER) {
        tapeFolders.push(path);
        return [];
      }
      if (isFolder) return SKIPPED_FOLDER_PATTERN.test(entry.name) ? [] : filesUnder(path);
      // Editors' lock files and macOS metadata files have a scenario's name after a dot.
      if (/^\.[#_]/.test(entry.name)) return [];
      if (isScenarioFile(entry.name)) return [path];
      others.push(path);
      return [];
    });
  };
  const files = paths.flatMap((path) => (pathKind(path) === "folder" ? filesUnder(path).sort() : [path]));
  const folders = [...seen];
  const missing = files.find((file) => pathKind(file) === "nothing");
  if (missing !== undefined) throw new InputError(`There is no file or folder at ${missing}.`);
  return { files: files.filter(isNew).map((file) => relative(".", resolve(file))), others, tapeFolders, folders };
}

function pathKind(path: string): "file" | "folder" | "nothing" {
  try {
    return statSync(path).isDirectory() ? "folder" : "file";
  } catch {
    return "nothing";
  }
}
