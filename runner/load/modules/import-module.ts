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
import { currentWorld, owningWorld, runOutsideWorld } from "../../../engine/world/world.ts";
import {
  filesThatDependOnPlaceholderKeys,
  loadsWithPlaceholderKeys,
  withPlaceholderKeysForApp,
} from "./app-modules.ts";
import { noteImport, notePackageImport, noteUnresolvedImport } from "./file-use.ts";
import { hideWritesAtLoad } from "./global-writes.ts";
import { installLargeFileCache } from "./large-files.ts";
import { ModuleNode } from "./module-graph.ts";
import { excludeFromStateTracking } from "./module-state.ts";
import { commonJsNamespace, type ModuleNamespace } from "./namespace.ts";
import {
  commonJsExportsOf,
  importedPackage,
  importPackage,
  registerPackageExports,
  requirePackage,
} from "./packages.ts";
import { ModuleResources, trackResources } from "./resources.ts";
import { currentRunModules, getOrCreateRunModules, type ModuleInstance } from "./run-modules.ts";
import { outsideLoadAndRun, SharedModuleLoad, stateReporter } from "./shared-load.ts";
import { type ImportTarget, isUsersFile, type SourceFile, sourceFileAt } from "./source-file.ts";

interface UserModule {
  file: SourceFile;
  node: ModuleNode;
  shared?: ModuleInstance;
  sharedResources: ModuleResources;
  sharedHasPlaceholderKeys?: boolean;
  /** Set on a module that belongs to one job of an app: all such modules of that job, by path. */
  jobModules?: Map<string, UserModule>;
}

/** The modules that are waiting for this import. One of them that is imported again is given as far as it has got. */
type ImportChain = readonly UserModule[];

const userModulesByPath = new Map<string, UserModule>();

/** The modules that some run has imported for itself, with all that they import. */
export const modulesImportedInRuns = new Set<ModuleNode>();

let areHooksInstalled = false;

export function installModuleHooks(): void {
  if (areHooksInstalled) return;
  areHooksInstalled = true;
  installWorldHooks();
  trackResources(() => currentRunModules()?.resources ?? SharedModuleLoad.current()?.resources);
  installLargeFileCache();
}

export async function importModule(file: string): Promise<ModuleNamespace> {
  installModuleHooks();
  const path = realpathSync(file);
  return withPlaceholderKeysForApp(path, () => importUserModule(getOrCreateUserModule(path), []));
}

/**
 * Evaluates `file` and all that it imports anew, as a new process would. The exception is a module that a scenario file
 * imports too: the app gets the scenario's copy, so that checks see what the app did to it.
 */
export async function importAppAfresh(file: string): Promise<ModuleNamespace> {
  installModuleHooks();
  const entry = createAppJobModule(realpathSync(file), new Map());
  // A `require` of it cannot wait for this.
  await importSpecifier([entry], "@livekit/agents");
  const world = owningWorld();
  const resources = world ? getOrCreateRunModules(world).resources : { loading: true };
  resources.loading = true;
  try {
    return await importUserModule(entry, []);
  } finally {
    resources.loading = false;
  }
}

/** The files of users' own that have been imported so far. */
export const loadedUserFiles = (): string[] => [...userModulesByPath.keys()].filter(isUsersFile);

export const allModuleNodes = (): ModuleNode[] => Array.from(userModulesByPath.values(), ({ node }) => node);

const createUserModule = (path: string): UserModule => ({
  file: outsideLoadAndRun(() => sourceFileAt(path)),
  node: new ModuleNode(path),
  sharedResources: new ModuleResources({ loading: true }),
});

function createAppJobModule(path: string, jobModules: Map<string, UserModule>): UserModule {
  const created = { ...createUserModule(path), jobModules };
  jobModules.set(path, created);
  noteImport(created.node);
  return created;
}

