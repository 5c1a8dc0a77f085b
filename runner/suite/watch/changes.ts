/** Waits until a scenario file, something that one depends on, or a setting of the project has changed. */
import { existsSync } from "node:fs";
import { resolve } from "node:path";
import { InputError } from "../../../engine/input/errors.ts";
import { fileVersionOf } from "../../../engine/input/file-version.ts";
import { findScenarioFiles, isModuleFile, isScenarioFile } from "../../load/find.ts";
import { CONFIG_FILE } from "../../run/config.ts";
import { ScenarioDependencies } from "./dependencies.ts";
import { FolderWatcher, foldersOfFile } from "./folder-watcher.ts";

/** A change to one of these can change any run. */
const SETTINGS_FILES = [CONFIG_FILE, ".env", "tsconfig.json", "package.json"].concat([
  "package-lock.json",
  "pnpm-lock.yaml",
  "yarn.lock",
  "bun.lock",
]);
/** A data file that changes during this many batches in a row is taken for their output, such as a child process's. */
const MAX_BATCHES_CHANGING_A_FILE = 3;

export interface SuiteChange {
  /** Absolute. */
  paths: string[];
  /** All that there are now. */
  scenarioFiles: string[];
  staleFiles: Set<string>;
  isSettingsChange: boolean;
  /** The files that are taken for the batches' output from now on. */
  outputs: string[];
}

export class SuiteChangeWatcher {
  readonly dependencies = new ScenarioDependencies();
  readonly #settingsVersions = new Map<string, string>();
  /** For each data file that changed during the last batch, during how many in a row. */
  #changesInARow = new Map<string, number>();
  #wake: (() => void) | undefined;
  #isForced = false;

  /** Makes every scenario file stale. */
  force(): void {
    this.#isForced = true;
    this.#wake?.();
  }

  /** `baseline` is watched as a setting. */
  async next(paths: readonly string[], baseline?: string): Promise<SuiteChange> {
    const settingsFiles = [...SETTINGS_FILES, ...(baseline ? [baseline] : [])].map((file) => resolve(file));
    for (let wasDuringBatch = true; ; wasDuringBatch = false) {
      // The watcher comes first, so that no change falls between the comparison and the wait.
      using watcher = new FolderWatcher();
      this.#wake = watcher.notify;
      watcher.add([...settingsFiles, ...paths].flatMap(foldersOfFile));
      let found = findScenarioFilesIfPresent(paths);
      while (watcher.add([...found.folders, ...this.dependencies.folders()])) found = findScenarioFilesIfPresent(paths);
      const change = this.#compare(found.files, settingsFiles, wasDuringBatch);
      change.outputs = this.#findOutputs(wasDuringBatch ? change.paths : []);
      if (change.paths.length > 0 || change.isSettingsChange) return change;
      await watcher.settled;
    }
  }

  /** The scenario files in `paths`. What has changed so far counts as seen. */
  scan(paths: readonly string[]): string[] {
    return this.#compare(findScenarioFilesIfPresent(paths).files, [], false).scenarioFiles;
  }

  #compare(scenarioFiles: string[], settingsFiles: readonly string[], wasDuringBatch: boolean): SuiteChange {
    const settings = settingsFiles.filter((file) => {
      const [before, now] = [this.#settingsVersions.get(file), fileVersionOf(file)];
      this.#settingsVersions.set(file, now);
      return before !== undefined && before !== now;
    });
    const isSettingsChange = settings.length > 0 || this.#isForced;
    this.#isForced = false;
    const changed = this.dependencies.takeChanges(scenarioFiles, wasDuringBatch);
    const staleFiles = isSettingsChange ? new Set(scenarioFiles) : changed.staleFiles;
    const changedPaths = [...new Set([...settings, ...changed.paths])];
    return { paths: changedPaths, scenarioFiles, staleFiles, isSettingsChange, outputs: [] };
  }

  #findOutputs(changedDuringBatch: readonly string[]): string[] {
    const data = changedDuringBatch.filter((path) => !isModuleFile(path) && !isScenarioFile(path));
    this.#changesInARow = new Map(data.map((path) => [path, (this.#changesInARow.get(path) ?? 0) + 1]));
    const outputs = data.filter((path) => this.#changesInARow.get(path) === MAX_BATCHES_CHANGING_A_FILE);
    for (const path of outputs) this.dependencies.addOutput(path);
    return outputs;
  }
}

/** A path that is gone is left for the batch to report. */
function findScenarioFilesIfPresent(paths: readonly string[]): { files: string[]; folders: string[] } {
  try {
    return findScenarioFiles(paths.filter((path) => existsSync(path)));
  } catch (error) {
    // A file went while its folder was being read, or is a broken link.
    if (error instanceof InputError || (error as NodeJS.ErrnoException).code)
      return { files: [], folders: paths.map((path) => resolve(path)) };
    throw error;
  }
}
