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
  const construct = (target: new () => object, args: unknown[], newTarget: new () => object): object => {
    const file = (filesOnCallStack(construct)[0] ?? "").replaceAll("\\", "/");
    if (!seenFiles.has(file) && packages.some((name) => file.includes(`/node_modules/${name}/`))) queueListener();
    seenFiles.add(file);
    return Reflect.construct(target, args, newTarget);
  };
  Object.assign(asyncHooks, { AsyncLocalStorage: new Proxy(asyncHooks.AsyncLocalStorage, { construct }) });
  syncBuiltinESMExports();
}
