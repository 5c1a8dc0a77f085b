import { readdirSync, readFileSync } from "node:fs";

/** In /proc/PID/stat the state follows the program's name. R is running or waiting for a core, and D for the disk. */
const RUNNABLE_STATE_PATTERN = /\) [RD] [^)]*$/;

/** Whether the process `pid` or a descendant has work to do at this moment. Only Linux tells: elsewhere it is false. */
export function hasRunnableThread(pid: number): boolean {
  const threads = `/proc/${pid}/task`;
  return listOrEmptyOnError(() => readdirSync(threads)).some((thread) => {
    const read = (file: string): string => readFileSync(`${threads}/${thread}/${file}`, "utf8");
    return (
      listOrEmptyOnError(() => RUNNABLE_STATE_PATTERN.exec(read("stat"))).length > 0 ||
      listOrEmptyOnError(() => read("children").match(/\d+/g)).some((child) => hasRunnableThread(Number(child)))
    );
  });
}

/** A thread may end at any moment. */
function listOrEmptyOnError(list: () => string[] | null): string[] {
  try {
    return list() ?? [];
  } catch {
    return [];
  }
}
