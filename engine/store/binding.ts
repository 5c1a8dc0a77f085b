/** better-sqlite3 gets its native binding from an install script, which a package manager may not have run. */
import { createRequire } from "node:module";
import { dirname, relative } from "node:path";
import { InputError } from "../input/errors.ts";

/** Gives an error that says what to run, if `error` is from loading the binding. */
export function translateBindingError(error: unknown): unknown {
  const { message = "" } = Object(error) as Partial<Error>;
  const isMissing = message.startsWith("Could not locate the bindings file");
  if (!isMissing && !/NODE_MODULE_VERSION|did not self-register/.test(message)) return error;
  const problem = isMissing ? "was not built, since its install script did not run" : "was built for another Node";
  const folder = relative(".", dirname(createRequire(import.meta.url).resolve("better-sqlite3/package.json")));
  // `rebuild` silently skips a script that is not approved, and each manager and version approves in its own way.
  return new InputError(`better-sqlite3 ${problem}. Run: npm run install --prefix "${folder}"`);
}
