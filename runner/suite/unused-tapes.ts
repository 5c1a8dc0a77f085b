/** Finds the tapes that no scenario of a loaded suite would play, whichever of its runs the command made. */
import { existsSync, lstatSync, readdirSync, readFileSync, realpathSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { filesOfTape, originOfFile, type TapeOrigin, tapesInFolder } from "../../simulators/tapes/layout.ts";
import { findScenarioFiles, isModuleFile, isScenarioFile } from "../load/find.ts";
import type { ScenarioTapeUse } from "../run/plan.ts";
import { scenarioTapeFolder, TAPE_FOLDER, variantPrefixOfTape, variantTapePrefix } from "../run/tapes.ts";

/** The unused tapes of one scenario's folder. */
export interface UnusedTapes {
  folder: string;
  tapes: string[];
  /** The scenario is in the suite, and only some of its variants are not. */
  isScenarioLoaded: boolean;
  /** Empty for format 1. */
  origin: TapeOrigin;
  /** Says what outside the loaded suite may play them. */
  otherUser?: string;
}

const TEST_FILE_PATTERN = /\.(?:test|spec)\.[cm]?[jt]sx?$/;

/** It looks beside the suite's files, and under `paths` for folders whose scenario files are all gone. */
export function findUnusedTapes(suite: readonly ScenarioTapeUse[], paths: readonly string[]): UnusedTapes[] {
  const loadedFiles = new Set(suite.map(({ file }) => relativeRealPathOf(file)));
  const prefixesByFolder = new Map<string, string[]>();
  for (const { tapeFile, id, variants } of suite) {
    const folder = relativeRealPathOf(scenarioTapeFolder(tapeFile, id));
    prefixesByFolder.set(folder, [...(prefixesByFolder.get(folder) ?? []), ...variants.map(variantTapePrefix)]);
  }
  const roots = [...findScenarioFiles(paths).tapeFolders, ...suite.map(({ file }) => join(dirname(file), TAPE_FOLDER))];
  // Scenarios anywhere may use a folder that is reached through a link.
  const ownRoots = [...new Set(roots)].filter((root) => lstatSync(root, { throwIfNoEntry: false })?.isDirectory());
  return [...new Set(ownRoots.map(relativeRealPathOf))].flatMap((root) => {
    const otherUserOf = createOutsideTapeUseFinder(dirname(root), loadedFiles);
    return readdirSync(root, { withFileTypes: true }).flatMap((entry) => {
      const folder = join(root, entry.name);
      const prefixes = prefixesByFolder.get(folder);
      const isUnused = (tape: string): boolean => !prefixes?.includes(variantPrefixOfTape(tape));
      const tapes = entry.isDirectory() ? tapesInFolder(folder).filter(isUnused) : [];
      const origins = tapes.flatMap(filesOfTape).map(originOfFile);
      if (origins.length === 0) return [];
      const known = origins.filter(({ scenario }) => scenario !== undefined);
      const origin = known.find(({ file }) => file === undefined) ?? known.at(-1) ?? {};
      const isScenarioLoaded = prefixes !== undefined;
      return { folder, tapes, isScenarioLoaded, origin, otherUser: otherUserOf(origin, isScenarioLoaded) };
    });
  });
}

const relativeRealPathOf = (path: string): string => relative(".", existsSync(path) ? realpathSync.native(path) : path);

/** For the tapes beside the scenario files of `folder`. */
function createOutsideTapeUseFinder(
  folder: string,
  loadedFiles: ReadonlySet<string>,
): (origin: TapeOrigin, isScenarioLoaded: boolean) => string | undefined {
  const isUnloaded = (name: string): boolean =>
    existsSync(join(folder, name)) && !loadedFiles.has(relativeRealPathOf(join(folder, name)));
  // A scenario may have moved to any file of the folder.
  const unloadedNeighbour = readdirSync(folder).find(
    (name) => !name.startsWith(".") && isScenarioFile(name) && isUnloaded(name),
  );
  let sources: { path: string; text: string }[] | undefined;
  return ({ scenario, file }, isScenarioLoaded) => {
    if (scenario !== undefined && file === undefined) return "run() or Vitest recorded them";
    const unloaded = file && isUnloaded(file) ? file : !isScenarioLoaded && unloadedNeighbour;
    if (unloaded) return `${join(folder, unloaded)} was not loaded`;
    if (scenario === undefined || isScenarioLoaded) return undefined;
    sources ??= scenarioSourcesUnder(folder);
    const source = sources.find(({ text }) => [..."\"'`"].some((quote) => text.includes(quote + scenario + quote)));
    return source && `${source.path} names their scenario`;
  };
}

/** Tests, and scenario modules, which may give a scenario only under another environment. */
function scenarioSourcesUnder(folder: string): { path: string; text: string }[] {
  const { files, others } = findScenarioFiles([folder]);
  return [
    ...others.filter((path) => TEST_FILE_PATTERN.test(path) && existsSync(path)),
    ...files.filter(isModuleFile),
  ].map((path) => ({ path, text: readFileSync(path, "utf8") }));
}

/** A scenario file under the working directory that the suite lacks. Any scenario that seems gone may have moved there. */
export function findUnloadedScenarioFile(suite: readonly ScenarioTapeUse[]): string | undefined {
  const loadedFiles = new Set(suite.map(({ file }) => relativeRealPathOf(file)));
  return findScenarioFiles(["."]).files.find((file) => !loadedFiles.has(relativeRealPathOf(file)));
}
