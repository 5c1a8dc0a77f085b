/**
 * Imports users' TypeScript or JavaScript with no build step. A run gets the copy of a module that was loaded first, or
 * one of its own if the module is stateful. One that a run is the first to import is loaded in that run.
 */
import { realpathSync } from "node:fs";
import { createRequire, isBuiltin } from "node:module";
import { dirname } from "node:path";
import { setImmediate } from "node:timers/promises";
import { fileURLToPath, pathToFileURL } from "node:url";
import { installWorldHooks } from "../../../engine/world/scheduler.ts";
import { currentWorld, outside, owningWorld } from "../../../engine/world/world.ts";
import { hideWritesAtLoad } from "./global-writes.ts";
import { cacheLargeFiles } from "./large-files.ts";
import { ModuleNode } from "./module-graph.ts";
import { ignoreState } from "./module-state.ts";
import { commonJsNamespace, type Namespace } from "./namespace.ts";
import { commonJsExportsOf, importedPackage, importPackage, registerExports, requirePackage } from "./packages.ts";
import { Resources, trackResources } from "./resources.ts";
import { currentRunModules, type Instance, runModulesOf } from "./run-modules.ts";
import { detached, SharedLoad, stateReporter } from "./shared-load.ts";
import { isUsersFile, SourceFile } from "./source-file.ts";

interface UserModule {
  file: SourceFile;
  node: ModuleNode;
  shared?: Instance;
  sharedResources: Resources;
}

/** The modules that are waiting for this import. One of them that is imported again is given as far as it has got. */
type Importers = readonly UserModule[];

const modules = new Map<string, UserModule>();

/** The modules that some run has imported for itself, with all that they import. */
export const importedInRuns = new Set<ModuleNode>();

export async function importModule(file: string): Promise<Namespace> {
  if (modules.size === 0) {
    installWorldHooks();
    trackResources(() => currentRunModules()?.resources ?? SharedLoad.current()?.resources);
    cacheLargeFiles();
  }
  return importSource(moduleAt(realpathSync(file)), []);
}

/** The files of users' own that have been imported so far. */
export const loadedFiles = (): string[] => [...modules.keys()].filter(isUsersFile);

export const moduleNodes = (): ModuleNode[] => Array.from(modules.values(), ({ node }) => node);

function moduleAt(path: string): UserModule {
  const found = modules.get(path) ?? {
    file: new SourceFile(path),
    node: new ModuleNode(path),
    sharedResources: new Resources({ loading: true }),
  };
  modules.set(path, found);
  return found;
}

async function importFrom(importers: Importers, specifier: string): Promise<Namespace> {
  const { file } = importers.at(-1) as UserModule;
  const target = detached(() => file.resolve(specifier, "import"));
  // A lazy import is real work the first time. It must yield to the run's other work every later time too.
  if (currentWorld() && !currentRunModules()?.resources.loading) await asRealWork(outside(() => setImmediate()));
  if ("source" in target) return importSource(moduleAt(target.source), importers);
  if (!importedPackage(target.package)) await asRealWork(detached(() => importPackage(target.package, target.isPath)));
  const exports = file.isCommonJs ? commonJsExportsOf(target.package) : undefined;
  const namespace = exports ? commonJsNamespace(exports, file) : (importedPackage(target.package) as Namespace);
  registerExports(namespace, specifier);
  if (namespace.createRequire !== createRequire) return namespace;
  // Node's own `require` would keep a second copy of users' modules, which every run would share.
  const ownNames = [file.path, pathToFileURL(file.path).href];
  return {
    ...namespace,
    createRequire: (from: string | URL) =>
      ownNames.includes(String(from)) ? requireOf(importers) : createRequire(from),
  };
}

/** The `require` of the last of `importers`. */
function requireOf(importers: Importers): NodeJS.Require {
  const { file } = importers.at(-1) as UserModule;
  const native = createRequire(file.path);
  const resolve = (specifier: string, options?: { paths?: string[] }): string =>
    options || isBuiltin(specifier)
      ? native.resolve(specifier, options)
      : fileURLToPath(file.resolveUrl(specifier, "require"));
  const require = Object.assign((specifier: string) => requireFrom(importers, specifier), native, {
    resolve: Object.assign(resolve, native.resolve),
  });
  ignoreState(require);
  return require;
}

