/**
 * Steps every world in this thread. Node drains all promises and ticks between two immediates, so at the start of an
 * immediate each world has done all that it can without a timer.
 */

import { installGlobals } from "./globals.ts";
import { real } from "./real.ts";
import { forgetRealIo, isRealIoPending, watchRealIo } from "./real-io.ts";
import { type Halt, outside, World, type WorldOptions } from "./world.ts";

/** Immediates queued together share one turn of the event loop, which costs more than they do. */
const STEPS_PER_LOOP = 24;
const POLL_MS = 5;

interface RunningWorld {
  world: World;
  /** Set while `prepareWorld` runs. It turns true when that work has returned. */
  prepared?: boolean;
  /** Set when the `main` of `runWorld` has returned. */
  returned?: true;
  finish(halt: Halt): void;
}

/** Not a Map: V8 keeps a Map's outgrown tables until a full collection, and with them every finished run. */
const running: RunningWorld[] = [];
let stepsQueued = 0;
let poll: NodeJS.Timeout | undefined;
let hooksInstalled = false;

/** Makes this thread able to hold worlds. Call it before loading code that keeps its own reference to a global. */
export function installWorldHooks(): void {
  if (hooksInstalled) return;
  hooksInstalled = true;
  installGlobals();
  watchRealIo();
}

export function createWorld(options: Omit<WorldOptions, "wake">): World {
  installWorldHooks();
  return new World({ key: options.key, epochMs: options.epochMs, ioLimitMs: options.ioLimitMs, wake });
}

/** A new world of the same run, which begins when `stopped` ended and has none of its timers. */
export const nextWorld = (stopped: World): World =>
  Object.assign(new World(stopped.options), { nowMs: stopped.nowMs, network: stopped.network });

/** Runs `main` in `world` until the world cannot go on, or `main` returns. Then the world rests until `drainWorld`. */
export function runWorld(world: World, main: () => Promise<void>): Promise<Halt> {
  return new Promise((resolve) => {
    const entry: RunningWorld = { world, finish: resolve };
    running.push(entry);
    world.enter(main).then(
      () => {
        entry.returned = true;
        wake();
      },
      (error: unknown) => world.stop({ kind: "crashed", error, rejection: false }),
    );
    wake();
  });
}

/** Runs the work that a world's `main` left running, within the bounds of `World.beginDrain`, and stops the world. */
export function drainWorld(world: World): Promise<Halt> {
  return new Promise((resolve) => {
    world.beginDrain();
    running.push({ world, finish: resolve });
    wake();
  });
}

/**
 * Runs `work` in `world` until it and its real I/O have finished, and leaves the world able to go on. The work is never
 * taken for stuck, since a module that is loading may await I/O that nothing detects.
 */
export function prepareWorld(world: World, work: () => Promise<void>): Promise<Halt> {
  return new Promise((resolve) => {
    const entry: RunningWorld = { world, prepared: false, finish: resolve };
    running.push(entry);
    world.enter(work).then(
      () => {
        entry.prepared = true;
        wake();
      },
      (error: unknown) => world.stop({ kind: "crashed", error, rejection: false }),
    );
    wake();
  });
}

function wake(): void {
  if (stepsQueued > 0 || running.length === 0) return;
  real.clearTimeout(poll);
  poll = undefined;
  stepsQueued = STEPS_PER_LOOP;
  outside(() => {
    for (let count = 0; count < STEPS_PER_LOOP; count++) real.setImmediate(step);
  });
}

function step(): void {
  let moved = false;
  for (let index = 0; index < running.length; index++) {
    const { world, prepared, returned, finish } = running[index] as RunningWorld;
    if (returned && !world.halt) {
      world.hasReturned = true;
      running.splice(index--, 1);
      finish({ kind: "done" });
      moved = true;
      continue;
    }
    const held = !world.halt && isRealIoPending(world);
    if (held || prepared === false) world.pause();
    if (held) continue;
    if (world.halt || prepared) {
      running.splice(index--, 1);
      forgetRealIo(world);
      finish(world.halt ?? { kind: "done" });
      moved = true;
    } else if (world.step()) moved = true;
  }
  if (--stepsQueued > 0 || running.length === 0) return;
  if (moved) wake();
  else poll = real.setTimeout(wake, POLL_MS);
}
