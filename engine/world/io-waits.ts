/** The pieces of real I/O that worlds are waiting for. */
import { realTimers } from "./real.ts";
import type { World } from "./world.ts";

interface IoWait {
  world: World;
  what: string;
  sinceMs: number;
  pending(): boolean;
}

/** Keyed by async id, socket or child process. */
export const pendingIoWaits = new Map<unknown, IoWait>();

export function registerIoWait(key: unknown, world: World, what: string, pending: () => boolean): void {
  if (!world.halt) pendingIoWaits.set(key, { world, what, sinceMs: realTimers.nowMs(), pending });
}
