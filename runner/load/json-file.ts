/** Reads JSON, with comments and trailing commas, and remembers where everything in it was. */
import { findNodeAtLocation, type Node, type ParseError, parseTree, printParseErrorCode } from "jsonc-parser";
import { MAX_NESTING_DEPTH, NESTING_TOO_DEEP_MESSAGE } from "../../engine/input/nesting.ts";
import { type DataDocument, InputErrorAtLine } from "./data-document.ts";

export function readJson(text: string): DataDocument[] {
  const lineAt = (offset: number): number => text.slice(0, offset).split("\n").length;
  const errors: ParseError[] = [];
  let root: Node | undefined;
  try {
    root = parseTree(text, errors, { allowTrailingComma: true, allowEmptyContent: true });
  } catch (error) {
    throw error instanceof RangeError ? new InputErrorAtLine(NESTING_TOO_DEEP_MESSAGE, 1) : error;
  }
  if (errors[0]) throw new InputErrorAtLine(describeJsonError(errors[0], text), lineAt(errors[0].offset));
  if (!root) return [];

  const toValue = ({ type, value, children = [], offset }: Node, depth: number): unknown => {
    if (depth > MAX_NESTING_DEPTH) throw new InputErrorAtLine(NESTING_TOO_DEEP_MESSAGE, lineAt(offset));
    if (type === "array") return children.map((item) => toValue(item, depth + 1));
    if (type !== "object") return value;
    const entries = new Map<string, unknown>();
    for (const property of children) {
      const [key, inner] = property.children as [Node, Node];
      if (entries.has(key.value)) {
        throw new InputErrorAtLine(
          `The key ${JSON.stringify(key.value)} is there twice. Keep one.`,
          lineAt(key.offset),
        );
      }
      entries.set(key.value, toValue(inner, depth + 1));
    }
    return Object.fromEntries(entries);
  };
  // One value may stand for a list of one, so a step that leads nowhere is passed over.
  const step = (node: Node, key: PropertyKey): Node =>
    findNodeAtLocation(node, [node.type === "array" ? Number(key) : String(key)]) ?? node;
  return [{ value: toValue(root, 0), lineOf: (path) => lineAt(path.reduce(step, root).offset) }];
}

function describeJsonError({ error, offset, length }: ParseError, text: string): string {
  const problem = printParseErrorCode(error).replace(/(?<=[a-z])(?=[A-Z])/g, " ");
  const found = text.slice(offset, offset + Math.min(length, 40));
  return `This is not JSON: ${problem.toLowerCase()} at ${found ? JSON.stringify(found) : "the end of the file"}.`;
}
