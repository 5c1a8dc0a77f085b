/** The first load of a module. It gives the copy that runs share, and shows whether they may. */
import { AsyncLocalStorage } from "node:async_hooks";
import { virtualisedGlobalUseObserver } from "../../../engine/world/replace.ts";
import { isOutsideWorldContext, owningWorld, runAsUnownedUserCode } from "../../../engine/world/world.ts";
import type { StateReporter } from "./expose-state.ts";
import { noteWriteAtLoad, restoreAfterRun } from "./global-writes.ts";
import type { ModuleNode } from "./module-graph.ts";
import { ModuleStateSnapshot } from "./module-state.ts";
import { mayHideState } from "./packages.ts";
import type { ModuleResources } from "./resources.ts";
import { getOrCreateRunModules } from "./run-modules.ts";

const currentLoadStorage = new AsyncLocalStorage<SharedModuleLoad | undefined>();
let activeLoadCount = 0;

export class SharedModuleLoad {
  readonly node: ModuleNode;
  readonly resources: ModuleResources | undefined;
  /** Each reads a variable, a private field or an instance that the module made. */
  readonly getters: (() => unknown)[] = [];
  #finished = false;

  constructor(node: ModuleNode, resources?: ModuleResources) {
    this.node = node;
    this.resources = resources;
    activeLoadCount++;
  }

  /** The load that the running code is part of. */
  static current(): SharedModuleLoad | undefined {
    const load = currentLoadStorage.getStore();
    return load && !load.#finished ? load : undefined;
  }

  /** A load that a run began is part of that run, and so has its handlers and its hosts. */
  enter<T>(work: () => T): T {
    return currentLoadStorage.run(this, () => (owningWorld() ? work() : runAsUnownedUserCode(work)));
  }

  finish(exports?: unknown): void {
    this.#finished = true;
    // On Node 20, each AsyncLocalStorage that is enabled slows every promise.
    if (--activeLoadCount === 0) currentLoadStorage.disable();
    if (!this.node.stateful) this.node.state = new ModuleStateSnapshot(exports, this.getters);
    if (this.node.state?.opaque)
      this.node.markStateful(`it holds a ${this.node.state.opaque}, whose contents cannot be read`);
  }
}

virtualisedGlobalUseObserver.listener = () => {
  const load = SharedModuleLoad.current();
  if (!load?.node.path || isOutsideWorldContext()) return;
  load.node.usedRealGlobals = true;
  load.node.markStateful("it used the clock, randomness, a timer or the network as it loaded");
};

/** Runs `work` as part of no module's load and of no run. */
export const outsideLoadAndRun = <T>(work: () => T): T =>
  activeLoadCount > 0
    ? currentLoadStorage.run(undefined, () => runAsUnownedUserCode(work))
    : runAsUnownedUserCode(work);

export const stateReporter: StateReporter = {
  get active() {
    return activeLoadCount > 0;
  },
  variables: (...getters) => void SharedModuleLoad.current()?.getters.push(...getters),
  returned(value, callee) {
    const load = SharedModuleLoad.current();
    if (load && mayHideState(value, callee)) load.node.markStateful("it made an object or function of a package's");
    return value;
  },
  writing(owner, key) {
    // Packages and users who mean to share a value use symbols.
    if (typeof key !== "string") return owner;
    const [load, world] = [SharedModuleLoad.current(), owningWorld()];
    if (load) {
      noteWriteAtLoad(load.node, owner, key);
      if (owner === globalThis) load.getters.push(() => Reflect.get(owner, key));
      return owner;
    }
    const run = world && getOrCreateRunModules(world);
    if (run && !run.overlaps) restoreAfterRun(run.resources, owner, key);
    return owner;
  },
  bound(value) {
    stateReporter.variables(() => value);
    return value;
  },
};
