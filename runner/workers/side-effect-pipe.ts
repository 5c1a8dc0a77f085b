/**
 * A worker's notice that a run is about to have a side effect. A message on the IPC channel can be lost in a crash, so
 * this goes over a pipe of its own, and the worker blocks until the supervisor has taken note.
 */
import type { ChildProcess } from "node:child_process";
import { readSync, writeSync } from "node:fs";
import { createInterface } from "node:readline";
import type { Duplex } from "node:stream";
import type { RunSlot } from "./schedule.ts";

/** The last of a worker's `stdio`. */
const PIPE_FD = 5;

export function sendSideEffectNotice(slot: RunSlot, target: string): void {
  writeSync(PIPE_FD, `${JSON.stringify([slot, target])}\n`);
  // The pipe ends only when the supervisor has gone.
  if (readSync(PIPE_FD, Buffer.alloc(1)) === 0) process.exit();
}

/** The worker goes on when `listener` resolves to true. */
export function receiveSideEffectNotices(
  child: ChildProcess,
  listener: (slot: RunSlot, target: string) => Promise<boolean>,
): void {
  const pipe = child.stdio.at(PIPE_FD) as Duplex | undefined;
  if (!pipe) return;
  // The pipe breaks only when the process has gone, and its exit says why.
  createInterface(pipe)
    .on("error", () => {})
    .on("line", async (line) => {
      if (await listener(...(JSON.parse(line) as [RunSlot, string]))) pipe.write("\n");
    });
  pipe.on("error", () => {});
}
