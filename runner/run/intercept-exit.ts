import { replaceFunction } from "../../engine/world/replace.ts";
import { owningWorld } from "../../engine/world/world.ts";

let patchedProcessExit: unknown;

/**
 * Makes `process.exit()` within a run crash that run. Otherwise a script would end with the status that a tool chose,
 * and under Vitest, whose own `process.exit` throws, the call would pass for a tool's refusal.
 */
export function interceptExit(): void {
  if (process.exit === patchedProcessExit) return;
  replaceFunction(process, "exit", (original) => (...args) => {
    const world = owningWorld();
    if (!world || world.halt) return original.apply(process, args);
    const error = new Error(`process.exit(${args[0] ?? ""}) was called.`);
    world.stop({ kind: "crashed", error, rejection: false });
    throw error;
  });
  patchedProcessExit = process.exit;
}
