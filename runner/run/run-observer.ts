/** What the loader of users' modules, which is in a higher layer, needs to know of every run. */
import type { World, WorldOptions } from "../../engine/world/world.ts";

/** The runs that others go on beside. The worlds of a run have the same options. */
export const overlappingRuns = new WeakSet<WorldOptions>();

/** An adapter may load modules in a run whose scenario came from no file, as under `run()`. */
export const runEndObserver: { listener?(world: World): void } = {};
