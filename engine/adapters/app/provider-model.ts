import type { Model } from "../../host/scope.ts";

/** Stands for the provider that the app's own request is addressed to. */
export const PROVIDER_MODEL: Model = {
  open: (scope) => ({
    respond: ({ agent }) => scope.abort("bench.live-model", `The scenario has no model for ${agent}.`),
  }),
};
