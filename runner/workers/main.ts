/** The start of a worker process. */

import { writeSync } from "node:fs";
import { blankOutput } from "../../engine/input/blank-output.ts";
import { killProcessGroup, processGroupChanges } from "../../engine/world/process-groups.ts";
import { RpcChannel, type RpcMessage } from "./rpc.ts";
import { Service, type Supervisor } from "./service.ts";
import { sendSideEffect } from "./side-effect-pipe.ts";
import { PROCESS_GROUPS_FD } from "./spawn.ts";

// Users' code sees an ordinary process, and cannot mistake the bench for a parent of its own.
const send = process.send?.bind(process);
process.send = undefined;

blankOutput([process.stdout, process.stderr]);

const channel = new RpcChannel<Supervisor>((message) => send?.(message));
const service = new Service(Object.create(channel.other, { onSideEffect: { value: sendSideEffect } }));
process.on("message", (message: RpcMessage) => void channel.receive(message, service));
process.on("disconnect", () => {
  process.on("exit", () => killProcessGroup(process.pid));
  process.exit();
});
// On Windows, Ctrl-C reaches the workers too. The supervisor first collects what has finished.
process.on("SIGINT", () => {});

// Written synchronously, since the run may block the event loop next.
processGroupChanges.listener = (id, isAlive) => {
  if (process.connected) writeSync(PROCESS_GROUPS_FD, `${isAlive ? id : -id}\n`);
};
