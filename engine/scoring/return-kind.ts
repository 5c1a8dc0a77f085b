/** `.find()` and `assert()` both return undefined, so only a check's source tells a miss from an assertion that held. */

import { createRequire } from "node:module";
import type { AnyNode, CallExpression, Function as FunctionNode, Options } from "acorn";

/** What all of a check's returns end in: a call such as `.find()`, the read of a property, or `Promise.all()`. */
export type CheckReturnKind = "lookup" | "property" | "Promise.all";

/** "definite" is a literal or a comparison, which is never undefined. */
type ExpressionKind = CheckReturnKind | "definite" | undefined;

const LOOKUP_METHOD_PATTERN = /^(find|findLast|at|get|pop|shift)$/;
/** These give undefined only where a `?.` before them found nothing. */
const PREDICATE_METHOD_PATTERN = /^(includes|startsWith|endsWith|some|every|has|match|test)$/;
const ACORN_PARSE_OPTIONS: Options = {
  ecmaVersion: "latest",
  allowImportExportEverywhere: true,
  allowSuperOutsideMethod: true,
  checkPrivateFields: false,
};

/** By source, since a module that is evaluated for each run makes its checks anew. */
const returnKindsBySource = new Map<string, CheckReturnKind | undefined>();

export function returnKindOfCheck(check: (...args: never[]) => unknown): CheckReturnKind | undefined {
  const source = String(check);
  if (!returnKindsBySource.has(source)) {
    // The second is for a method, as in `check(run) {}`.
    const node = parseFunction(`{ key: ${source}\n}`) ?? parseFunction(`{ ${source}\n}`);
    returnKindsBySource.set(source, node && returnKindOfFunctionNode(node));
  }
  return returnKindsBySource.get(source);
}

/** The function that is the only property of an object literal. A bound or native one does not parse. */
function parseFunction(objectLiteral: string): FunctionNode | undefined {
  const acorn: typeof import("acorn") = createRequire(import.meta.url)("acorn");
  try {
    return Object(acorn.parseExpressionAt(objectLiteral, 0, ACORN_PARSE_OPTIONS)).properties[0].value;
  } catch {
    return undefined;
  }
}

function returnKindOfFunctionNode({ body, async }: FunctionNode): CheckReturnKind | undefined {
  const statements = body.type === "BlockStatement" ? body.body : undefined;
  if (statements && statements.at(-1)?.type !== "ReturnStatement") return undefined;
  const constants = new Map<string, AnyNode | null | undefined>();
  for (const statement of statements ?? []) {
    if (statement.type !== "VariableDeclaration" || statement.kind !== "const") continue;
    for (const { id, init } of statement.declarations) if (id.type === "Identifier") constants.set(id.name, init);
  }
  const returned = statements ? returnedExpressionsIn(body) : [body];
  const kind = mergeExpressionKinds(returned.map((node) => kindOfExpression(node, constants)));
  // What an async function returns is always a promise, so whether the property held one cannot be seen.
  if (kind === "property" && async) return "lookup";
  return kind === "definite" ? undefined : kind;
}

/** The arguments of the `return` statements under `node`, but for those of inner functions. */
function returnedExpressionsIn(node: AnyNode): (AnyNode | null | undefined)[] {
  if (node.type === "ReturnStatement") return [node.argument];
  if (node.type.includes("Function")) return [];
  return Object.values(node)
    .flat()
    .flatMap((child) => (child?.type ? returnedExpressionsIn(child) : []));
}

function mergeExpressionKinds(found: ExpressionKind[]): ExpressionKind {
  const distinct = [...new Set(found)].filter((kind) => kind !== "definite");
  if (distinct.length <= 1) return distinct.length === 0 ? "definite" : distinct[0];
  return distinct.every((kind) => kind === "lookup" || kind === "property") ? "property" : undefined;
}

function kindOfExpression(
  node: AnyNode | null | undefined,
  constants: ReadonlyMap<string, AnyNode | null | undefined>,
): ExpressionKind {
  const kindOf = (inner: AnyNode): ExpressionKind => kindOfExpression(inner, constants);
  switch (node?.type) {
    case "Literal":
    case "BinaryExpression":
      return "definite";
    case "UnaryExpression":
      return node.operator === "void" ? undefined : "definite";
    case "MemberExpression":
      return "property";
    case "CallExpression":
      if (calledMethodName(node) === "all" && Object(node.callee).object.name === "Promise") return "Promise.all";
      return LOOKUP_METHOD_PATTERN.test(calledMethodName(node)) ? "lookup" : undefined;
    case "ChainExpression": {
      const { expression } = node;
      const isPredicate =
        expression.type === "CallExpression" && PREDICATE_METHOD_PATTERN.test(calledMethodName(expression));
      return isPredicate ? "lookup" : kindOf(expression);
    }
    case "AwaitExpression": {
      const kind = kindOf(node.argument);
      return kind === "property" ? undefined : kind;
    }
    case "LogicalExpression": {
      // `found && found.id === 1` is undefined if nothing was found.
      const right = kindOf(node.right);
      return node.operator === "&&" && right === "definite" ? "lookup" : right;
    }
    case "ConditionalExpression":
      return mergeExpressionKinds([kindOf(node.consequent), kindOf(node.alternate)]);
    case "Identifier":
      return kindOfExpression(constants.get(node.name), new Map([...constants, [node.name, undefined]]));
    default:
      return undefined;
  }
}

const calledMethodName = ({ callee }: CallExpression): string =>
  callee.type === "MemberExpression" && !callee.computed ? Object(callee.property).name : "";
