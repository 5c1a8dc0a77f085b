import { spawnSync } from "node:child_process";

/** The commit that is checked out in the working directory, if that is in a git repository. */
export function currentCommit(): string | null {
  const { status, stdout } = spawnSync("git", ["rev-parse", "HEAD"], { encoding: "utf8" });
  return status === 0 ? stdout.trim() : null;
}
