/** The modules behind one scenario file, and what each of its runs needs in order to meet them as they were at load. */
import type { Scenario } from "../../../engine/scenario/scenario.ts";
import { owningWorld, type World } from "../../../engine/world/world.ts";
import type { JobModules } from "../../run/execute.ts";
import { allModuleNodes, modulesImportedInRuns } from "./import-module.ts";
import { largeFileStateNodes } from "./large-files.ts";
import { ModuleNode } from "./module-graph.ts";
import { getOrCreateRunModules } from "./run-modules.ts";
import { SharedModuleLoad } from "./shared-load.ts";

export class ScenarioFileModules {
  readonly #node = new ModuleNode();
  #imports: ModuleNode[] = [];

  /** Runs `load`, and counts what it imports among these modules. */
  async track<T>(load: () => Promise<T>): Promise<T> {
    const tracking = new SharedModuleLoad(this.#node);
    try {
      return await tracking.enter(load);
    } finally {
      tracking.finish();
      this.#imports = [...this.#node.withImports()].slice(1);
    }
  }

  /** `load` gives the job's scenario from the file. */
  forJob(load: () => Promise<Scenario>): JobModules {
    return {
      reloader: (concurrent) => {
        // Runs that overlap could see each other's changes before any is detected, so they share nothing.
        if (concurrent) for (const node of this.#imports) node.markStateful("runs overlap");
        return this.#node.stateful ? () => reloadScenarioInRun(load) : undefined;
      },
      afterRun: () => {
        for (const node of this.#imports) node.checkSmallState();
        for (const node of modulesImportedInRuns) node.checkSmallState();
        for (const node of largeFileStateNodes()) node.checkSmallState();
      },
    };
  }
}

async function reloadScenarioInRun(load: () => Promise<Scenario>): Promise<Scenario> {
  const { resources } = getOrCreateRunModules(owningWorld() as World);
  resources.loading = true;
  try {
    return await load();
  } finally {
    resources.loading = false;
  }
}

/** One module may have changed another's state as it loaded. */
export function detectStateChangesAtLoad(): void {
  for (const node of allModuleNodes()) node.checkSmallState();
  largeDataChangeDetector.check();
}

/** Large data takes too long to compare after every run, so it is compared once for many. */
export const largeDataChangeDetector = {
  /** How often a change has been found. A run that began at a lower count may have read another run's change. */
  changeCount: 0,
  /** How long the last comparison took. */
  checkMs: 0,
  check(): boolean {
    const startMs = performance.now();
    const changed = [...allModuleNodes(), ...largeFileStateNodes()].filter((node) => node.checkLargeData()).length > 0;
    if (changed) this.changeCount++;
    this.checkMs = performance.now() - startMs;
    return changed;
  },
};
