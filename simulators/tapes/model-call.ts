/** A request for a model's answer, as a call that a tape serves. */
import { type TimedProviderResponse, toModelResponse } from "../../engine/adapters/app/provider-answer.ts";
import { credentialsOf, credentialValuesOf } from "../../engine/adapters/app/provider-request.ts";
import type { ModelInvocation } from "../../engine/host/middleware.ts";
import type { ModelRequest, ModelResponse } from "../../engine/host/model.ts";
import type { Scope } from "../../engine/host/scope.ts";
import type { WireRequest } from "../../engine/host/wire.ts";
import { secretsInVariable } from "../../engine/input/secret-variables.ts";
import { appModelSettingsOf } from "../live/app-model.ts";
import { askAppProvider, isTransientFailure } from "../live/app-provider.ts";
import { callProvider } from "../live/call.ts";
import type { LiveCallCoordinator } from "../live/coordinator.ts";
import { isLive } from "../live/live-model.ts";
import type { LiveCallLimits } from "../live/permit.ts";
import { deliverAfterLatency } from "../models/playback.ts";
import type { TapedRequest, TapedResponse } from "./format.ts";
import type { RequestHasher } from "./request-hasher.ts";
import type { RequestDestination } from "./sharing.ts";

export interface TapeableCall<Result> {
  /** The request as it is recorded, and then any other form that a tape may have it in. */
  keys(hasher: RequestHasher): [TapedRequest, ...TapedRequest[]];
  send(coordinator: LiveCallCoordinator, limits: LiveCallLimits): Promise<TapedResponse>;
  /** Nothing for a request whose answer variants may not share. */
  destination(): RequestDestination | undefined;
  /** What the request carries, and a response may echo. */
  credentials?(): string[];
  /** Whether an app sent it over HTTP, and so may time out and retry. */
  isFromApp: boolean;
  isWanted(): boolean;
  onMiss?(): Promise<Result>;
  /** Takes the response's time. It calls `unused` if the request is withdrawn before then. */
  deliver(response: TapedResponse, unused: () => void): Promise<Result>;
}

export const isTapedModelCall = ({ model, request }: ModelInvocation): boolean =>
  isLive(model) || (request.wire !== undefined && appModelSettingsOf(model) !== undefined);

/** Gives nothing for a model that calls no provider. */
export function tapeableModelCall(invocation: ModelInvocation, scope: Scope): TapeableCall<ModelResponse> | undefined {
  const { model, request } = invocation;
  if (isLive(model)) {
    return {
      keys: (hasher) => hasher.liveModelKeys(model.liveSource, request),
      send: (coordinator, limits) => callProvider(model.liveSource, request, coordinator, limits),
      destination: () => ({ ...model.liveSource.options, address: model.liveSource.address, invocation }),
      isFromApp: request.wire !== undefined,
      isWanted: () => request.cancellation.reason === undefined,
      deliver: ({ latencyMs, ...response }, unused) =>
        deliverAfterLatency({ response: { ...response, measured: true }, latencyMs }, request, scope, unused),
    };
  }
  const { wire } = request;
  const options = wire && appModelSettingsOf(model);
  if (!wire || !options) return undefined;
  return {
    keys: (hasher) => hasher.appModelKeys(request, wire),
    send: (coordinator, limits) => askAppProvider(request, wire, { options, coordinator, limits }),
    destination: () => ({ ...options, address: { url: wire.call.url, headers: wire.headers } }),
    credentials: () => [
      ...credentialsOf({ url: wire.call.url, headers: wire.headers }),
      ...hostedToolCredentialsOf(wire),
    ],
    isFromApp: true,
    isWanted: () => request.cancellation.reason === undefined,
    deliver: (response, unused) => deliverBody(response as TimedProviderResponse, request, wire, scope, unused),
  };
}

/** A response may repeat the request's tools, and with them the credentials of a remote MCP server. */
function hostedToolCredentialsOf({ call }: WireRequest): string[] {
  const { tools, mcp_servers } = Object(call.body);
  return [tools, mcp_servers].flat().flatMap((tool) => {
    const { headers, authorization, authorization_token, server_url, url } = Object(tool);
    const fields = Object.entries({ ...headers, authorization, authorization_token, server_url, url });
    // A key in the URL, or in a header of any name, is known by its looks, as in a variable of .env.
    const generated = fields.flatMap(([name, value]) => secretsInVariable(name, `${value}`, true));
    return [...credentialValuesOf(fields), ...generated.map(({ value }) => value)];
  });
}

async function deliverBody(
  response: TimedProviderResponse,
  request: ModelRequest,
  wire: WireRequest,
  scope: Scope,
  unused: () => void,
): Promise<ModelResponse> {
  const { http, latencyMs, error } = response;
  // The last chunk of a cut body has its own timer too, since a stream that fails drops what has not been read.
  const early = http.isCut && http.status !== 0 ? http.chunks : http.chunks.slice(0, -1);
  const timers = early.map(([afterMs, text]) => scope.clock.after(afterMs, () => wire.onChunk(text, http)));
  request.cancellation.onCancel(() => {
    for (const timer of timers) timer.cancel();
  });
  await deliverAfterLatency({ response: { usage: response.usage }, latencyMs }, request, scope, unused);
  if (error !== undefined && !isTransientFailure(response)) {
    const message = `The provider of ${wire.request.model} refused the request with ${error}`;
    scope.trace.record({ type: "error", agent: request.agent, message });
  }
  return toModelResponse(response);
}
