import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { errorMessageOf, InputError } from "../../engine/input/errors.ts";

export function refuseExistingFile(path: string): void {
  if (existsSync(path)) throw new InputError(`${path} exists, and nothing is overwritten. Give another name.`);
}

/** Writes none of the files if one of them exists. */
export function writeNewFiles(files: ReadonlyMap<string, string>): void {
  for (const path of files.keys()) refuseExistingFile(path);
  for (const [path, text] of files) {
    try {
      mkdirSync(dirname(path), { recursive: true });
      writeFileSync(path, text, { flag: "wx" });
    } catch (error) {
      throw new InputError(`Cannot write ${path}: ${errorMessageOf(error)}.`);
    }
  }
}