function requireFrom(importers: Importers, specifier: string): unknown {
  const { file } = importers.at(-1) as UserModule;
  const target = detached(() => file.resolve(specifier, "require"));
  if ("package" in target)
    return registerExports(
      detached(() => requirePackage(target.package)),
      specifier,
    );
  const user = moduleAt(target.source);
  if (!user.shared) loadShared(user, importers, false);
  return instanceToGive(user, importers, false).module.exports;
}

async function importSource(user: UserModule, importers: Importers): Promise<Namespace> {
  const isCycle = importers.includes(user);
  const { loading } = user.shared ?? loadShared(user, importers, true);
  if (loading && !isCycle && !hasOwnCopy(user)) await asRealWork(loading);
  const instance = instanceToGive(user, importers, true);
  if (!isCycle) await instance.loading;
  const { exports } = instance.module;
  return user.file.hasEsmSyntax ? (exports as Namespace) : commonJsNamespace(exports, importers.at(-1)?.file);
}

/** Whether the running code is a run's, and that run has loaded `user` or is to load it again. */
function hasOwnCopy({ node, file }: UserModule): boolean {
  const world = owningWorld();
  return world !== undefined && (node.stateful || runModulesOf(world).instances.has(file.path));
}

const asRealWork = (work: Promise<void>): Promise<void> => owningWorld()?.io(() => work) ?? work;

function loadShared(user: UserModule, importers: Importers, async: boolean): Instance {
  detached(() => user.file.compile(async));
  const instance: Instance = { module: { exports: {} } };
  const load = new SharedLoad(user.node, user.sharedResources);
  user.shared = instance;
  const world = owningWorld();
  // If the module proves stateful, this copy is the run's own, so that the module's effects happen once.
  const ownCopies = world && runModulesOf(world).instances.set(user.file.path, instance);
  load.enter(() =>
    evaluate(instance, [...importers, user], async, (succeeded) => {
      if (!succeeded) {
        user.shared = undefined;
        ownCopies?.delete(user.file.path);
      }
      load.finish(instance.module.exports);
    }),
  );
  return instance;
}

function instanceToGive(user: UserModule, importers: Importers, async: boolean): Instance {
  const { node, file, shared } = user;
  SharedLoad.current()?.node.addImport(node);
  const world = owningWorld();
  if (!world) return shared as Instance;
  if (!importedInRuns.has(node)) for (const each of node.withImports()) importedInRuns.add(each);
  if (!node.stateful) return shared as Instance;
  const { instances, resources, overlaps } = runModulesOf(world);
  let instance = instances.get(file.path);
  if (!instance) {
    // The new copy may listen on the same port.
    user.sharedResources.closeServers();
    if (!overlaps) hideWritesAtLoad(node, resources);
    instance = { module: { exports: {} } };
    instances.set(file.path, instance);
    evaluate(instance, [...importers, user], async, (succeeded) => succeeded || instances.delete(file.path));
  }
  return instance;
}

/** Runs the code of the last of `importers`. */
function evaluate(instance: Instance, importers: Importers, async: boolean, onEnd: (succeeded: boolean) => void): void {
  const { file } = importers.at(-1) as UserModule;
  const require = requireOf(importers);
  const module = Object.assign(instance.module, {
    id: file.path,
    filename: file.path,
    path: dirname(file.path),
    require,
  });
  const runCode = (): unknown =>
    detached(() => file.compile(async)).call(
      module.exports,
      module.exports,
      require,
      module,
      file.path,
      module.path,
      (specifier) => importFrom(importers, specifier),
      (specifier) => file.resolveUrl(specifier),
      stateReporter,
    );
  const succeed = (): void => {
    instance.loading = undefined;
    onEnd(true);
  };
  const fail = (error: unknown): never => {
    onEnd(false);
    throw error;
  };
  let result: unknown;
  try {
    result = runCode();
  } catch (error) {
    fail(error);
  }
  if (result instanceof Promise) instance.loading = result.then(succeed, fail);
  else succeed();
}
