import { createRequire } from "node:module";
import { dirname, join } from "node:path";

let root: string | undefined;

/** The path of a file that ships with Offbook, wherever the build has put the code that asks. */
export function packageFile(path: string): string {
  root ??= dirname(createRequire(import.meta.url).resolve("offbook/package.json"));
  return join(root, path);
}
