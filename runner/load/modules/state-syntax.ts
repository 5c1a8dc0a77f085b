/** Recognises the syntax by which a module may keep state. */
import type * as Babel from "@babel/core";

export type AstPath<Node = Babel.types.Node> = Babel.NodePath<Node>;
export type VariableBinding = NonNullable<ReturnType<AstPath["scope"]["getBinding"]>>;

/** These call their callback before they return, so what it captures does not outlive the call. */
const SYNC_ARRAY_METHOD_PATTERN = /^(map|flatMap|filter|find(Last)?(Index)?|some|every|forEach|reduce|sort|toSorted)$/;
const INLINE_IMPORT_PATTERN = /^(require|await import)\(["'][^"']+["']\)$/;
const REQUIRE_OR_IMPORT_PATTERN = /\b(require|import)\s*\(/;

/** Whether it is at the top level, or a function that may outlive its scope uses it. An import's state is its own module's. */
export function mayHoldState(binding: VariableBinding): boolean {
  if (!["var", "let", "const", "param", "hoisted"].includes(binding.kind)) return false;
  if (binding.scope.path.isProgram()) return true;
  return [...binding.referencePaths, ...binding.constantViolations].some((use) => outlivesScope(use, binding.scope));
}

/** Whether `use` is in a function or a class that may run after the code of `scope` has ended. */
export function outlivesScope(use: AstPath, scope: AstPath["scope"]): boolean {
  const owner = scope.getFunctionParent()?.path;
  const enclosing = use.findParent(
    (parent) => parent === owner || parent.isClassBody() || (parent.isFunction() && !isArrayCallback(parent)),
  );
  return enclosing !== null && enclosing !== owner;
}

export const isAssignmentTarget = ({ parentPath, key }: AstPath): boolean =>
  Boolean(
    (parentPath?.isAssignmentExpression() && key === "left") ||
      parentPath?.isUpdateExpression() ||
      parentPath?.isUnaryExpression({ operator: "delete" }),
  );

/** Whether it is `globalThis`, `global` or `process.env`, or a constant that is another name for one. */
export function isGlobalThisOrProcessEnv(value: AstPath): boolean {
  if (value.isTSAsExpression() || value.isTSTypeAssertion())
    return isGlobalThisOrProcessEnv(value.get("expression") as AstPath);
  if (!value.isIdentifier()) return value.matchesPattern("process.env");
  const declaration = value.scope.getBinding(value.node.name);
  if (!declaration) return /^global(This)?$/.test(value.node.name);
  const { kind, path } = declaration;
  return (
    kind === "const" &&
    path.isVariableDeclarator() &&
    path.node.id.type === "Identifier" &&
    isGlobalThisOrProcessEnv(path.get("init") as AstPath)
  );
}

const isArrayCallback = ({ parent }: AstPath): boolean => SYNC_ARRAY_METHOD_PATTERN.test(methodNameOf(parent) ?? "");

export function methodNameOf(call: Babel.types.Node): string | undefined {
  const callee = call.type === "CallExpression" ? call.callee : undefined;
  return callee?.type === "MemberExpression" && "name" in callee.property ? callee.property.name : undefined;
}

export const isArrowField = (member: Babel.types.Node): member is Babel.types.ClassProperty =>
  member.type === "ClassProperty" &&
  !member.static &&
  !member.computed &&
  member.value?.type === "ArrowFunctionExpression";

/** What a chain of calls starts from, if that is an imported name, a `require("name")` or an `await import("name")`. */
export function importedCalleeOf(
  call: AstPath<Babel.types.CallExpression | Babel.types.NewExpression>,
  source: string,
): Babel.types.Expression | undefined {
  let callee: Babel.types.Node = call.node.callee;
  while (callee.type !== "Identifier") {
    if (isInlineImport(callee, source)) return callee as Babel.types.Expression;
    if (callee.type === "MemberExpression") callee = callee.object;
    else if (callee.type === "CallExpression") callee = callee.callee;
    else if (callee.type === "TSAsExpression" || callee.type === "TSNonNullExpression") callee = callee.expression;
    else return undefined;
  }
  const binding = call.scope.getBinding(callee.name);
  return binding && mayBeImportedBinding(binding, source) ? callee : undefined;
}

const isInlineImport = (node: Babel.types.Node, source: string): boolean =>
  INLINE_IMPORT_PATTERN.test(source.slice(node.start ?? 0, node.end ?? 0));

/** A top-level constant that is not a literal or a function counts too, since it may be another name for an import. */
function mayBeImportedBinding({ kind, path, scope }: VariableBinding, source: string): boolean {
  if (kind === "module") return true;
  const init = path.isVariableDeclarator() ? path.node.init : undefined;
  if (!init) return false;
  if (/Function|Class|^(Array|Object|New)Expression$|Literal$/.test(init.type)) return false;
  return scope.path.isProgram() || REQUIRE_OR_IMPORT_PATTERN.test(source.slice(init.start ?? 0, init.end ?? 0));
}
