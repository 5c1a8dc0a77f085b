/** The properties of `globalThis` and `process.env` that users' code sets. What a run sets is undone when it ends. */
import type { ModuleNode } from "./module-graph.ts";
import type { ModuleResources } from "./resources.ts";

interface GlobalProperty {
  owner: object;
  key: string;
  /** Puts back what it was before any of users' modules set it. */
  restoreOriginal(): void;
  /** The modules that set it as they first loaded. */
  writers: Set<ModuleNode>;
}

/** By a name such as `process.env.PORT`. */
const globalsSetAtLoad = new Map<string, GlobalProperty>();
/** The names that each run has saved already. */
const savedGlobalNamesByRun = new WeakMap<ModuleResources, Set<string>>();

const qualifiedGlobalName = (owner: object, key: string): string =>
  `${owner === globalThis ? "globalThis" : "process.env"}.${key}`;

function createPropertyRestorer(owner: object, key: string): () => void {
  const saved = Object.getOwnPropertyDescriptor(owner, key);
  return () => void (saved ? Reflect.defineProperty(owner, key, saved) : Reflect.deleteProperty(owner, key));
}

export function noteWriteAtLoad(node: ModuleNode, owner: object, key: string): void {
  const name = qualifiedGlobalName(owner, key);
  const property = globalsSetAtLoad.get(name) ?? {
    owner,
    key,
    restoreOriginal: createPropertyRestorer(owner, key),
    writers: new Set(),
  };
  globalsSetAtLoad.set(name, property);
  if (property.writers.add(node).size === 1) return;
  for (const writer of property.writers) writer.markStateful(`more than one module sets ${name}`);
}

/** Has the property put back when `run` closes. It returns false if that was arranged already. */
export function restoreAfterRun(run: ModuleResources, owner: object, key: string): boolean {
  const [saved, name] = [savedGlobalNamesByRun.get(run) ?? new Set<string>(), qualifiedGlobalName(owner, key)];
  if (saved.has(name)) return false;
  savedGlobalNamesByRun.set(run, saved.add(name));
  run.add(createPropertyRestorer(owner, key));
  return true;
}

/** Hides from `run` what the module set as it first loaded, so that `globalThis.pool ??= new Pool()` makes a new one. */
export function hideWritesAtLoad(node: ModuleNode, run: ModuleResources): void {
  for (const { owner, key, restoreOriginal, writers } of globalsSetAtLoad.values()) {
    if (writers.has(node) && restoreAfterRun(run, owner, key)) restoreOriginal();
  }
}
