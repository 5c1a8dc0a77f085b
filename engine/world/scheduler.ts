/**
 * Steps every world in this thread. Node drains all promises and ticks between two immediates, so at the start of an
 * immediate each world has done all that it can without a timer.
 */

import { unrefChildrenOf } from "./child-processes.ts";
import { installVirtualGlobals } from "./globals.ts";
import { realTimers } from "./real.ts";
import { forgetRealIo, isRealIoPending, watchRealIo } from "./real-io.ts";
import { type HaltReason, runOutsideWorld, World, type WorldOptions } from "./world.ts";

/** Immediates queued together share one turn of the event loop, which costs more than they do. */
const STEPS_PER_EVENT_LOOP_TURN = 24;
const IO_POLL_INTERVAL_MS = 5;

interface RunningWorld {
  world: World;
  /** Set while `runSetupInWorld` runs. It turns true when that work has returned. */
  prepared?: boolean;
  /** Set when the `main` of `runWorld` has returned. */
  returned?: true;
  /** Set by `requestWorldSuspension`. */
  onSuspended?(resume: () => void): void;
  finish(halt: HaltReason): void;
}

/** Not a Map: V8 keeps a Map's outgrown tables until a full collection, and with them every finished run. */
const runningWorlds: RunningWorld[] = [];
let queuedStepCount = 0;
let ioPollTimer: NodeJS.Timeout | undefined;
let hooksInstalled = false;

/** Makes this thread able to hold worlds. Call it before loading code that keeps its own reference to a global. */
export function installWorldHooks(): void {
  if (hooksInstalled) return;
  hooksInstalled = true;
  installVirtualGlobals();
  watchRealIo();
}

export function createWorld(options: Omit<WorldOptions, "wake">): World {
  installWorldHooks();
  return new World({ key: options.key, epochMs: options.epochMs, ioLimitMs: options.ioLimitMs, wake: wakeScheduler });
}

/** A new world of the same run, which begins when `stopped` ended and has none of its timers. */
export const createSuccessorWorld = (stopped: World): World =>
  Object.assign(new World(stopped.options), { nowMs: stopped.nowMs, network: stopped.network });

/** Runs `main` in `world` until the world cannot go on, or `main` returns. Then the world rests until `drainWorld`. */
export function runWorld(world: World, main: () => Promise<void>): Promise<HaltReason> {
  return new Promise((resolve) => {
    const entry: RunningWorld = { world, finish: resolve };
    runningWorlds.push(entry);
    world.enter(main).then(
      () => {
        entry.returned = true;
        wakeScheduler();
      },
      (error: unknown) => world.stop({ kind: "crashed", error, rejection: false }),
    );
    wakeScheduler();
  });
}

/** Runs the work that a world's `main` left running, within the bounds of `World.beginDrain`, and stops the world. */
export function drainWorld(world: World): Promise<HaltReason> {
  return new Promise((resolve) => {
    world.beginDrain();
    runningWorlds.push({ world, finish: resolve });
    wakeScheduler();
  });
}

/**
 * Runs `work` in `world` until it and its real I/O have finished, and leaves the world able to go on. The work is never
 * taken for stuck, since a module that is loading may await I/O that nothing detects.
 */
export function runSetupInWorld(world: World, work: () => Promise<void>): Promise<HaltReason> {
  return new Promise((resolve) => {
    const entry: RunningWorld = { world, prepared: false, finish: resolve };
    runningWorlds.push(entry);
    world.enter(work).then(
      () => {
        entry.prepared = true;
        wakeScheduler();
      },
      (error: unknown) => world.stop({ kind: "crashed", error, rejection: false }),
    );
    wakeScheduler();
  });
}

/**
 * Fires no more of a running world's timers until `resume` is called. That is given to `onSuspended` once the world's
 * code and its real I/O have done all that they can. A suspended world does not keep the process alive.
 */
export function requestWorldSuspension(world: World, onSuspended: (resume: () => void) => void): void {
  const entry = runningWorlds.find((each) => each.world === world);
  if (entry) entry.onSuspended = onSuspended;
}

function suspendRunningWorld(entry: RunningWorld): void {
  const { world, onSuspended } = entry;
  entry.onSuspended = undefined;
  const refChildren = unrefChildrenOf(world);
  onSuspended?.(() => {
    refChildren();
    world.pause();
    runningWorlds.push(entry);
    wakeScheduler();
  });
}

function wakeScheduler(): void {
  if (queuedStepCount > 0 || runningWorlds.length === 0) return;
  realTimers.clearTimeout(ioPollTimer);
  ioPollTimer = undefined;
  queuedStepCount = STEPS_PER_EVENT_LOOP_TURN;
  runOutsideWorld(() => {
    for (let count = 0; count < STEPS_PER_EVENT_LOOP_TURN; count++) realTimers.setImmediate(stepRunningWorlds);
  });
}

function stepRunningWorlds(): void {
  let moved = false;
  for (let index = 0; index < runningWorlds.length; index++) {
    const { world, prepared, returned, onSuspended, finish } = runningWorlds[index] as RunningWorld;
    if (returned && !world.halt) {
      world.hasReturned = true;
      runningWorlds.splice(index--, 1);
      finish({ kind: "done" });
      moved = true;
      continue;
    }
    const held = !world.halt && isRealIoPending(world);
    if (held || prepared === false) world.pause();
    if (held) continue;
    if (runningWorlds.length > 1) world.restartCpuCount();
    if (world.halt || prepared) {
      runningWorlds.splice(index--, 1);
      forgetRealIo(world);
      finish(world.halt ?? { kind: "done" });
      moved = true;
    } else if (onSuspended && !world.isHeld) {
      suspendRunningWorld(runningWorlds.splice(index--, 1)[0] as RunningWorld);
      moved = true;
    } else if (world.step()) moved = true;
  }
  if (--queuedStepCount > 0 || runningWorlds.length === 0) return;
  if (moved) wakeScheduler();
  else ioPollTimer = realTimers.setTimeout(wakeScheduler, IO_POLL_INTERVAL_MS);
}
