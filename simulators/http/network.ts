import { currentAppHost } from "../../engine/adapters/app/interception.ts";
import type { HttpRequest } from "../../engine/host/middleware.ts";
import { runMiddlewareChain } from "../../engine/host/middleware.ts";
import type { Scope } from "../../engine/host/scope.ts";
import { virtualisedGlobalUseObserver } from "../../engine/world/replace.ts";
import { owningWorld, runOutsideWorld, World } from "../../engine/world/world.ts";
import {
  type Address,
  addressFromUrl,
  allowHostsConfigLine,
  allowHostsEntryFor,
  isAddressAllowed,
  REPEAT_SIDE_EFFECTS_FLAG,
} from "./allow-hosts.ts";
import { sessionNetworkFor } from "./session-network.ts";
import { hasRunEnded, type SocketGuard } from "./sockets.ts";

/** Told before each side effect of a run, with its target: a host, a child process or a file. If it gives false, the run ends there. */
export type SideEffectListener = (target: string) => boolean;

/** Where an intercepted request goes first. */
export interface RequestRouter {
  /** If this is false, the request is left untouched. */
  intercepts(method: string, url: URL): boolean;
  /** The middleware's response, if it has one. */
  answer(request: HttpRequest): Promise<Response | undefined>;
  /** Has `send` make the real request, if it may be made. */
  pass<T>(method: string, urls: readonly [URL, ...URL[]], send: () => Promise<T>, socketPath?: string): Promise<T>;
}

/** The network of one run. */
export class RunNetwork implements SocketGuard, RequestRouter {
  readonly allowHosts: readonly string[];
  readonly #scope: Scope;
  readonly #onSideEffect: SideEffectListener | undefined;

  constructor(allowHosts: readonly string[], scope: Scope, onSideEffect?: SideEffectListener) {
    this.allowHosts = allowHosts;
    this.#scope = scope;
    this.#onSideEffect = onSideEffect;
  }

  allows(url: URL): boolean {
    return isAddressAllowed(this.allowHosts, addressFromUrl(url), url.protocol);
  }

  refusal(address: Address): Error | undefined {
    const entry = allowHostsEntryFor(address);
    if (isAddressAllowed(this.allowHosts, address)) return this.beforeSideEffect(entry);
    const note = "Handlers in http serve only fetch, undici, node:http and node:https.";
    return this.#abort("bench.host-refused", `A connection to ${entry} was refused. ${allowHostsHint(entry)} ${note}`);
  }

  /** Gives an error, and ends the run, if the side effect may not happen. */
  beforeSideEffect(target: string): Error | undefined {
    virtualisedGlobalUseObserver.listener?.();
    return this.#onSideEffect?.(target) === false
      ? this.#abort("bench.side-effect", sideEffectStoppedMessage(target))
      : undefined;
  }

  intercepts(): boolean {
    return true;
  }

  answer(request: HttpRequest): Promise<Response | undefined> {
    virtualisedGlobalUseObserver.listener?.();
    const steps = this.#scope.middleware.map((each) => each.http);
    return runMiddlewareChain(steps, request, async () => undefined);
  }

  /** Has `send` make the real request while time stands still, if every host on its way, or its Unix socket, is allowed. */
  pass<T>(method: string, urls: readonly [URL, ...URL[]], send: () => Promise<T>, socketPath?: string): Promise<T> {
    const barred = !socketPath && urls.find((url) => !this.allows(url));
    if (barred) return this.refuse(method, barred, "No handler serves it. Add one to the scenario's http.");
    const hadEnded = hasRunEnded();
    const error = socketPath
      ? this.refusal({ path: socketPath })
      : this.beforeSideEffect(allowHostsEntryFor(addressFromUrl(urls[0])));
    if (error) return hadEnded ? new Promise(() => {}) : Promise.reject(error);
    return this.#scope.clock.io(() => runOutsideWorld(send));
  }

  refuse(method: string, url: URL, advice: string): Promise<never> {
    const message = `${describeRequest(method, url)} was not sent. ${advice} ${allowHostsHint(url.host)}`;
    return abortRunAndRejectRequest(this.#scope, "bench.host-refused", message);
  }

  #abort(...why: Parameters<Scope["abort"]>): Error {
    void this.#scope.abort(...why);
    return new Error(why[1]);
  }
}

const allowHostsHint = (entry: string): string =>
  `To let it through, add allowHosts: [${JSON.stringify(entry)}] to the scenario, or ${allowHostsConfigLine([entry])} to offbook.config.json.`;

const sideEffectStoppedMessage = (target: string): string =>
  `The run was stopped before it reached ${target}, so as not to repeat a real side effect. ${REPEAT_SIDE_EFFECTS_FLAG} lets it go on.`;

/** Ends the run. The first rejection lets the tool clean up. If they all rejected, a retry loop would never yield. */
export function abortRunAndRejectRequest(scope: Scope, ...why: Parameters<Scope["abort"]>): Promise<never> {
  const again = hasRunEnded();
  const aborted = scope.abort(...why);
  return again ? aborted : Promise.reject(new Error(why[1]));
}

/** A query or a password may be a secret, and this goes into reports. */
export const describeRequest = (method: string, url: URL): string => `${method} ${url.origin}${url.pathname}`;

export const currentNetwork = (): RunNetwork | undefined => owningWorld()?.network as RunNetwork | undefined;

/** The network of the run, or of the session, that the running code belongs to. */
export function currentRequestRouter(): RequestRouter | undefined {
  const network = currentNetwork();
  if (network) return network;
  const host = currentAppHost();
  return host?.clock instanceof World ? undefined : sessionNetworkFor(host);
}
