/** The requests of a session on the wall clock. An app's to a model are answered, and others go out as they are. */

import { AsyncLocalStorage } from "node:async_hooks";
import { missingKeyProblem } from "../../engine/adapters/app/missing-key.ts";
import { credentialsOf } from "../../engine/adapters/app/provider-request.ts";
import { providerApiAt } from "../../engine/formats/apis.ts";
import { livekitServerMethodAt } from "../../engine/formats/vendor-hosts.ts";
import type { Host } from "../../engine/host/host.ts";
import { type HttpRequest, type Middleware, runMiddlewareChain } from "../../engine/host/middleware.ts";
import { ANY_AGENT } from "../../engine/host/model.ts";
import { appModelSettingsOf } from "../live/app-model.ts";
import { isLive } from "../live/live-model.ts";
import { isTraceExport, mayBeProviderUrl, ProviderRoutes } from "./provider-routes.ts";

/** The handlers of the scenario in `offbook chat`, whose session is the only one in its process. */
export const chatSessionHttpHandlers: { middleware?: Middleware } = {};
const interceptionOffStorage = new AsyncLocalStorage<true>();

/** Runs Offbook's own requests in a session, which nothing intercepts. */
export const withoutSessionNetwork = <T>(work: () => T): T => interceptionOffStorage.run(true, work);

/** `host` is set if the running code is an app's. */
export const sessionNetworkFor = (host: Host | undefined): SessionNetwork | undefined =>
  (host || chatSessionHttpHandlers.middleware) && !interceptionOffStorage.getStore()
    ? new SessionNetwork(host)
    : undefined;

class SessionNetwork {
  readonly #host: Host | undefined;

  constructor(host: Host | undefined) {
    this.#host = host;
  }

  intercepts(method: string, url: URL): boolean {
    if (chatSessionHttpHandlers.middleware || isTraceExport(url) || livekitServerMethodAt(url)) return true;
    return mayBeProviderUrl(url) || (method === "POST" && providerApiAt(url) !== undefined);
  }

  async answer(request: HttpRequest): Promise<Response | undefined> {
    if (this.#host && isTraceExport(request.url)) return new Response(null, { status: 204 });
    const steps = (this.#host?.scope.middleware ?? [chatSessionHttpHandlers.middleware]).map((each) => each?.http);
    return runMiddlewareChain(steps, request, async () => this.#refusal(request));
  }

  pass<T>(_method: string, _urls: unknown, send: () => Promise<T>): Promise<T> {
    return withoutSessionNetwork(send);
  }

  /** For a request to a provider that asks no model, such as for an embedding. */
  #refusal(request: HttpRequest): Response | undefined {
    const { method, url } = request;
    const model = this.#host?.scenarioModelFor(ANY_AGENT);
    const isScripted = model !== undefined && !isLive(model) && !appModelSettingsOf(model);
    if (isScripted && new ProviderRoutes().providerPathOf(request)) {
      const message = `Offbook did not send ${method} ${url.origin}${url.pathname}, because the session has a scripted model.`;
      return Response.json({ error: { message } }, { status: 403 });
    }
    const message = missingKeyProblem(url, credentialsOf(request));
    return message === undefined ? undefined : Response.json({ error: { message } }, { status: 401 });
  }
}
