/**
 * Which of users' modules hold state. A module is stateful if it used the clock, randomness, a timer or the network as
 * it loaded, if it holds something whose contents cannot be read, if what it holds has ever changed, or if it imports
 * such a module.
 */
import { debuglog } from "node:util";
import type { ModuleStateSnapshot } from "./module-state.ts";

const debugLog = debuglog("offbook");

export class ModuleNode {
  /** Unset for what is no module: a scenario file as a whole, which imports some, or a large file's data. */
  readonly path: string | undefined;
  /** Each run evaluates a stateful module for itself. All runs share the others. */
  stateful = false;
  /** It used the clock, randomness, a timer or the network as it loaded. */
  usedRealGlobals = false;
  /** What the shared copy held when it had loaded. */
  state: ModuleStateSnapshot | undefined;
  readonly #imports = new Set<ModuleNode>();
  readonly #importers = new Set<ModuleNode>();

  constructor(path?: string) {
    this.path = path;
  }

  addImport(imported: ModuleNode): void {
    this.#imports.add(imported);
    imported.#importers.add(this);
    if (imported.stateful) this.markStateful(`it imports ${imported.path}`);
  }

  markStateful(reason: string): void {
    if (this.stateful) return;
    this.stateful = true;
    if (this.path) debugLog("Each run loads %s again: %s.", this.path, reason);
    for (const importer of this.#importers) importer.markStateful(`it imports ${this.path}`);
  }

  /** This module and all that it imports, however indirectly. */
  withImports(): Set<ModuleNode> {
    const reached = new Set<ModuleNode>([this]);
    for (const node of reached) for (const imported of node.#imports) reached.add(imported);
    return reached;
  }

  checkSmallState(): void {
    if (!this.stateful && this.state?.smallStateChanged) this.markStateful("its state has changed");
  }

  /** Says whether the large data had changed. A module that became stateful for another reason is checked a last time. */
  checkLargeData(): boolean {
    const changed = this.state?.largeDataChanged ?? false;
    if (changed) this.markStateful("its large data has changed");
    if (this.stateful) this.state = undefined;
    return changed;
  }
}
