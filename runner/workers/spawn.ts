import { type ChildProcess, fork } from "node:child_process";
import { constants } from "node:os";
import { packageFile } from "../../engine/input/package-file.ts";

const HEAP_LIMIT = "--max-old-space-size=2048";
/** Keeps runs out of the old generation. With V8's defaults, a quarter of the time goes on garbage collection. */
const GC_FLAGS = ["--min-semi-space-size=32", "--max-semi-space-size=32", "--no-allocation-site-pretenuring"];

const SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP"] as const;

const children = new Set<ChildProcess>();
let spare: { child: ChildProcess; quiet: boolean } | undefined;

/** Starts a worker before it is asked for, so that it boots while the command is still loading. */
export function spawnSpare(quiet: boolean): void {
  spare = { child: spawnWorker(quiet), quiet };
}

/** A worker process, which ends with this one. If `quiet`, what users' code prints goes to standard error. */
export function spawnWorker(quiet: boolean): ChildProcess {
  const ready = spare?.quiet === quiet && spare.child.connected ? spare.child : undefined;
  spare = undefined;
  if (ready) return ready;
  const ownHeapLimit = /max.old.space.size/.test(`${process.env.NODE_OPTIONS} ${process.execArgv}`);
  const child = fork(packageFile("dist/runner/workers/start.cjs"), {
    execArgv: [...process.execArgv, ...GC_FLAGS, ...(ownHeapLimit ? [] : [HEAP_LIMIT])],
    serialization: "advanced",
    stdio: ["ignore", quiet ? 2 : 1, 2, "ipc"],
  });
  if (children.size === 0) listenForExit("prependListener");
  children.add(child);
  return child.on("close", () => {
    children.delete(child);
    if (children.size === 0) listenForExit("off");
  });
}

/** A worker whose event loop is busy never hears that this process has gone, so it must be ended from here. */
function listenForExit(method: "prependListener" | "off"): void {
  process[method]("exit", endChildren);
  for (const signal of SIGNALS) process[method](signal, exitUnlessHandled);
}

function endChildren(): void {
  for (const child of children) child.kill("SIGKILL");
}

/** The default action of a signal would skip the "exit" event. */
function exitUnlessHandled(signal: NodeJS.Signals): void {
  if (process.listenerCount(signal) === 1) process.exit(128 + constants.signals[signal]);
}
