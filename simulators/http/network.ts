/** What one run's HTTP requests meet: its handlers first, then the hosts that it allows, and otherwise a refusal. */
import type { RequestHandler } from "msw";
import type { Scope } from "../../engine/host/scope.ts";
import { messageOf } from "../../engine/input/errors.ts";
import type { Scenario } from "../../engine/scenario/scenario.ts";
import { outside, owningWorld } from "../../engine/world/async-context.ts";
import type { WorldNetwork } from "../../engine/world/world.ts";
import { fetchThrough } from "./fetch.ts";
import { isAllowed } from "./hosts.ts";

type Setup = Pick<Scenario, "http" | "allowHosts">;

/** What msw's `bypass()` adds to a request's Accept header. */
const BYPASS = /(, )?msw\/passthrough/;

export class Network implements WorldNetwork {
  readonly #setup: Setup;
  readonly #scope: Scope;
  #handlers: RequestHandler[] | undefined;
  #requests = 0;

  constructor(setup: Setup, scope: Scope) {
    this.#setup = setup;
    this.#scope = scope;
  }

  fetch(realFetch: typeof fetch, ...request: Parameters<typeof fetch>): Promise<Response> {
    return fetchThrough(this, realFetch, ...request);
  }

  allows(url: URL): boolean {
    return isAllowed(url, this.#setup.allowHosts ?? []);
  }

  /** The response of the first handler that has one. */
  async answer(request: Request): Promise<Response | undefined> {
    const accept = request.headers.get("accept") ?? "";
    if (BYPASS.test(accept)) {
      request.headers.set("accept", accept.replace(BYPASS, "") || "*/*");
      return undefined;
    }
    // A handler notes on itself that it was used, and how far its generator has got, so each run has its own layer.
    this.#handlers ??= (this.#setup.http ?? []).map((handler) =>
      Object.assign(Object.create(handler), {
        isUsed: false,
        resolverIterator: undefined,
        scheduledCleanups: new Map(),
      }),
    );
    const requestId = String(++this.#requests);
    try {
      for (const handler of this.#handlers) {
        const response = (await handler.run({ request: request.clone(), requestId }))?.response;
        if (response) return response.headers.get("x-msw-intention") === "passthrough" ? undefined : response;
      }
      return undefined;
    } catch (error) {
      // As a 500, a failed assertion in a handler would be lost in the tool's error handling.
      const asked = describe(request.method, new URL(request.url));
      return this.#end("script", `The handler of ${asked} threw: ${messageOf(error)}`);
    }
  }

  /** Has `send` make the real request while time stands still, if every host on its way is allowed. */
  pass<T>(method: string, way: readonly URL[], send: () => Promise<T>): Promise<T> {
    const barred = way.find((url) => !this.allows(url));
    if (barred) return this.refuse(method, barred, "No handler serves it. Add one to the scenario's http");
    return this.#scope.clock.io(() => outside(send));
  }

  refuse(method: string, url: URL, advice: string): Promise<never> {
    const message = `${describe(method, url)} was not sent. ${advice}, or add "${url.host}" to its allowHosts.`;
    return this.#end("bench", message);
  }

  #end(kind: "script" | "bench", message: string): Promise<never> {
    const again = owningWorld()?.halt !== undefined;
    this.#scope.abort(kind, message);
    // The first rejection lets the tool clean up. If they all rejected, a loop of retries would never yield.
    return again ? new Promise(() => {}) : Promise.reject(new Error(message));
  }
}

/** A query or a password may be a secret, and this goes into reports. */
const describe = (method: string, url: URL): string => `${method} ${url.origin}${url.pathname}`;

export function currentNetwork(): Network | undefined {
  return owningWorld()?.network as Network | undefined;
}
