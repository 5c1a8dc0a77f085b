import { readFileSync } from "node:fs";
import { join } from "node:path";
import { skipFile } from "offbook";

/** Reads a file of public data, from the place that an environment variable names. */
export function readDatasetFile(variable: string, meaning: string, path = ""): string {
  const root = process.env[variable];
  if (!root) skipFile(`Set ${variable} to ${meaning}.`);
  return readFileSync(join(root, path), "utf8");
}
