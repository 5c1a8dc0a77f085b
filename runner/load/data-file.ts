/** Reads YAML, and so JSON, as the person who typed it meant it, and remembers where everything in it was. */
import {
  type Document,
  isMap,
  isNode,
  isPair,
  isScalar,
  isSeq,
  LineCounter,
  type Node,
  parseAllDocuments,
  type Scalar,
  visit,
  type YAMLError,
} from "yaml";
import { InputError, messageOf } from "../../engine/input/errors.ts";
import { isTooDeep, MAX_NESTING, TOO_DEEP } from "../../engine/input/nesting.ts";
import { readText } from "../../engine/input/read-text.ts";

export const MAX_FILE_BYTES = 5_000_000;
const MAX_ALIASES = 10_000;

export interface DataDocument {
  value: unknown;
  /** The line of what `path` leads to, or of as much of it as is there. */
  lineOf(path: readonly PropertyKey[]): number;
}

/** A mistake whose line is known. */
export class LineError extends InputError {
  readonly line: number;

  constructor(message: string, line: number) {
    super(message);
    this.line = line;
  }
}

/** Each document of the file, or each item of one that is a list. */
export function readDataFile(file: string): DataDocument[] {
  const lineCounter = new LineCounter();
  const lineAt = (offset = 0): number => lineCounter.linePos(offset).line;
  const text = readText(file, MAX_FILE_BYTES).replace(/\r\n?/g, "\n");
  const documents = parseAllDocuments(text, { lineCounter, merge: true, prettyErrors: false, logLevel: "silent" });
  return [...documents].flatMap((document) => {
    const [problem] = [...document.errors, ...document.warnings];
    if (problem) throw new LineError(explain(problem), lineAt(problem.pos[0]));
    keepWords(document, lineAt);
    const lineOf = (path: readonly PropertyKey[]): number => lineAt(nodeAt(document.contents, path)?.range?.[0]);
    const value = yamlToValue(document, lineOf([]));
    if (!Array.isArray(value)) return value === null ? [] : [{ value, lineOf }];
    return value.map((item, index): DataDocument => ({ value: item, lineOf: (path) => lineOf([index, ...path]) }));
  });
}

function explain({ code, message }: YAMLError): string {
  switch (code) {
    case "RESOURCE_EXHAUSTION":
      return TOO_DEEP;
    case "MULTILINE_IMPLICIT_KEY":
      return 'This is neither "key: value", with a plain space, nor an item of a list. A comment begins with #.';
    case "BLOCK_AS_IMPLICIT_KEY":
    case "BAD_SCALAR_START":
    case "UNEXPECTED_TOKEN":
    case "TAG_RESOLVE_FAILED":
      return `${message}. If these are somebody's words, put them in quotes.`;
    default:
      return `${message}.`;
  }
}

const tooDeep = (line: number): LineError => new LineError(TOO_DEEP, line);

function yamlToValue(document: Document, line: number): unknown {
  let value: unknown;
  try {
    value = document.toJS({ maxAliasCount: MAX_ALIASES });
  } catch (error) {
    throw new LineError(`${messageOf(error)}.`, line);
  }
  // An alias can nest a value inside itself.
  if (isTooDeep(value)) throw tooDeep(line);
  return value;
}

/** Under these keys the user's own data begins, where a number is a number. */
const DATA_KEYS = new Set(["input", "output", "state", "results", "providerOptions", "facts"]);
const TEXT_KEYS = new Set([
  "name",
  "agent",
  "call",
  "say",
  "press",
  "ifHeard",
  "says",
  "neverSays",
  "shown",
  "neverShown",
  "text",
  "matches",
  "stack",
  "goal",
  "scenario",
  "variant",
]);

/** YAML would make 412 of a bare 0412, and a truth value of a bare "true". Where words are wanted, they stay as typed. */
function keepWords(document: Document, lineAt: (offset?: number) => number): void {
  visit(document, (position, node, ancestors) => {
    if (!isNode(node)) return;
    if (ancestors.length > 2 * MAX_NESTING) throw tooDeep(lineAt(node.range?.[0]));
    if (!isScalar(node) || node.type !== "PLAIN" || !node.source || position === "key") return;
    const keys = ancestors.flatMap((ancestor) => (isPair(ancestor) ? [String(ancestor.key)] : []));
    const wordsWanted =
      !keys.some((key) => DATA_KEYS.has(key)) && (typeof position === "number" || TEXT_KEYS.has(keys.at(-1) ?? ""));
    // In "order #A1001" the rest is part of the text, and not a comment.
    if (wordsWanted && /^\S*\d/.test(node.comment ?? "")) {
      throw new LineError(
        `YAML would drop "#${node.comment}" as a comment. Put the words in quotes, or a space after the #.`,
        lineAt(node.range?.[0]),
      );
    }
    if (wordsWanted || isDigitsNotNumber(node)) node.value = node.source;
  });
}

/** A PIN, a phone number or a card number, which would not survive being a number. */
function isDigitsNotNumber({ source = "", value }: Scalar): boolean {
  return typeof value === "number" && /^\+?\d+$/.test(source) && String(value) !== source;
}

function nodeAt(root: Node | null, path: readonly PropertyKey[]): Node | null {
  let [within, found]: [unknown, Node | null] = [root, root];
  for (const key of path) {
    const pair = isMap(within) ? within.items.find((item) => String(item.key) === String(key)) : undefined;
    const item = isSeq(within) ? within.items[Number(key)] : undefined;
    const next = pair?.key ?? item;
    // One value may stand for a list of one, so a step that leads nowhere is passed over.
    if (isNode(next)) [within, found] = [pair ? pair.value : item, next];
  }
  return found;
}
