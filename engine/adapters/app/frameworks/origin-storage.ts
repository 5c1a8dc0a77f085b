/** The agent and the tool call that the running code is in. All hooks share it, so that frameworks can nest. */
import { AsyncLocalStorage } from "node:async_hooks";
import type { RequestOrigin } from "./origin.ts";

export interface StoredOrigin {
  /** A function, since in a graph it depends on the node that is running. */
  readonly describe?: () => RequestOrigin;
  readonly within?: RequestOrigin["within"];
}

export const originStorage = new AsyncLocalStorage<StoredOrigin>();

/** The origin of an agent that starts here. */
export const agentOrigin = (describe: () => RequestOrigin): StoredOrigin => ({
  describe,
  within: originStorage.getStore()?.within,
});

export function readStoredOrigin(): RequestOrigin | undefined {
  const stored = originStorage.getStore();
  return stored && { within: stored.within, ...stored.describe?.() };
}
