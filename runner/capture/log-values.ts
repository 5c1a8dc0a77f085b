/** Finds the JSON values of a log, and the line on which each begins. JSON and JSONL are one case: values in a row. */

import { MAX_NESTING, TOO_DEEP } from "../../engine/input/nesting.ts";
import { errorAt, parseJson } from "../../engine/input/parse-json.ts";

export interface LogValue {
  value: unknown;
  /** Where it begins in the text. */
  offset: number;
}

export function* valuesOf(text: string): Generator<LogValue> {
  const start = /\S/g;
  for (let found = start.exec(text); found; found = start.exec(text)) {
    const offset = found.index;
    if (!"[{".includes(found[0])) {
      throw errorAt(text, offset, `Expected JSON, but found: ${text.slice(offset, offset + 40).split(/\r?\n/)[0]}`);
    }
    start.lastIndex = endOfValue(text, offset);
    yield { value: parseJson(text, { start: offset, end: start.lastIndex }), offset };
  }
}

/** The brackets and commas from `offset` on, passing over strings. */
function* marks(text: string, offset: number): Generator<[mark: string, at: number]> {
  let inString = false;
  for (let at = offset; at < text.length; at++) {
    const mark = text[at] as string;
    if (mark === '"') inString = !inString;
    else if (!inString && "[]{},".includes(mark)) yield [mark, at];
    else if (inString && mark === "\\") at++;
    else if (inString && mark === "\n") throw errorAt(text, at, "This is not JSON: a string is left open.");
  }
}

const stepOf = (mark: string): number => ("[{".includes(mark) ? 1 : mark === "," ? 0 : -1);

function endOfValue(text: string, offset: number): number {
  let depth = 0;
  for (const [mark, at] of marks(text, offset)) {
    depth += stepOf(mark);
    if (depth > MAX_NESTING) throw errorAt(text, at, TOO_DEEP);
    if (depth === 0) return at + 1;
  }
  throw errorAt(text, offset, "This is not JSON: the value that begins here is never closed.");
}

/** Where the value at `path` begins, within the valid JSON at `offset`. If it is missing, where its parent does. */
export function offsetOf(text: string, offset: number, [key, ...rest]: readonly PropertyKey[]): number {
  if (key === undefined || !"[{".includes(text[offset] as string)) return offset;
  const head = text[offset] === "[" ? /\s*/y : /\s*("(?:[^"\\]|\\.)*")\s*:\s*/y;
  let [depth, index] = [0, 0];
  for (const [mark, at] of marks(text, offset)) {
    depth += stepOf(mark);
    if (depth === 0) break;
    if (depth > 1 || (mark !== "," && at > offset)) continue;
    head.lastIndex = at + 1;
    const name = head.exec(text)?.[1];
    if ((name ? JSON.parse(name) : index++) === key) return offsetOf(text, head.lastIndex, rest);
  }
  return offset;
}
