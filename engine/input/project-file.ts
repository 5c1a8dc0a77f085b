/** Reads the files of the working directory that configure a project. */
import { existsSync, statSync } from "node:fs";
import { createRequire } from "node:module";
import { errorMessageOf, InputError } from "./errors.ts";
import { readTextFile } from "./read-text.ts";

const ENV_FILE = ".env";
const MAX_PROJECT_FILE_BYTES = 1_000_000;

/** Gives nothing if the file is not there. A mistake in it is told with its name. */
export function readProjectFile<T>(file: string, read: (text: string) => T): T | undefined {
  try {
    return existsSync(file) && statSync(file).isFile() ? read(readTextFile(file, MAX_PROJECT_FILE_BYTES)) : undefined;
  } catch (error) {
    throw new InputError(`${file}: ${errorMessageOf(error)}`);
  }
}

/** `util.parseEnv` drops the variable after a line of spaces. dotenv is loaded only where there is a file. */
function parseEnv(text: string): Record<string, string> {
  const dotenv: typeof import("dotenv") = createRequire(import.meta.url)("dotenv");
  return dotenv.parse(text);
}

export const readEnvFile = (): Record<string, string> => readProjectFile(ENV_FILE, parseEnv) ?? {};
