/** Node does not tell when an ES module has loaded, and listing the loaded ones takes tens of milliseconds. These are cheap signs. */
import asyncHooks from "node:async_hooks";
import { syncBuiltinESMExports } from "node:module";
import { filesOnCallStack } from "../../../input/call-stack.ts";
import { commonJsFiles } from "../../../world/commonjs-files.ts";

/** Not a count, since a run's globals are removed when it ends. */
const seenGlobalKeys = new Set<string | symbol>();
let seenCommonJsCount = 0;

/** Whether a CommonJS file or a global has appeared since the last call. */
export function pollForNewlyLoadedModules(): boolean {
  const before = seenCommonJsCount + seenGlobalKeys.size;
  seenCommonJsCount = commonJsFiles().size;
  for (const key of Reflect.ownKeys(globalThis)) seenGlobalKeys.add(key);
  return seenCommonJsCount + seenGlobalKeys.size > before;
}

/** The CLI's loader tells its listener of each package's file that users' code has imported. */
export const packageImportObserver: { listener?(file: string): void } = {};

/**
 * Calls `listener` after an `import()` of one of `packages` has evaluated it, and before the importer goes on. As they
 * load, LangGraph and Mastra make an `AsyncLocalStorage`, and OpenAI Agents listens for `beforeExit`.
 */
export function onFrameworkImport(packages: readonly string[], listener: () => void): void {
  let isQueued = false;
  const queueListener = (): void => {
    if (isQueued) return;
    isQueued = true;
    void Promise.resolve().then(() => {
      isQueued = false;
      listener();
    });
  };
  process.on("newListener", (event) => event === "beforeExit" && queueListener());

  const seenFiles = new Set<string>();
  const noteLoaded = (path: string): void => {
    const file = path.replaceAll("\\", "/");
    if (!seenFiles.has(file) && packages.some((name) => file.includes(`/node_modules/${name}/`))) queueListener();
    seenFiles.add(file);
  };
  packageImportObserver.listener = noteLoaded;

  const construct = (target: new () => object, args: unknown[], newTarget: new () => object): object => {
    noteLoaded(filesOnCallStack(construct)[0] ?? "");
    return Reflect.construct(target, args, newTarget);
  };
  const value = new Proxy(asyncHooks.AsyncLocalStorage, { construct });
  value.prototype.constructor = value;
  // From Node 24 the export is a getter.
  Object.defineProperty(asyncHooks, "AsyncLocalStorage", { value, writable: true });
  syncBuiltinESMExports();
}
