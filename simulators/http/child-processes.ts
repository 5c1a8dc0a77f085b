/** What a child process does cannot be seen from here, so to start one counts as a side effect. */
import childProcess from "node:child_process";
import { basename } from "node:path";
import { wrapMethod } from "../../engine/world/replace.ts";
import { currentNetwork } from "./network.ts";
import { hasRunEnded } from "./sockets.ts";

/** The caller must then call `syncBuiltinESMExports`. */
export function guardChildProcesses(): void {
  const guard = (self: unknown, [command]: unknown[], start: () => unknown): unknown => {
    // Only the program is named, since its arguments may hold a secret.
    const [program = ""] = String((command as { file?: string })?.file ?? command).split(/[\s=]/);
    const hadEnded = hasRunEnded();
    const error = currentNetwork()?.beforeSideEffect(`a child process (${basename(program)})`);
    if (!error) return start();
    if (hadEnded && self instanceof childProcess.ChildProcess) return 0;
    throw error;
  };
  wrapMethod(childProcess.ChildProcess.prototype, "spawn", guard);
  for (const name of ["spawnSync", "execSync", "execFileSync"]) wrapMethod(childProcess, name, guard);
}
