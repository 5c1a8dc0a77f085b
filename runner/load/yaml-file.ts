/** Reads YAML as the person who typed it meant it, and remembers where everything in it was. */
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
import { errorMessageOf } from "../../engine/input/errors.ts";
import { isTooDeep, MAX_NESTING_DEPTH, NESTING_TOO_DEEP_MESSAGE } from "../../engine/input/nesting.ts";
import { type DataDocument, InputErrorAtLine } from "./data-document.ts";

const MAX_ALIASES = 10_000;

export function readYaml(text: string): DataDocument[] {
  const lineCounter = new LineCounter();
  const lineAt = (offset = 0): number => lineCounter.linePos(offset).line;
  const documents = parseAllDocuments(text, { lineCounter, merge: true, prettyErrors: false, logLevel: "silent" });
  return [...documents].map((document) => {
    const [problem] = [...document.errors, ...document.warnings];
    if (problem) throw new InputErrorAtLine(describeYamlError(problem), lineAt(problem.pos[0]));
    keepTextScalarsAsStrings(document, lineAt);
    refuseEmptyExpectations(document, lineAt);
    const lineOf = (path: readonly PropertyKey[]): number =>
      lineAt(yamlNodeAtPath(document.contents, path)?.range?.[0]);
    return { value: yamlToValue(document, lineOf([])), lineOf };
  });
}

function describeYamlError({ code, message }: YAMLError): string {
  switch (code) {
    case "RESOURCE_EXHAUSTION":
      return NESTING_TOO_DEEP_MESSAGE;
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

const nestingTooDeepError = (line: number): InputErrorAtLine => new InputErrorAtLine(NESTING_TOO_DEEP_MESSAGE, line);

function yamlToValue(document: Document, line: number): unknown {
  let value: unknown;
  try {
    value = document.toJS({ maxAliasCount: MAX_ALIASES });
  } catch (error) {
    throw new InputErrorAtLine(`${errorMessageOf(error)}.`, line);
  }
  // An alias can nest a value inside itself.
  if (isTooDeep(value)) throw nestingTooDeepError(line);
  return value;
}

/** Under these keys the user's own data begins, where a number is a number. */
const USER_DATA_KEYS = new Set(["input", "output", "state", "results", "providerOptions", "facts"]);
/** The items of any other list are words. */
const NUMBER_LIST_KEYS = new Set(["scale"]);
const STRING_VALUED_KEYS = new Set([
  "name",
  "agent",
  "call",
  "say",
  "press",
  "ifHeard",
  "says",
  "saysExactly",
  "neverSays",
  "shown",
  "neverShown",
  "presses",
  "text",
  "matches",
  "stack",
  "goal",
  "scenario",
  "variant",
]);

/** YAML would make 412 of a bare 0412, and a truth value of a bare "true". Where words are wanted, they stay as typed. */
function keepTextScalarsAsStrings(document: Document, lineAt: (offset?: number) => number): void {
  visit(document, (position, node, ancestors) => {
    if (!isNode(node)) return;
    if (ancestors.length > 2 * MAX_NESTING_DEPTH) throw nestingTooDeepError(lineAt(node.range?.[0]));
    if (!isScalar(node) || node.type !== "PLAIN" || !node.source || position === "key") return;
    if (node.source.startsWith("// ")) {
      throw new InputErrorAtLine(
        "In YAML a comment begins with #. If // is part of the text, put it in quotes.",
        lineAt(node.range?.[0]),
      );
    }
    const keys = ancestorKeys(ancestors);
    const key = keys.at(-1) ?? "";
    const wordsWanted =
      !keys.some((key) => USER_DATA_KEYS.has(key)) &&
      (typeof position === "number" ? !NUMBER_LIST_KEYS.has(key) : STRING_VALUED_KEYS.has(key));
    // In "order #A1001" the rest is part of the text, and not a comment.
    if (wordsWanted && /^\S*\d/.test(node.comment ?? "")) {
      throw new InputErrorAtLine(
        `YAML would drop "#${node.comment}" as a comment. Put the words in quotes, or a space after the #.`,
        lineAt(node.range?.[0]),
      );
    }
    if (wordsWanted || losesDigitsAsNumber(node)) node.value = node.source;
  });
}

const ancestorKeys = (ancestors: readonly unknown[]): string[] =>
  ancestors.flatMap((ancestor) => (isPair(ancestor) ? [String(ancestor.key)] : []));

/** YAML reads a value that was left out as null, which inside `expect` would be looked for. */
function refuseEmptyExpectations(document: Document, lineAt: (offset?: number) => number): void {
  const isEmpty = (node: unknown): boolean =>
    node === null || (isScalar(node) && node.type === "PLAIN" && !node.source);
  visit(document, {
    Pair(_, { key, value }, ancestors) {
      if (!isEmpty(value) && !(isSeq(value) && value.items.some(isEmpty))) return;
      const keys = ancestorKeys(ancestors);
      if (keys[keys[0] === "variants" ? 2 : 0] !== "expect") return;
      throw new InputErrorAtLine(
        `At ${[...keys, key].join(".")}: A value is missing. Give one, write null if that is meant, or leave the key out. Text that begins with # needs quotes.`,
        lineAt(isNode(key) ? key.range?.[0] : undefined),
      );
    },
  });
}

/** A PIN, a phone number or a card number, which would not survive being a number. */
function losesDigitsAsNumber({ source = "", value }: Scalar): boolean {
  return typeof value === "number" && /^\+?\d+$/.test(source) && String(value) !== source;
}

function yamlNodeAtPath(root: Node | null, path: readonly PropertyKey[]): Node | null {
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
