/** The CommonJS files that this thread has loaded. Listing `require.cache` in a large app takes longer than a turn does. */
import { createRequire } from "node:module";
import { sep } from "node:path";
import { packageFilePath } from "../input/package-file.ts";

const { cache } = createRequire(import.meta.url);
let loadedFiles: Set<string> | undefined;

/** The set only grows. Offbook's own files, such as the tokenizer, are not added when they load. */
export function commonJsFiles(): ReadonlySet<string> {
  if (loadedFiles) return loadedFiles;
  const files = new Set(Object.keys(cache));
  const ownFolder = packageFilePath(`dist${sep}`);
  // An assignment to a key that an object lacks goes to its prototype, whichever loader makes it.
  const set = (target: object, file: string, module: unknown, receiver: object): boolean => {
    if (!file.startsWith(ownFolder)) files.add(file);
    return Reflect.set(target, file, module, receiver);
  };
  Object.setPrototypeOf(cache, new Proxy(Object.create(null), { set }));
  loadedFiles = files;
  return files;
}

/** Makes a function that gives the exports of each loaded file whose path matches `pattern`. */
export function commonJsExportsFinder(pattern: RegExp): () => unknown[] {
  let [matches, searchedCount]: [string[], number] = [[], 0];
  return () => {
    const files = commonJsFiles();
    if (files.size !== searchedCount) matches = [...files].filter((file) => pattern.test(file));
    searchedCount = files.size;
    return matches.map((file) => cache[file]?.exports);
  };
}
