/** One run's own copies of the stateful modules. */
import { createPrivateField } from "../../../engine/world/private-field.ts";
import { owningWorld, type World, type WorldOptions } from "../../../engine/world/world.ts";
import { overlappingRuns, runEndObserver } from "../../run/run-observer.ts";
import { ModuleResources } from "./resources.ts";

/** One evaluation of a module. */
export interface ModuleInstance {
  module: { exports: unknown };
  /** Set until an async evaluation has succeeded. */
  loading?: Promise<void>;
}

export interface PerRunModules {
  /** By path. */
  instances: Map<string, ModuleInstance>;
  resources: ModuleResources;
  /** Other runs go on beside it, so it may neither share data nor undo what it sets on a global. */
  overlaps: boolean;
}

/** The worlds of a run, one for the conversation and one for each check, have the same options. */
const modulesByRun = createPrivateField<WorldOptions, PerRunModules>();
export function getOrCreateRunModules({ options }: World): PerRunModules {
  const modules = modulesByRun.get(options) ?? {
    instances: new Map(),
    resources: new ModuleResources({ loading: false }),
    overlaps: overlappingRuns.has(options),
  };
  modulesByRun.set(options, modules);
  return modules;
}

/** Unset outside a run, and in a run that has no module of its own. */
export function currentRunModules(): PerRunModules | undefined {
  const world = owningWorld();
  return world && modulesByRun.get(world.options);
}

/** Errors that the closing causes belong to the world, which has stopped. */
runEndObserver.listener = (world) => {
  const resources = modulesByRun.get(world.options)?.resources;
  if (resources) world.enter(() => resources.close());
};
