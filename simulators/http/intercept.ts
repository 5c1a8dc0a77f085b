import { syncBuiltinESMExports } from "node:module";
import { appCodeHooks } from "../../engine/adapters/app/interception.ts";
import type { Middleware } from "../../engine/host/middleware.ts";
import type { Scope } from "../../engine/host/scope.ts";
import { fetchOutsideRunsHook, installFetchInterceptor } from "../../engine/world/globals.ts";
import { isOutsideWorldContext, runOutsideWorld, type WorldNetwork } from "../../engine/world/world.ts";
import { guardChildProcesses } from "./child-processes.ts";
import { fetchThroughRouter } from "./fetch.ts";
import { guardFileWrites } from "./file-writes.ts";
import { currentNetwork, currentRequestRouter, RunNetwork, type SideEffectListener } from "./network.ts";
import { interceptNodeHttp } from "./node-http.ts";
import { chatSessionHttpHandlers, withoutSessionNetwork } from "./session-network.ts";
import { guardSockets, type SocketGuard } from "./sockets.ts";
import { interceptAllDispatchers, interceptGlobalDispatcher } from "./undici.ts";

let areInterceptorsInstalled = false;
let socketGuardOutsideRuns: SocketGuard | undefined;

function installNetworkInterceptors(): void {
  if (areInterceptorsInstalled) return;
  areInterceptorsInstalled = true;
  installFetchInterceptor();
  fetchOutsideRunsHook.networkFor = sessionNetworkForFetch;
  interceptNodeHttp();
  guardSockets(() => currentNetwork() ?? (isOutsideWorldContext() ? undefined : socketGuardOutsideRuns));
  guardChildProcesses();
  guardFileWrites();
  syncBuiltinESMExports();
}

function sessionNetworkForFetch(...[input, init]: Parameters<typeof fetch>): Pick<WorldNetwork, "fetch"> | undefined {
  const router = currentRequestRouter();
  if (!router) return undefined;
  const { url, method } = input instanceof Request ? input : { url: String(input), method: "GET" };
  const isIntercepted = URL.canParse(url) && router.intercepts((init?.method ?? method).toUpperCase(), new URL(url));
  return isIntercepted ? { fetch: fetchThroughRouter.bind(null, router) } : undefined;
}

// A session has no run to install the interceptors, and an app may have loaded its client at any time.
appCodeHooks.beforeAppCode = () =>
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
  return Object.assign(network, { fetch: fetchThroughRouter.bind(null, network) });
}

/** From now on `handlers` is offered every request in this process, except a live model's. It gives the session's middleware. */
export function serveSessionRequests(handlers: Middleware): Middleware {
  installNetworkInterceptors();
  chatSessionHttpHandlers.middleware = handlers;
  return { ...handlers, model: (call, next) => withoutSessionNetwork(() => next(call)) };
}

/** From now on `guard` judges the code in this process that is neither a run's nor the bench's own. */
export function guardSocketsOutsideRuns(guard: SocketGuard): void {
  installNetworkInterceptors();
  socketGuardOutsideRuns = guard;
}
