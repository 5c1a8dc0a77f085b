import type { Scope } from "../../engine/host/scope.ts";
import type { Scenario } from "../../engine/scenario/scenario.ts";
import type { World } from "../../engine/world/world.ts";
import { Network } from "./network.ts";
import { interceptNodeHttp } from "./node-http.ts";
import { guardUndici } from "./undici.ts";

let installed = false;

/** Gives all the worlds of one run, its checks' too, the same network. */
export function networkFor(scenario: Scenario): (world: World, scope: Scope) => void {
  if (!installed) {
    installed = true;
    interceptNodeHttp();
    guardUndici();
  }
  let network: Network | undefined;
  return (world, scope) => {
    network ??= new Network(scenario, scope);
    world.network = network;
  };
}
