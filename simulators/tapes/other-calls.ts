/** Tapes an app's requests to its provider that ask for no answer: embeddings, moderations, files, speech and the like. */

import type { TimedProviderResponse } from "../../engine/adapters/app/provider-answer.ts";
import { credentialsOf } from "../../engine/adapters/app/provider-request.ts";
import type { HttpRequest, Middleware } from "../../engine/host/middleware.ts";
import type { Model, Scope } from "../../engine/host/scope.ts";
import type { Transition } from "../../engine/trace/events.ts";
import { sleep } from "../../engine/world/clock.ts";
import { currentNetwork } from "../http/network.ts";
import { isStatelessRoute, isTraceExport, ProviderRoutes } from "../http/provider-routes.ts";
import { appModelSettingsOf, DEFAULT_APP_MODEL_SETTINGS } from "../live/app-model.ts";
import { isTransientFailure } from "../live/app-provider.ts";
import { sendNonChatProviderRequest } from "../live/other-call.ts";
import type { TapePlayer } from "./player.ts";
import { describeBody, describeQuery } from "./request-body.ts";

/** `model` is the scenario's. The limits of the `appModel()` that was last asked hold for these calls too. */
export function otherProviderCallMiddleware(player: TapePlayer, scope: Scope, model: Model | undefined): Middleware {
  const { clock, trace } = scope;
  const routes = new ProviderRoutes();
  let options = (model && appModelSettingsOf(model)) ?? DEFAULT_APP_MODEL_SETTINGS;

  const lastTransition = (): Transition | undefined => trace.events.findLast((event) => event.type === "transition");
  const isOver = (): boolean => trace.closed || lastTransition()?.kind === "end";

  async function deliver(api: string, response: TimedProviderResponse): Promise<Response> {
    const { latencyMs, usage, error, http } = response;
    if (!isOver()) {
      trace.record({ type: "provider_call", request: api, status: http.status, latencyMs, usage });
      // To look up or delete what is not there is no fault.
      if (error !== undefined && !isTransientFailure(response) && !/^(GET|HEAD|DELETE) /.test(api))
        trace.record({
          type: "error",
          agent: lastTransition()?.to ?? "",
          message: `The provider refused ${api} with ${error}`,
        });
    }
    await sleep(clock, latencyMs);
    if (http.isCut) return Response.error();
    const body = Buffer.from(http.chunks.map(([, text]) => text).join(""), http.isBase64 ? "base64" : "utf8");
    return new Response(body.length > 0 ? body : null, http);
  }

  async function play(request: HttpRequest, path: string): Promise<Response> {
    const { method, headers, signal } = request;
    const body = describeBody(request.body ?? Buffer.alloc(0), headers.get("content-type") ?? "");
    const api = `${method} ${path}`;
    return player.play({
      keys: (hasher) => [hasher.otherCallKey(api, body.model, [...body.parts, ...describeQuery(request.url)])],
      send: (coordinator, limits) => sendNonChatProviderRequest(request, body.model, { options, coordinator, limits }),
      destination: () => (isStatelessRoute(path) ? { ...options, address: request } : undefined),
      credentials: () => credentialsOf(request),
      isFromApp: true,
      // Work that outlives the conversation must not reach a provider or a tape.
      isWanted: () => !signal?.aborted && !isOver(),
      deliver: (response) => deliver(api, response as TimedProviderResponse),
    });
  }

  return {
    model(call, next) {
      if (call.request.wire) routes.noteModelCall(call.request.wire.call.url);
      options = appModelSettingsOf(call.model) ?? options;
      return next(call);
    },
    async http(request, next) {
      const { url } = request;
      if (isTraceExport(url)) return new Response(null, { status: 204 });
      // The app's endpoint, which answers model calls, is further down the chain.
      const response = await next(request);
      // A check has a clock of its own, and its requests are not the app's.
      if (response || scope.clock !== clock || currentNetwork()?.allows(url)) return response;
      const path = routes.providerPathOf(request);
      return path === undefined ? undefined : play(request, path);
    },
  };
}
