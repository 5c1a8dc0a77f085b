/** A child that leads a process group can be killed with its descendants, even those whose parent has exited. */
import { spawnSync } from "node:child_process";

export const HAS_PROCESS_GROUPS = process.platform !== "win32";

/** The signals that a terminal or a CI job sends to this process's group, and that other groups would miss. */
export const STOP_SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT"] as const;

/** Its listener is told when a group is first tracked, and when it is gone. */
export const processGroupObserver: { listener?(id: number, isAlive: boolean): void } = {};

const trackedGroups = new Set<number>();

/** Has the group that the process `id` leads end with this process, at the latest. */
export function trackProcessGroup(id: number): void {
  if (trackedGroups.size === 0) toggleExitListeners("prependListener");
  trackedGroups.add(id);
  processGroupObserver.listener?.(id, true);
}

export function killProcessGroup(id: number): void {
  if (HAS_PROCESS_GROUPS) signalGroup(id, "SIGKILL");
  else spawnSync("taskkill", ["/pid", `${id}`, "/t", "/f"]);
  untrackProcessGroup(id);
}

/** Call it when the leader has exited. The id of an empty group may be given to another process. */
export function untrackIfEmpty(id: number): boolean {
  const isEmpty = !HAS_PROCESS_GROUPS || !signalGroup(id, 0);
  if (isEmpty) untrackProcessGroup(id);
  return isEmpty;
}

function untrackProcessGroup(id: number): void {
  if (!trackedGroups.delete(id)) return;
  if (trackedGroups.size === 0) toggleExitListeners("off");
  processGroupObserver.listener?.(id, false);
}

/** False if the group has no member left. */
function signalGroup(id: number, signal: NodeJS.Signals | 0): boolean {
  try {
    return process.kill(-id, signal);
  } catch {
    return false;
  }
}

function toggleExitListeners(method: "prependListener" | "off"): void {
  process[method]("exit", killTrackedGroups);
  for (const signal of STOP_SIGNALS) process[method](signal, killGroupsAndResignal);
}

function killTrackedGroups(): void {
  trackedGroups.forEach(killProcessGroup);
}

/** Killing the last group removes this listener, so the signal then does what it would have done. */
function killGroupsAndResignal(signal: NodeJS.Signals): void {
  killTrackedGroups();
  if (process.listenerCount(signal) === 0) process.kill(process.pid, signal);
}
