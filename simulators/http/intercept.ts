import { appConversationObserver } from "../../engine/adapters/app/conversation.ts";
import type { Scope } from "../../engine/host/scope.ts";
import { isOutsideWorldContext, runOutsideWorld, type WorldNetwork } from "../../engine/world/world.ts";
import { guardChildProcesses } from "./child-processes.ts";
import { fetchThroughRunNetwork } from "./fetch.ts";
import { currentNetwork, RunNetwork, type SideEffectListener } from "./network.ts";
import { interceptNodeHttp } from "./node-http.ts";
import { guardSockets, type SocketGuard } from "./sockets.ts";
import { interceptAllDispatchers, interceptGlobalDispatcher } from "./undici.ts";

let areInterceptorsInstalled = false;
let socketGuardOutsideRuns: SocketGuard | undefined;

function installNetworkInterceptors(): void {
  if (areInterceptorsInstalled) return;
  areInterceptorsInstalled = true;
  interceptNodeHttp();
  guardSockets(() => currentNetwork() ?? (isOutsideWorldContext() ? undefined : socketGuardOutsideRuns));
  guardChildProcesses();
}

// A session has no run to install the interceptors, and an app may have loaded its client at any time.
appConversationObserver.beforeAppCode = () =>
  runOutsideWorld(() => {
    installNetworkInterceptors();
    interceptAllDispatchers();
  });

/** The network of one run and its checks. */
export function createNetwork(
  allowHosts: readonly string[],
  scope: Scope,
  onSideEffect?: SideEffectListener,
): WorldNetwork {
  installNetworkInterceptors();
  interceptGlobalDispatcher();
  const network = new RunNetwork(allowHosts, scope, onSideEffect);
  return Object.assign(network, { fetch: fetchThroughRunNetwork.bind(null, network) });
}

/** From now on `guard` judges the code in this process that is neither a run's nor the bench's own. */
export function guardSocketsOutsideRuns(guard: SocketGuard): void {
  installNetworkInterceptors();
  socketGuardOutsideRuns = guard;
}
