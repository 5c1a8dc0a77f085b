/** The coordinator, as it is offered to other processes. */
import type { LiveCallCoordinator } from "../../simulators/live/coordinator.ts";

/** A queue message can name any path, so only tape files are read or written. */
function checkTapePath(path: string): string {
  if (!path.endsWith(".tape.jsonl")) throw new Error(`${path} is not a tape.`);
  return path;
}

/** Only these can be called from another process. */
export function coordinatorRpcMethods(coordinator: LiveCallCoordinator): LiveCallCoordinator {
  return {
    readTape: (path) => coordinator.readTape(checkTapePath(path)),
    keep: (path, lines) => coordinator.keep(checkTapePath(path), lines),
    prune: (path, used) => coordinator.prune(checkTapePath(path), used),
    claimAnswer: (claim) => coordinator.claimAnswer(claim),
    settleAnswer: (claim, answer) => coordinator.settleAnswer(claim, answer),
    countReuse: () => coordinator.countReuse(),
    acquire: (claim) => coordinator.acquire(claim),
    release: (permit, bill) => coordinator.release(permit, bill),
    evict: (holder) => coordinator.evict(holder),
  };
}
