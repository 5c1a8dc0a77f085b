/** The start of a worker process. */
import { blankOutput } from "../../engine/input/blank-output.ts";
import { RpcChannel, type RpcMessage } from "./rpc.ts";
import { Service, type Supervisor } from "./service.ts";

// Users' code sees an ordinary process, and cannot mistake the bench for a parent of its own.
const send = process.send?.bind(process);
process.send = undefined;

blankOutput([process.stdout, process.stderr]);

const channel = new RpcChannel<Supervisor>((message) => send?.(message));
const service = new Service(channel.other);
process.on("message", (message: RpcMessage) => void channel.receive(message, service));
process.on("disconnect", () => process.exit());
// Ctrl-C reaches the whole process group. The supervisor first collects what has finished.
process.on("SIGINT", () => {});
