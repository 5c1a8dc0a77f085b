/** The pieces of real I/O that worlds are waiting for. */
import { real } from "./real.ts";
import type { World } from "./world.ts";

interface Wait {
  world: World;
  what: string;
  sinceMs: number;
  pending(): boolean;
}

/** Keyed by async id, socket or child process. */
export const waits = new Map<unknown, Wait>();

export function waitFor(key: unknown, world: World, what: string, pending: () => boolean): void {
  if (!world.halt) waits.set(key, { world, what, sinceMs: real.nowMs(), pending });
}
