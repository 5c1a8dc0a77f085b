import type { Scope } from "../../engine/host/scope.ts";
import { isOutside, type WorldNetwork } from "../../engine/world/world.ts";
import { guardChildProcesses } from "./child-processes.ts";
import { fetchThrough } from "./fetch.ts";
import { currentNetwork, Network, type SideEffectListener } from "./network.ts";
import { interceptNodeHttp } from "./node-http.ts";
import { guardSockets, type SocketGuard } from "./sockets.ts";

let installed = false;
let guardOfNoRun: SocketGuard | undefined;

function install(): void {
  if (installed) return;
  installed = true;
  interceptNodeHttp();
  guardSockets(() => currentNetwork() ?? (isOutside() ? undefined : guardOfNoRun));
  guardChildProcesses();
}

/** The network of one run and its checks. */
export function createNetwork(
  allowHosts: readonly string[],
  scope: Scope,
  onSideEffect?: SideEffectListener,
): WorldNetwork {
  install();
  const network = new Network(allowHosts, scope, onSideEffect);
  return Object.assign(network, { fetch: fetchThrough.bind(null, network) });
}

/** From now on `guard` judges the code in this process that is neither a run's nor the bench's own. */
export function guardCodeOfNoRun(guard: SocketGuard): void {
  install();
  guardOfNoRun = guard;
}