function getOrCreateUserModule(path: string, importer?: UserModule): UserModule {
  const jobModules = importer?.jobModules;
  const known = jobModules?.get(path) ?? userModulesByPath.get(path);
  if (!known && jobModules) return createAppJobModule(path, jobModules);
  const found = known ?? createUserModule(path);
  if (!known) userModulesByPath.set(path, found);
  noteImport(found.node);
  return found;
}

function resolveImport(file: SourceFile, specifier: string, condition: "import" | "require"): ImportTarget {
  try {
    return outsideLoadAndRun(() => file.resolve(specifier, condition));
  } catch (error) {
    noteUnresolvedImport(file.path, specifier);
    throw error;
  }
}

async function importSpecifier(importers: ImportChain, specifier: string): Promise<ModuleNamespace> {
  const { file } = importers.at(-1) as UserModule;
  const target = resolveImport(file, specifier, "import");
  // A lazy import is real work the first time. It must yield to the run's other work every later time too.
  if (currentWorld() && !currentRunModules()?.resources.loading)
    await awaitAsRealIo(runOutsideWorld(() => setImmediate()));
  if ("source" in target) return importUserModule(getOrCreateUserModule(target.source, importers.at(-1)), importers);
  if (!importedPackage(target.package)) {
    notePackageImport(target.package, target.isPath);
    await awaitAsRealIo(outsideLoadAndRun(() => importPackage(target.package, target.isPath)));
  }
  const exports = file.isCommonJs ? commonJsExportsOf(target.package) : undefined;
  const namespace = exports ? commonJsNamespace(exports, file) : (importedPackage(target.package) as ModuleNamespace);
  registerPackageExports(namespace, specifier);
  if (namespace.createRequire !== createRequire) return namespace;
  // Node's own `require` would keep a second copy of users' modules, which every run would share.
  const ownNames = [file.path, pathToFileURL(file.path).href];
  return {
    ...namespace,
    createRequire: (from: string | URL) =>
      ownNames.includes(String(from)) ? createModuleRequire(importers) : createRequire(from),
  };
}

/** The `require` of the last of `importers`. */
function createModuleRequire(importers: ImportChain): NodeJS.Require {
  const { file } = importers.at(-1) as UserModule;
  const native = createRequire(file.path);
  const resolve = (specifier: string, options?: { paths?: string[] }): string =>
    options || isBuiltin(specifier)
      ? native.resolve(specifier, options)
      : fileURLToPath(file.resolveUrl(specifier, "require"));
  const require = Object.assign((specifier: string) => requireSpecifier(importers, specifier), native, {
    resolve: Object.assign(resolve, native.resolve),
  });
  excludeFromStateTracking(require);
  return require;
}

function requireSpecifier(importers: ImportChain, specifier: string): unknown {
  const { file } = importers.at(-1) as UserModule;
  const target = resolveImport(file, specifier, "require");
  if ("package" in target)
    return registerPackageExports(
      outsideLoadAndRun(() => requirePackage(target.package)),
      specifier,
    );
  const user = getOrCreateUserModule(target.source, importers.at(-1));
  if (user.jobModules) return appJobInstanceOf(user, importers, false).module.exports;
  sharedInstanceOf(user, importers, false);
  return sharedOrPerRunInstance(user, importers, false).module.exports;
}

async function importUserModule(user: UserModule, importers: ImportChain): Promise<ModuleNamespace> {
  const isCycle = importers.includes(user);
  const loading = !user.jobModules && sharedInstanceOf(user, importers, true).loading;
  if (loading && !isCycle && !runHasOwnCopy(user)) await awaitAsRealIo(loading);
  const instance = (user.jobModules ? appJobInstanceOf : sharedOrPerRunInstance)(user, importers, true);
  if (!isCycle) await instance.loading;
  const { exports } = instance.module;
  return user.file.hasEsmSyntax ? (exports as ModuleNamespace) : commonJsNamespace(exports, importers.at(-1)?.file);
}

