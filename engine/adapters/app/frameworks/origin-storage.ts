/** The agent and the tool call that the running code is in. All hooks share it, so that frameworks can nest. */
import { AsyncLocalStorage } from "node:async_hooks";
import type { EnclosingWork, RequestOrigin } from "./origin.ts";

export type AgentNames = Pick<RequestOrigin, "agent" | "fallbackAgent">;

export interface StoredOrigin {
  /** A function, since a graph's name for its agent depends on the node that is running. */
  readonly names?: () => AgentNames;
  readonly within?: EnclosingWork;
}

export const originStorage = new AsyncLocalStorage<StoredOrigin>();

/** The origin of an agent that starts here. */
export const agentOrigin = (names: () => AgentNames): StoredOrigin => ({
  names,
  within: originStorage.getStore()?.within,
});

export function readStoredOrigin(): RequestOrigin | undefined {
  const stored = originStorage.getStore();
  return stored && { ...stored.names?.(), within: stored.within };
}
