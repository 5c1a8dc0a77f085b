import type { ModelRequest, Responder } from "../../host/model.ts";
import type { Model, Scope } from "../../host/scope.ts";
import type { WireRequest } from "../../host/wire.ts";
import { errorMessageOf } from "../../input/errors.ts";
import { runOutsideWorld, World } from "../../world/world.ts";
import { fetchProviderAnswer, type TimedProviderResponse, toModelResponse } from "./provider-answer.ts";

/** On the wall clock it passes an app's request on with `send`. In a run, the tape answers before it is asked. */
export function passThroughResponder(
  scope: Scope,
  send: (request: ModelRequest, wire: WireRequest) => Promise<TimedProviderResponse>,
): Responder {
  return {
    async respond(request) {
      const { wire, agent, cancellation } = request;
      if (!wire) {
        const problem = `appModel() passes on an app's own HTTP request, and ${agent} makes none. Use liveModel().`;
        return scope.abort("bench.live-model", problem);
      }
      if (scope.clock instanceof World) {
        const problem = "In a run, appModel() must be opened with scope.responder(model), which gives it its tape.";
        return scope.abort("bench.live-model", problem);
      }
      const response = await runOutsideWorld(() => send(request, wire)).catch((error: unknown) =>
        cancellation.reason === undefined
          ? scope.abort("bench.live-model", errorMessageOf(error))
          : Promise.reject(error),
      );
      return toModelResponse(response);
    },
  };
}

/** Stands for the provider that the app's own request is addressed to. */
export const APP_PROVIDER_MODEL: Model = {
  open: (scope) =>
    passThroughResponder(scope, async ({ cancellation }, wire) => {
      const { response, tokens } = await fetchProviderAnswer(wire, cancellation.signal, wire.onChunk);
      if (!tokens) return response;
      const { inputTokens, cachedTokens = 0, outputTokens } = tokens;
      const { model } = wire.request;
      return { ...response, usage: { model, inputTokens, cachedTokens, outputTokens, source: "reported" } };
    }),
};
