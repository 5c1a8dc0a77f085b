import { APP_PROVIDER_MODEL, passThroughResponder } from "../../engine/adapters/app/provider-model.ts";
import type { ModelMetadata } from "../../engine/host/model.ts";
import type { Model } from "../../engine/host/scope.ts";
import { parseInput } from "../../engine/input/parse-input.ts";
import { askAppProvider } from "./app-provider.ts";
import { processCoordinator } from "./coordinator.ts";
import { type AppModelOptions, type AppModelSettings, appModelOptionsSchema } from "./options.ts";

export interface AppModel extends Model {
  readonly appModelSettings: AppModelSettings;
}

export const DEFAULT_APP_MODEL_SETTINGS: AppModelSettings = appModelOptionsSchema.parse({});

/** The model that an app's own request asks for, at the app's own provider. In a run it answers through the run's tape. */
export function appModel(given: AppModelOptions = {}): AppModel {
  const options = parseInput(appModelOptionsSchema, given, "The options of appModel()");
  const access = { options, coordinator: processCoordinator, limits: {} };
  return {
    appModelSettings: options,
    open: (scope) =>
      passThroughResponder(scope, (request, wire) => askAppProvider(request, wire, access, request.cancellation)),
  };
}

/** Gives nothing for any other kind of model. */
export const appModelSettingsOf = (model: ModelMetadata): AppModelSettings | undefined =>
  model === APP_PROVIDER_MODEL ? DEFAULT_APP_MODEL_SETTINGS : (model as Partial<AppModel>).appModelSettings;
