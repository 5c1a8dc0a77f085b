/** The coordinator, as it is offered to other processes. */
import type { LiveCallCoordinator } from "../../simulators/live/coordinator.ts";
import { type RecordingFileIdentity, TAPE_EXTENSION } from "../../simulators/tapes/layout.ts";

/** A queue message can name any path, so only tape files are read or written. */
function checkTapePath(path: string): string {
  if (!path.endsWith(TAPE_EXTENSION)) throw new Error(`${path} is not a tape.`);
  return path;
}

/** Its role and id become part of a path. */
function checkRecordingRoleAndId(recording: RecordingFileIdentity): RecordingFileIdentity {
  if (!/^\w+$/.test(recording.role + recording.id)) throw new Error(`${recording.id} is not the id of a recording.`);
  return recording;
}

/** Only these can be called from another process. */
export function coordinatorRpcMethods(coordinator: LiveCallCoordinator): LiveCallCoordinator {
  return {
    readTape: (path) => coordinator.readTape(checkTapePath(path)),
    keep: (path, lines, recording) => coordinator.keep(checkTapePath(path), lines, checkRecordingRoleAndId(recording)),
    prune: (path, used, scope) => coordinator.prune(checkTapePath(path), used, scope),
    claimAnswer: (claim) => coordinator.claimAnswer(claim),
    settleAnswer: (claim, answer) => coordinator.settleAnswer(claim, answer),
    countReuse: () => coordinator.countReuse(),
    acquire: (claim) => coordinator.acquire(claim),
    release: (permit, bill) => coordinator.release(permit, bill),
    evict: (holder) => coordinator.evict(holder),
  };
}
