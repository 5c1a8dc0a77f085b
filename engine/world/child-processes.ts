/** Has a world wait for the child processes that it starts, and kills those that are left when it halts. */
import { ChildProcess } from "node:child_process";
import { Socket } from "node:net";
import { registerIoWait } from "./io-waits.ts";
import { HAS_PROCESS_GROUPS, killProcessGroup, trackProcessGroup, untrackIfEmpty } from "./process-groups.ts";
import { replaceFunction } from "./replace.ts";
import { currentWorld, owningWorld, runOutsideWorld, type World } from "./world.ts";

const childrenByPipe = new WeakMap<object, ChildProcess>();
/** Each world's children, by process id, for as long as they or their descendants may be running. */
const childrenByWorld = new WeakMap<World, Map<number, ChildProcess>>();

export function watchChildProcesses(): void {
  replaceFunction(
    ChildProcess.prototype,
    "spawn",
    (original) =>
      function (this: ChildProcess, options) {
        const owner = owningWorld();
        const result = original.call(
          this,
          owner && HAS_PROCESS_GROUPS ? { ...(options as object), detached: true } : options,
        );
        for (const pipe of [this.stdin, this.stdout]) if (pipe) childrenByPipe.set(pipe, this);
        if (owner && this.pid !== undefined) {
          killWhenWorldHalts(this, this.pid, owner);
          if (currentWorld()) waitForExit(this, owner);
        }
        return result;
      },
  );
}

/** The child whose standard input or output this is. */
export const childOfPipe = (pipe: object): ChildProcess | undefined => childrenByPipe.get(pipe);

/** Whether `unref` was called on a socket or a child process. */
export const isUnreferenced = (owner: object | null): boolean =>
  (owner as { _handle?: { hasRef?(): boolean } } | null)?._handle?.hasRef?.() === false;

/** A child that is written to and left open is a server: each answer is awaited, not its exit. */
const isLongLivedStdioServer = ({ stdin }: ChildProcess): boolean =>
  stdin instanceof Socket && stdin.bytesWritten > 0 && stdin.writable;

function waitForExit(child: ChildProcess, world: World): void {
  let isClosed = false;
  child.once("close", () => {
    isClosed = true;
  });
  registerIoWait(child, world, "a child process", () => !isClosed && !isLongLivedStdioServer(child));
}

export function killWhenWorldHalts(child: ChildProcess, pid: number, world: World): void {
  const children = childrenByWorld.get(world) ?? new Map<number, ChildProcess>();
  childrenByWorld.set(world, children.set(pid, child));
  runOutsideWorld(() => trackProcessGroup(pid));
  child.once("exit", () => untrackIfEmpty(pid) && children.delete(pid));
  // A tool that outlives its run may start another child. By the next tick it has shown whether that is a server.
  if (world.halt) process.nextTick(killChildrenOf, world);
}

/** Lets this process exit though the world's children are running. It gives the function that undoes that. */
export function unrefChildrenOf(world: World): () => void {
  const handles = [...(childrenByWorld.get(world)?.values() ?? [])]
    .flatMap((child) => [child, ...child.stdio.filter((pipe) => pipe instanceof Socket)])
    .filter((handle) => !isUnreferenced(handle));
  for (const handle of handles) handle.unref();
  return () => {
    for (const handle of handles) handle.ref();
  };
}

export function killChildrenOf(world: World): void {
  const children = childrenByWorld.get(world);
  if (!children) return;
  childrenByWorld.delete(world);
  for (const [pid, child] of children) if (!isKeptForLaterRuns(child, world)) killProcessGroup(pid);
}

/**
 * A package may start a server once and use it for every run. After a timeout the server may be what hung, and is kept
 * only if its pipes are unref'd, as esbuild's are: such a package does not expect to start it again.
 */
function isKeptForLaterRuns(child: ChildProcess, { halt }: World): boolean {
  if (halt?.kind === "unanswered") return isLongLivedStdioServer(child) && isUnreferenced(child.stdout);
  return isLongLivedStdioServer(child) || child.connected || isUnreferenced(child);
}
