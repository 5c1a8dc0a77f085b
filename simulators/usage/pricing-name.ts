import { createMemo } from "./memo.ts";
import { loadPriceList } from "./prices.ts";

/** The price list knows these by name, at their maker's price, but anyone can serve them. */
const OPEN_WEIGHT_MODEL_PATTERN =
  /^((openai\/)?gpt-oss|google\/gemma|deepseek|[a-z]+stral|mixtral|kimi|moonshot|glm-|minimax|command-)/i;
const LOCAL_HOST_PATTERN = /^(localhost|[\d.]+|\[.*\])(:\d+)?$/;

const memoizedProviderId = createMemo<string | undefined>();

function listedProviderAt(host: string): string | undefined {
  if (LOCAL_HOST_PATTERN.test(host)) return undefined;
  return memoizedProviderId(host, () => loadPriceList().findProvider({ providerApiUrl: `https://${host}/` })?.id);
}

/** The name in the price list of the model that `host` calls `model`. It holds no address, since it is taped. */
export function pricingNameAt(host: string, model: string): string {
  const provider = listedProviderAt(host);
  if (provider !== undefined) return `${provider}/${model}`;
  if (OPEN_WEIGHT_MODEL_PATTERN.test(model)) return `unlisted/${model}`;
  // The list cannot tell the maker of these from their names.
  return /^text-embedding-(3|ada)/.test(model) ? `openai/${model}` : model;
}
