import type { Scope } from "../../engine/host/scope.ts";
import type { WorldNetwork } from "../../engine/world/world.ts";
import { fetchThrough } from "./fetch.ts";
import { Network } from "./network.ts";
import { interceptNodeHttp } from "./node-http.ts";
import { guardUndici } from "./undici.ts";

let installed = false;

/** The network of one run and its checks. */
export function createNetwork(allowHosts: readonly string[], scope: Scope): WorldNetwork {
  if (!installed) {
    installed = true;
    interceptNodeHttp();
    guardUndici();
  }
  const network = new Network(allowHosts, scope);
  return Object.assign(network, { fetch: fetchThrough.bind(null, network) });
}
