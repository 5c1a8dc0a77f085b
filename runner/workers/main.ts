/** The start of a worker process. */

import { writeSync } from "node:fs";
import nodeModule from "node:module";
import { setFlagsFromString } from "node:v8";
import { blankSecretsInOutput } from "../../engine/input/blank-output.ts";
import { killProcessGroup, processGroupObserver } from "../../engine/world/process-groups.ts";
import { RpcChannel, type RpcMessage } from "./rpc.ts";
import { type BatchSpec, type LoadedBatch, type Supervisor, WorkerService } from "./service.ts";
import { sendSideEffectNotice } from "./side-effect-pipe.ts";
import { PROCESS_GROUPS_FD } from "./spawn.ts";

// Users' code sees an ordinary process, and cannot mistake the bench for a parent of its own.
const sendToSupervisor = process.send?.bind(process);
process.send = undefined;

blankSecretsInOutput([process.stdout, process.stderr]);

/** Changes V8's settings from those for loading to those for running, which only a process of Offbook's own may do. */
class WorkerProcessService extends WorkerService {
  override async load(spec: BatchSpec): Promise<LoadedBatch> {
    const loaded = await super.load(spec);
    // Node 22 and later would save the compiled code of Offbook and the app's packages only at an exit, and a worker is killed.
    (nodeModule as { flushCompileCache?(): void }).flushCompileCache?.();
    // Results wait to be sent, from which V8 would conclude that all of a run's objects belong in the old generation.
    // Any sooner, the flag would slow the loading: see `start.cjs`.
    setFlagsFromString("--no-allocation-site-pretenuring");
    return loaded;
  }
}

const supervisorChannel = new RpcChannel<Supervisor>((message) => sendToSupervisor?.(message));
const workerService = new WorkerProcessService(
  Object.create(supervisorChannel.other, { onSideEffect: { value: sendSideEffectNotice } }),
);
process.on("message", (message: RpcMessage) => void supervisorChannel.receive(message, workerService));
process.on("disconnect", () => {
  process.on("exit", () => killProcessGroup(process.pid));
  process.exit();
});
// On Windows, Ctrl-C reaches the workers too. The supervisor first collects what has finished.
process.on("SIGINT", () => {});

// Written synchronously, since the run may block the event loop next.
processGroupObserver.listener = (id, isAlive) => {
  if (process.connected) writeSync(PROCESS_GROUPS_FD, `${isAlive ? id : -id}\n`);
};
