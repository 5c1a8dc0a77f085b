import { type ChildProcess, fork } from "node:child_process";
import { constants } from "node:os";
import { createInterface } from "node:readline";
import type { Readable } from "node:stream";
import { packageFilePath } from "../../engine/input/package-file.ts";
import { HAS_PROCESS_GROUPS, killProcessGroup, STOP_SIGNALS } from "../../engine/world/process-groups.ts";
import type { PackageImport } from "../load/modules/file-use.ts";
import type { RpcMessage } from "./rpc.ts";

const HEAP_LIMIT_FLAG = "--max-old-space-size=2048";
/** Keeps runs out of the old generation. With V8's defaults, a quarter of the time goes on garbage collection. */
const YOUNG_HEAP_FLAGS = ["--min-semi-space-size=32", "--max-semi-space-size=32"];

/** A worker writes a line here for each process group of a run's child: its id at the start, and minus that at the end. */
export const PROCESS_GROUPS_FD = 4;

/** Each worker, with the process groups that must end with it: its own, and those of its runs' children. */
const processGroupsByWorker = new Map<ChildProcess, Set<number>>();
let prestartedWorker: { child: ChildProcess; quiet: boolean } | undefined;

/** Starts a worker before it is asked for, so that it boots while the command is still loading. */
export function prestartWorker(quiet: boolean): void {
  prestartedWorker = { child: spawnWorker(quiet), quiet };
}

/** Has the next worker boot, and import those packages, while nothing else is going on. */
export function prestartWorkerWithPackages(packages: PackageImport[]): void {
  if (prestartedWorker?.child.connected) return;
  prestartWorker(false);
  // No channel uses this id, so the answer is dropped.
  prestartedWorker?.child.send({ id: 0, method: "preload", args: [packages] } satisfies RpcMessage, () => {});
}

/** For when the environment or the installed packages have changed since it was started. */
export function discardPrestartedWorker(): void {
  prestartedWorker?.child.kill("SIGKILL");
  prestartedWorker = undefined;
}

/** A worker process, which ends with this one, as do its children. If `quiet`, what users' code prints goes to standard error. */
export function spawnWorker(quiet: boolean): ChildProcess {
  const ready =
    prestartedWorker?.quiet === quiet && prestartedWorker.child.connected ? prestartedWorker.child : undefined;
  prestartedWorker = undefined;
  if (ready) return ready;
  const ownHeapLimit = /max.old.space.size/.test(`${process.env.NODE_OPTIONS} ${process.execArgv}`);
  const heapFlags = [...YOUNG_HEAP_FLAGS, ...(ownHeapLimit ? [] : [HEAP_LIMIT_FLAG])];
  // `start.cjs` resets the flags that it gets as arguments.
  const child = fork(packageFilePath("dist/runner/workers/start.cjs"), heapFlags, {
    execArgv: [...process.execArgv, ...heapFlags],
    serialization: "advanced",
    stdio: ["ignore", quiet ? 2 : 1, 2, "ipc", "pipe", "pipe"],
    // A process group of its own, which holds whatever it starts with `execSync` or outside a run.
    detached: HAS_PROCESS_GROUPS,
  });
  if (processGroupsByWorker.size === 0) toggleExitListeners("prependListener");
  const groups = new Set(child.pid === undefined ? [] : [child.pid]);
  processGroupsByWorker.set(child, groups);
  createInterface(child.stdio[PROCESS_GROUPS_FD] as Readable).on("line", (line) => {
    const id = Number(line);
    if (id > 1) groups.add(id);
    else groups.delete(-id);
  });
  return child.on("close", () => {
    groups.forEach(killProcessGroup);
    processGroupsByWorker.delete(child);
    if (processGroupsByWorker.size === 0) toggleExitListeners("off");
  });
}

/** A worker whose event loop is busy never hears that this process has gone, so it must be ended from here. */
function toggleExitListeners(method: "prependListener" | "off"): void {
  process[method]("exit", killWorkerProcessGroups);
  for (const signal of STOP_SIGNALS) process[method](signal, exitOnUnhandledSignal);
}

function killWorkerProcessGroups(): void {
  for (const groups of processGroupsByWorker.values()) groups.forEach(killProcessGroup);
}

/** The default action of a signal would skip the "exit" event. */
function exitOnUnhandledSignal(signal: NodeJS.Signals): void {
  if (process.listenerCount(signal) === 1) process.exit(128 + constants.signals[signal]);
}
