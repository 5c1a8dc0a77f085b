/** Finds the JSON values of a log, and the line on which each begins. JSON and JSONL are one case: values in a row. */

import { createScanner, findNodeAtLocation, type Node, parseTree } from "jsonc-parser";
import { MAX_NESTING_DEPTH, NESTING_TOO_DEEP_MESSAGE } from "../../engine/input/nesting.ts";
import { errorWithLineNumber, parseJson } from "../../engine/input/parse-json.ts";

export interface JsonValueWithOffset {
  value: unknown;
  /** Where it begins in the text. */
  offset: number;
}

export function* scanJsonValues(text: string): Generator<JsonValueWithOffset> {
  const scanner = createScanner(text, true);
  let [depth, offset] = [0, 0];
  for (scanner.scan(); scanner.getTokenOffset() < text.length; scanner.scan()) {
    const at = scanner.getTokenOffset();
    const opens = "[{".includes(text[at] as string);
    if (depth === 0 && !opens) {
      throw errorWithLineNumber(text, at, `Expected JSON, but found: ${text.slice(at, at + 40).split(/\r?\n/)[0]}`);
    }
    if (text[at] === '"' && scanner.getTokenError())
      throw errorWithLineNumber(text, at, "This is not JSON: a string is malformed.");
    if (opens && depth++ === 0) offset = at;
    if (depth > MAX_NESTING_DEPTH) throw errorWithLineNumber(text, at, NESTING_TOO_DEEP_MESSAGE);
    if ("]}".includes(text[at] as string) && --depth === 0) {
      yield { value: parseJson(text, { start: offset, end: at + 1 }), offset };
    }
  }
  if (depth > 0)
    throw errorWithLineNumber(text, offset, "This is not JSON: the value that begins here is never closed.");
}

/** Where the value at `path` begins, within the valid JSON at `offset`. If it is missing, where its parent does. */
export function offsetOfJsonPath(text: string, offset: number, path: readonly PropertyKey[]): number {
  let node = parseTree(text.slice(offset)) as Node;
  for (const key of path) node = findNodeAtLocation(node, [key as string | number]) ?? node;
  return offset + node.offset;
}
