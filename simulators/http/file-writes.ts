/** To change a file counts as a side effect, unless the file is a temporary one, a device or a package's cache. */
import fs from "node:fs";
import { tmpdir } from "node:os";
import { relative, resolve, sep } from "node:path";
import { fileURLToPath } from "node:url";
import { wrapMethod } from "../../engine/world/replace.ts";
import { currentNetwork } from "./network.ts";
import { hasRunEnded } from "./sockets.ts";

/** For each function of `fs`, which of its arguments are paths that it changes. */
const CHANGED_PATH_ARGUMENTS = {
  open: [0],
  writeFile: [0],
  appendFile: [0],
  truncate: [0],
  unlink: [0],
  rm: [0],
  rmdir: [0],
  rename: [0, 1],
  copyFile: [1],
  cp: [1],
  mkdir: [0],
  link: [1],
  symlink: [1],
  chmod: [0],
  chown: [0],
};
const { O_WRONLY, O_RDWR, O_CREAT, O_TRUNC } = fs.constants;

/** The caller must then call `syncBuiltinESMExports`. */
export function guardFileWrites(): void {
  for (const [name, indexes] of Object.entries(CHANGED_PATH_ARGUMENTS)) {
    const changedBy = (args: unknown[]): unknown[] =>
      changesNothing(name, args) ? [] : indexes.map((index) => args[index]);
    guard(fs, name, changedBy, throwError);
    guard(fs, `${name}Sync`, changedBy, throwError);
    // The first rejection lets the tool clean up. If they all rejected, a retry loop would never yield.
    guard(fs.promises, name, changedBy, (error, hadEnded) =>
      hadEnded ? new Promise(() => {}) : Promise.reject(error),
    );
  }
  guard(fs, "createWriteStream", ([path]) => [path], throwError);
}

function guard(
  owner: object,
  name: string,
  changedBy: (args: unknown[]) => unknown[],
  refuse: (error: Error, hadEnded: boolean) => unknown,
): void {
  wrapMethod(owner, name, (_, args, proceed) => {
    const network = currentNetwork();
    const path = network && changedBy(args).flatMap(absolutePathOf).find(isGuardedPath);
    if (!path) return proceed();
    const hadEnded = hasRunEnded();
    const error = network.beforeSideEffect(`a write to a file (${relative(".", path) || "."})`);
    return error ? refuse(error, hadEnded) : proceed();
  });
}

function throwError(error: Error): never {
  throw error;
}

const changesNothing = (name: string, [path, flags]: unknown[]): boolean =>
  name === "open" ? !isWritingFlag(flags) : name === "mkdir" && absolutePathOf(path).every(fs.existsSync);

const isWritingFlag = (flags: unknown): boolean =>
  typeof flags === "number"
    ? (flags & (O_WRONLY | O_RDWR | O_CREAT | O_TRUNC)) !== 0
    : typeof flags === "string" && /[wa+]/.test(flags);

/** None for a descriptor or a handle, which was checked when it was opened. */
function absolutePathOf(given: unknown): string[] {
  if (given instanceof URL && given.protocol === "file:") return [fileURLToPath(given)];
  return typeof given === "string" || Buffer.isBuffer(given) ? [resolve(String(given))] : [];
}

const isGuardedPath = (path: string): boolean =>
  ![tmpdir(), "/dev"].some((folder) => path.startsWith(folder + sep)) &&
  !(path + sep).includes(`${sep}node_modules${sep}.cache${sep}`);
