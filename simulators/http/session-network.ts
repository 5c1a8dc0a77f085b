/** The requests of a session on the wall clock. An app's to a model are answered, and others go out as they are. */
import { AsyncLocalStorage } from "node:async_hooks";
import { providerApiAt } from "../../engine/formats/apis.ts";
import type { Host } from "../../engine/host/host.ts";
import { type Middleware, runMiddlewareChain } from "../../engine/host/middleware.ts";
import { hasPlaceholderKey } from "../../engine/input/placeholder-keys.ts";
import { isTraceExport, PROVIDER_HOST_PATTERN } from "./provider-routes.ts";

/** The handlers of the scenario in `offbook chat`, whose session is the only one in its process. */
export const processHandlers: { middleware?: Middleware } = {};
const interceptionOffStorage = new AsyncLocalStorage<true>();

/** Runs Offbook's own requests in a session, which nothing intercepts. */
export const withoutSessionNetwork = <T>(work: () => T): T => interceptionOffStorage.run(true, work);

/** `host` is set if the running code is an app's. */
export const sessionNetworkFor = (host: Host | undefined): SessionNetwork | undefined =>
  (host || processHandlers.middleware) && !interceptionOffStorage.getStore() ? new SessionNetwork(host) : undefined;

class SessionNetwork {
  readonly #host: Host | undefined;

  constructor(host: Host | undefined) {
    this.#host = host;
  }

  intercepts(method: string, url: URL): boolean {
    if (processHandlers.middleware || isTraceExport(url)) return true;
    return PROVIDER_HOST_PATTERN.test(url.hostname) || (method === "POST" && providerApiAt(url) !== undefined);
  }

  async answer(request: Request): Promise<Response | undefined> {
    if (this.#host && isTraceExport(new URL(request.url))) return new Response(null, { status: 204 });
    const steps = (this.#host?.scope.middleware ?? [processHandlers.middleware]).map((each) => each?.http);
    return runMiddlewareChain(steps, request, async () => this.#refusal(request));
  }

  pass<T>(_method: string, _urls: unknown, send: () => Promise<T>): Promise<T> {
    return withoutSessionNetwork(send);
  }

  /** For a request to a provider that asks no model, such as for an embedding. */
  #refusal({ method, url, headers }: Request): Response | undefined {
    const { origin, hostname, pathname } = new URL(url);
    const hasNoKey = hasPlaceholderKey(url, headers);
    if (!hasNoKey && !(this.#host?.hasFixedModel && PROVIDER_HOST_PATTERN.test(hostname))) return undefined;
    const reason = hasNoKey ? "no API key is set" : "the session has a scripted model";
    const message = `Offbook did not send ${method} ${origin}${pathname}, because ${reason}.`;
    return Response.json({ error: { message } }, { status: hasNoKey ? 401 : 403 });
  }
}
