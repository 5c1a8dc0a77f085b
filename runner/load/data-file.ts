import { readTextFile } from "../../engine/input/read-text.ts";
import type { DataDocument } from "./data-document.ts";
import { readJson } from "./json-file.ts";
import { readYaml } from "./yaml-file.ts";

export const MAX_FILE_BYTES = 5_000_000;

/** Each document of a YAML or JSON file, or each item of one that is a list. */
export function readDataFile(file: string): DataDocument[] {
  const text = readTextFile(file, MAX_FILE_BYTES).replace(/\r\n?/g, "\n");
  return (/\.json$/i.test(file) ? readJson(text) : readYaml(text)).flatMap(({ value, lineOf }) => {
    if (!Array.isArray(value)) return value === null ? [] : [{ value, lineOf }];
    return value.map((item, index): DataDocument => ({ value: item, lineOf: (path) => lineOf([index, ...path]) }));
  });
}
