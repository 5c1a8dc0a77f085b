import { createRequire } from "node:module";
import { dirname, join } from "node:path";

let cachedPackageRoot: string | undefined;

/** The path of a file that ships with Offbook, wherever the build has put the code that asks. */
export function packageFilePath(path: string): string {
  cachedPackageRoot ??= dirname(createRequire(import.meta.url).resolve("offbook/package.json"));
  return join(cachedPackageRoot, path);
}