function appJobInstanceOf(user: UserModule, importers: ImportChain, async: boolean): ModuleInstance {
  if (user.shared) return user.shared;
  const instance: ModuleInstance = { module: { exports: {} } };
  user.shared = instance;
  evaluateModule(
    instance,
    [...importers, user],
    async,
    (succeeded) => succeeded || user.jobModules?.delete(user.file.path),
  );
  return instance;
}

/** Whether the running code is a run's, and that run has loaded `user` or is to load it again. */
function runHasOwnCopy({ node, file }: UserModule): boolean {
  const world = owningWorld();
  return world !== undefined && (node.stateful || getOrCreateRunModules(world).instances.has(file.path));
}

const awaitAsRealIo = (work: Promise<void>): Promise<void> => owningWorld()?.io(() => work) ?? work;

/** A copy that was made from placeholder keys is not given to a scenario file that runs no app, nor the reverse. */
function sharedInstanceOf(user: UserModule, importers: ImportChain, async: boolean): ModuleInstance {
  const { path } = user.file;
  if (filesThatDependOnPlaceholderKeys.has(path)) user.node.markStateful("it depends on an API key that is not set");
  const hasPlaceholderKeys = loadsWithPlaceholderKeys(path);
  const isUsable = owningWorld() || !SharedModuleLoad.current() || user.sharedHasPlaceholderKeys === hasPlaceholderKeys;
  if (user.shared && isUsable) return user.shared;
  if (user.shared) user.sharedResources.closeServers();
  user.sharedHasPlaceholderKeys = hasPlaceholderKeys;
  return loadSharedInstance(user, importers, async);
}

function loadSharedInstance(user: UserModule, importers: ImportChain, async: boolean): ModuleInstance {
  outsideLoadAndRun(() => user.file.compile(async));
  const instance: ModuleInstance = { module: { exports: {} } };
  const load = new SharedModuleLoad(user.node, user.sharedResources);
  user.shared = instance;
  const world = owningWorld();
  // If the module proves stateful, this copy is the run's own, so that the module's effects happen once.
  const ownCopies = world && getOrCreateRunModules(world).instances.set(user.file.path, instance);
  load.enter(() =>
    evaluateModule(instance, [...importers, user], async, (succeeded) => {
      if (!succeeded) {
        user.shared = undefined;
        ownCopies?.delete(user.file.path);
      }
      load.finish(instance.module.exports);
    }),
  );
  return instance;
}

function sharedOrPerRunInstance(user: UserModule, importers: ImportChain, async: boolean): ModuleInstance {
  const { node, file, shared } = user;
  SharedModuleLoad.current()?.node.addImport(node);
  const world = owningWorld();
  if (!world) return shared as ModuleInstance;
  if (!modulesImportedInRuns.has(node)) for (const each of node.withImports()) modulesImportedInRuns.add(each);
  if (!node.stateful) return shared as ModuleInstance;
  const { instances, resources, overlaps } = getOrCreateRunModules(world);
  let instance = instances.get(file.path);
  if (!instance) {
    // The new copy may listen on the same port.
    user.sharedResources.closeServers();
    if (!overlaps) hideWritesAtLoad(node, resources);
    instance = { module: { exports: {} } };
    instances.set(file.path, instance);
    evaluateModule(instance, [...importers, user], async, (succeeded) => succeeded || instances.delete(file.path));
  }
  return instance;
}

/** Runs the code of the last of `importers`. */
function evaluateModule(
  instance: ModuleInstance,
  importers: ImportChain,
  async: boolean,
  onEnd: (succeeded: boolean) => void,
): void {
  const { file } = importers.at(-1) as UserModule;
  const require = createModuleRequire(importers);
  const module = Object.assign(instance.module, {
    id: file.path,
    filename: file.path,
    path: dirname(file.path),
    require,
  });
  const runCode = (): unknown =>
    outsideLoadAndRun(() => file.compile(async)).call(
      module.exports,
      module.exports,
      require,
      module,
      file.path,
      module.path,
      (specifier) => importSpecifier(importers, specifier),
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
