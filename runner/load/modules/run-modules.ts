/** One run's own copies of the stateful modules. */
import { owningWorld, type World, type WorldOptions } from "../../../engine/world/world.ts";
import { Resources } from "./resources.ts";

/** One evaluation of a module. */
export interface Instance {
  module: { exports: unknown };
  /** Set until an async evaluation has succeeded. */
  loading?: Promise<void>;
}

export interface RunModules {
  /** By path. */
  instances: Map<string, Instance>;
  resources: Resources;
  /** Other runs go on beside it, so it may neither share data nor undo what it sets on a global. */
  overlaps?: boolean;
}

/** The worlds of a run, one for the conversation and one for each check, have the same options. */
const byRun = new WeakMap<WorldOptions, RunModules>();

export function runModulesOf({ options }: World): RunModules {
  const modules = byRun.get(options) ?? { instances: new Map(), resources: new Resources({ loading: false }) };
  byRun.set(options, modules);
  return modules;
}

/** Unset outside a run, and in a run that has no module of its own. */
export function currentRunModules(): RunModules | undefined {
  const world = owningWorld();
  return world && byRun.get(world.options);
}

/** Errors that the closing causes belong to the world, which has stopped. */
export function closeRunModules(world: World): void {
  const resources = byRun.get(world.options)?.resources;
  if (resources) world.enter(() => resources.close());
}
