import { readFileSync, statSync } from "node:fs";
import { InputError } from "./errors.ts";

/** A user's file as text, without a byte order mark. The caller adds the file's name to an error. */
export function readTextFile(file: string, mostBytes: number): string {
  const stats = statSync(file);
  if (stats.isDirectory()) throw new InputError("It is a folder, not a file.");
  if (stats.size > mostBytes) {
    throw new InputError(`It is ${(stats.size / 1e6).toFixed(1)} MB, and the limit is ${mostBytes / 1e6} MB.`);
  }
  const bytes = readFileSync(file);
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(bytes);
  } catch {
    throw new InputError("It is not UTF-8 text. Save it as UTF-8.");
  }
}
