import { chain } from "../../engine/host/middleware.ts";
import type { Scope } from "../../engine/host/scope.ts";
import { outside, owningWorld } from "../../engine/world/world.ts";

const DEFAULT_PORTS: Readonly<Record<string, string>> = { "http:": "80", "https:": "443" };

export class Network {
  readonly #allowHosts: readonly string[];
  readonly #scope: Scope;

  constructor(allowHosts: readonly string[], scope: Scope) {
    this.#allowHosts = allowHosts;
    this.#scope = scope;
  }

  /** An entry of `allowHosts` is a host, which allows any of its ports, a host and a port, or an origin. */
  allows({ hostname, origin, port, protocol }: URL): boolean {
    const names = [
      hostname,
      hostname.replace(/^\[|\]$/g, ""),
      `${hostname}:${port || DEFAULT_PORTS[protocol]}`,
      origin,
    ];
    return this.#allowHosts.some((entry) => names.includes(entry.toLowerCase().replace(/\/$/, "")));
  }

  /** The middleware's response, if it has one. */
  answer(request: Request): Promise<Response | undefined> {
    const steps = this.#scope.middleware.map((each) => each.http);
    return chain(steps, request, async () => undefined);
  }

  /** Has `send` make the real request while time stands still, if every host on its way is allowed. */
  pass<T>(method: string, urls: readonly URL[], send: () => Promise<T>): Promise<T> {
    const barred = urls.find((url) => !this.allows(url));
    if (barred) return this.refuse(method, barred, "No handler serves it. Add one to the scenario's http");
    return this.#scope.clock.io(() => outside(send));
  }

  refuse(method: string, url: URL, advice: string): Promise<never> {
    const message = `${describeRequest(method, url)} was not sent. ${advice}, or add "${url.host}" to its allowHosts.`;
    return abortRequest(this.#scope, "bench.host-refused", message);
  }
}

/** Ends the run. The first rejection lets the tool clean up. If they all rejected, a retry loop would never yield. */
export function abortRequest(scope: Scope, ...why: Parameters<Scope["abort"]>): Promise<never> {
  const again = owningWorld()?.halt !== undefined;
  const aborted = scope.abort(...why);
  return again ? aborted : Promise.reject(new Error(why[1]));
}

/** A query or a password may be a secret, and this goes into reports. */
export const describeRequest = (method: string, url: URL): string => `${method} ${url.origin}${url.pathname}`;

export const currentNetwork = (): Network | undefined => owningWorld()?.network as Network | undefined;
