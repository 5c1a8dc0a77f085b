/** The coordinator, as it is offered to other processes. */
import type { Coordinator } from "../../simulators/live/coordinator.ts";

/** A queue message can name any path, so only tape files are read or written. */
function tape(path: string): string {
  if (!path.endsWith(".tape.jsonl")) throw new Error(`${path} is not a tape.`);
  return path;
}

/** Only these can be called from another process. */
export function methodsOf(coordinator: Coordinator): Coordinator {
  return {
    readTape: (path) => coordinator.readTape(tape(path)),
    keep: (path, lines) => coordinator.keep(tape(path), lines),
    prune: (path, used) => coordinator.prune(tape(path), used),
    acquire: (claim) => coordinator.acquire(claim),
    release: (permit, bill) => coordinator.release(permit, bill),
    evict: (holder) => coordinator.evict(holder),
  };
}
