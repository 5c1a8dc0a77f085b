/** better-sqlite3 gets its native binding from an install script, which a package manager may not have run. */
import { InputError } from "../input/errors.ts";
import { packageFilePath } from "../input/package-file.ts";

/** Gives an error that says what to run, if `error` is from loading the binding. */
export function translateBindingError(error: unknown): unknown {
  const { message = "" } = Object(error) as Partial<Error>;
  const isMissing = message.startsWith("Could not locate the bindings file");
  if (!isMissing && !/NODE_MODULE_VERSION|did not self-register/.test(message)) return error;
  const problem = isMissing ? "was not built" : "was built for another version of Node";
  const isPnpm = /[\\/]\.?pnpm[\\/]/.test(packageFilePath(""));
  return new InputError(`SQLite's binding ${problem}. Run: ${isPnpm ? "pnpm" : "npm"} rebuild better-sqlite3`);
}
