/** What each scenario file used when it last ran, and so which of them a change has made stale. */
import { readdirSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { fileVersionOf, isFolderVersion } from "../../../engine/input/file-version.ts";
import type { PlannedCase } from "../../../engine/store/record.ts";
import { TAPE_EXTENSION, TAPE_FILE_EXTENSION } from "../../../simulators/tapes/layout.ts";
import type { FileUse, PackageImport } from "../../load/modules/file-use.ts";
import { createTapeHasher } from "../../workers/tape-hashes.ts";
import { foldersOfFile } from "./folder-watcher.ts";

/** By absolute path, the version that was used. */
type FileVersionsByPath = Map<string, string>;

export class ScenarioDependencies {
  /** Those that any worker has imported. */
  readonly packages = new Map<string, PackageImport>();
  /** It stays true if the load fails. */
  isSuiteLoading = false;
  readonly #versionsByFile = new Map<string, FileVersionsByPath>();
  /** The files that batches write. One that is read too counts as changed only between batches. */
  readonly #outputs = new Set<string>();
  readonly #tapeFolders = new Set<string>();
  /** The uses of the batch in progress. */
  #latest = new Map<string, FileVersionsByPath>();

  add(use: FileUse): void {
    if ("written" in use) this.addOutput(use.written);
    else if ("importedPackage" in use) this.packages.set(use.importedPackage[0], use.importedPackage);
    else if ("isSuiteLoading" in use) this.isSuiteLoading = use.isSuiteLoading;
    else this.#latest.set(use.scenarioFile, addMissingVersions(this.#latest.get(use.scenarioFile), use.read));
  }

  addOutput(path: string): void {
    this.#outputs.add(path);
  }

  /** Notes the scenarios' tapes as they are now. */
  addTapes(plan: readonly PlannedCase[]): void {
    const { pathOf } = createTapeHasher(plan);
    for (const { scenario, variant, file } of plan) {
      const folder = resolve(dirname(pathOf({ scenario, variant, trial: 1, seed: 0 })));
      this.#tapeFolders.add(folder);
      this.add({ scenarioFile: file as string, read: [[folder, this.#versionOf(folder)]] });
    }
  }

  /** Ends a batch. The files that `ran` to their end no longer depend on what they used before. */
  finishBatch(ran: Iterable<string>): void {
    for (const file of ran) this.#versionsByFile.delete(file);
    for (const [file, versions] of this.#latest)
      this.#versionsByFile.set(file, addMissingVersions(this.#versionsByFile.get(file), versions));
    this.#latest = new Map();
  }

  /** Compares with the disk, and takes what it finds as seen. `scenarioFiles` are those that there are now. */
  takeChanges(
    scenarioFiles: readonly string[],
    wasDuringBatch: boolean,
  ): { paths: Set<string>; staleFiles: Set<string> } {
    const [paths, staleFiles] = [new Set<string>(), new Set<string>()];
    const present = new Set(scenarioFiles);
    for (const file of this.#versionsByFile.keys()) {
      if (!present.has(file) && this.#versionsByFile.delete(file)) paths.add(resolve(file));
    }
    const current: FileVersionsByPath = new Map();
    for (const file of scenarioFiles) {
      const versions = this.#versionsByFile.get(file) ?? new Map([[resolve(file), "new"]]);
      this.#versionsByFile.set(file, versions);
      for (const [path, version] of versions) {
        const now = current.get(path) ?? this.#versionOf(path);
        current.set(path, now);
        versions.set(path, now);
        if (now === version || (wasDuringBatch && this.#outputs.has(path) && version !== "new")) continue;
        paths.add(path);
        staleFiles.add(file);
      }
    }
    return { paths, staleFiles };
  }

  /** The folders in which a dependency can change. Some may not exist. */
  folders(): string[] {
    const all = new Map([...this.#versionsByFile.values()].flatMap((versions) => [...versions]));
    return [...all].flatMap(([path, version]) => {
      if (!this.#tapeFolders.has(path)) return foldersOfFile(path).concat(isFolderVersion(version) ? path : []);
      return [dirname(path), path, ...entriesUnder(path).filter((entry) => entry.endsWith(TAPE_EXTENSION))];
    });
  }

  #versionOf(path: string): string {
    if (!this.#tapeFolders.has(path)) return fileVersionOf(path);
    const files = entriesUnder(path).filter((entry) => entry.endsWith(TAPE_FILE_EXTENSION));
    return files.map((file) => `${file} ${fileVersionOf(file)}`).join();
  }
}

function addMissingVersions(
  versions: FileVersionsByPath = new Map(),
  more: Iterable<[string, string]>,
): FileVersionsByPath {
  for (const [path, version] of more) if (!versions.has(path)) versions.set(path, version);
  return versions;
}

function entriesUnder(folder: string): string[] {
  try {
    const names = readdirSync(folder, { recursive: true, encoding: "utf8" });
    return names.sort().map((name) => join(folder, name));
  } catch {
    return [];
  }
}
