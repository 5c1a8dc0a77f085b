import type { ModelMetadata, Responder } from "../../engine/host/model.ts";
import type { Model, Scope } from "../../engine/host/scope.ts";
import { errorMessageOf } from "../../engine/input/errors.ts";
import { runOutsideWorld, World } from "../../engine/world/world.ts";
import { tapedSamplingSettings } from "../tapes/request-hasher.ts";
import { callProvider } from "./call.ts";
import { processCoordinator } from "./coordinator.ts";
import type { Endpoint, LiveOptions } from "./options.ts";
import { createLiveModelSource, type LanguageModel, type LiveModelSource } from "./source.ts";

export interface LiveModel extends Model {
  readonly liveSource: LiveModelSource;
}

/** A real model. In a run it answers through the run's tape; in a `session` it is called directly. */
export function liveModel(model: LanguageModel | Endpoint, options: LiveOptions = {}): LiveModel {
  const source = createLiveModelSource(model, options);
  return {
    liveSource: source,
    settings: { model: source.name, ...tapedSamplingSettings(source) },
    open: (scope) => untapedProviderResponder(source, scope),
  };
}

export function isLive(model: ModelMetadata): model is LiveModel {
  return "liveSource" in model;
}

function untapedProviderResponder(source: LiveModelSource, scope: Scope): Responder {
  return {
    async respond(request) {
      if (scope.clock instanceof World) {
        return scope.abort(
          "bench.live-model",
          `In a run, ${source.name} must be opened with scope.responder(model), which gives it its tape.`,
        );
      }
      const { signal } = request.cancellation;
      try {
        const { latencyMs: _, ...response } = await runOutsideWorld(() =>
          callProvider(source, request, processCoordinator, {}, signal),
        );
        return { ...response, measured: true };
      } catch (error) {
        // `callProvider` has already retried, so the agents must not.
        if (!signal.aborted) scope.abort("bench.live-model", errorMessageOf(error));
        throw error;
      }
    },
  };
}
