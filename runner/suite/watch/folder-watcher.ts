/** Says when something may have changed. It watches folders, since an editor that saves by renaming replaces the file. */
import { existsSync, type FSWatcher, realpathSync, watch } from "node:fs";
import { dirname, resolve } from "node:path";
import { errorMessageOf, InputError } from "../../../engine/input/errors.ts";

/** A save is several events, such as a truncation and a write, or two renames. */
const DEBOUNCE_QUIET_MS = 30;
/** A log that is written without pause must not hold every change back. */
const MAX_DELAY_MS = 500;

export class FolderWatcher {
  readonly #watchers: FSWatcher[] = [];
  readonly #timers: { quiet?: NodeJS.Timeout; limit?: NodeJS.Timeout } = {};
  #resolve = (): void => {};
  /** Resolves once there have been events, and they have stopped. */
  readonly settled = new Promise<void>((settle) => {
    this.#resolve = settle;
  });
  readonly #watched = new Set<string>();

  /** A folder that does not exist is watched through its nearest parent. It says whether any was new. */
  add(folders: Iterable<string>): boolean {
    const before = this.#watched.size;
    for (let folder of new Set(folders)) {
      while (!existsSync(folder) && dirname(folder) !== folder) folder = dirname(folder);
      if (this.#watched.has(folder)) continue;
      this.#watched.add(folder);
      try {
        this.#watchers.push(watch(folder, this.notify).on("error", this.notify));
      } catch (error) {
        const { code } = error as NodeJS.ErrnoException;
        if (code === "ENOENT") this.notify();
        else if (code !== "EACCES")
          throw new InputError(`Cannot watch ${folder}: ${errorMessageOf(error)}. Name a smaller folder of scenarios.`);
      }
    }
    return this.#watched.size > before;
  }

  readonly notify = (): void => {
    clearTimeout(this.#timers.quiet);
    this.#timers.quiet = setTimeout(this.#resolve, DEBOUNCE_QUIET_MS);
    this.#timers.limit ??= setTimeout(this.#resolve, MAX_DELAY_MS);
  };

  [Symbol.dispose](): void {
    for (const watcher of this.#watchers) watcher.close();
    for (const timer of Object.values(this.#timers)) clearTimeout(timer);
  }
}

/** A link's own folder, and its target's. */
export function foldersOfFile(path: string): string[] {
  try {
    return [dirname(resolve(path)), dirname(realpathSync.native(path))];
  } catch {
    return [dirname(resolve(path))];
  }
}
