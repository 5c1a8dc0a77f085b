import type { ProviderApi } from "./api.ts";

const PROVIDER_APIS: readonly ProviderApi[] = [];

/** The API whose model a POST to `url` asks, if any. */
export const providerApiAt = (url: URL): ProviderApi | undefined => PROVIDER_APIS.find((api) => api.matches(url));
