import { AsyncLocalStorage } from "node:async_hooks";
import type { World } from "./world.ts";

/** Where code is running: in a world, or in real work that a world is waiting for. */
export interface AsyncContext {
  readonly world: World;
  readonly virtual: boolean;
}

export const asyncContexts = new AsyncLocalStorage<AsyncContext | undefined>();

/** The world whose clock and randomness the running code sees. */
export function currentWorld(): World | undefined {
  const context = asyncContexts.getStore();
  return context?.virtual ? context.world : undefined;
}

/** The world that the running code belongs to, even while it does real work. */
export function owningWorld(): World | undefined {
  return asyncContexts.getStore()?.world;
}

/** Runs the bench's own work with the real clock, randomness and network. */
export function outside<T>(work: () => T): T {
  return asyncContexts.run(undefined, work);
}
