/**
 * A Babel plugin that shows the loader where a module keeps state. It reports each variable that is at the top level
 * or that a function captures, each instance of its classes, each value that is bound to a function, each value
 * that an imported function returns, and each write to `globalThis` or `process.env`. The code behaves as it did.
 */
import type * as Babel from "@babel/core";

/** The name under which a compiled module is given its `StateReporter`. */
export const REPORTER = "offbookState";

export interface StateReporter {
  /** False whenever nobody is listening, so that a run pays only for this test. */
  readonly active: boolean;
  variables(...getters: (() => unknown)[]): void;
  /** `callee` is the imported value at the start of the call, such as `z` in `z.string().min(1)`. */
  returned<T>(value: T, callee: unknown): T;
  bound<T>(value: T): T;
  /** `owner` is `globalThis` or `process.env`, whose `key` is about to be set or deleted. */
  writing(owner: object, key: unknown): object;
}

type Path<Node = Babel.types.Node> = Babel.NodePath<Node>;
type Binding = NonNullable<ReturnType<Path["scope"]["getBinding"]>>;

/** These call their callback before they return, so what it captures does not outlive the call. */
const ARRAY_METHOD = /^(map|flatMap|filter|find(Last)?(Index)?|some|every|forEach|reduce|sort|toSorted)$/;
const INLINE_IMPORT = /^(require|await import)\(["'][^"']+["']\)$/;
const LOADS_MODULE = /\b(require|import)\s*\(/;

export function exposeState({ types: t, template }: typeof Babel): Babel.PluginObj {
  const getterOf = (value: Babel.types.Expression): Babel.types.Expression => t.arrowFunctionExpression([], value);
  // The `typeof` lets a function still run when its text is sent to a worker thread or a browser.
  const report = (getters: Babel.types.Expression[]): Babel.types.Expression =>
    template.expression.ast`typeof ${REPORTER} === "object" && ${REPORTER}.active && ${REPORTER}.variables(${getters})`;
  const passThrough = (method: keyof StateReporter, args: Babel.types.Expression[]): Babel.types.Expression =>
    template.expression.ast`(typeof ${REPORTER} === "object" ? ${REPORTER}.${method} : (value) => value)(${args})`;

  function reportVariable(binding: Binding): void {
    const statement = t.expressionStatement(report([getterOf(t.identifier(binding.identifier.name))]));
    const { path: owner } = binding.scope;
    if (binding.kind === "param" || owner.isLoop() || owner.isCatchClause()) {
      const withBody: Path<Babel.types.Function> = owner as Path<Babel.types.Function>;
      if (!owner.isCatchClause()) withBody.ensureBlock();
      (withBody.get("body") as Path<Babel.types.BlockStatement>).unshiftContainer("body", statement);
    } else binding.path.getStatementParent()?.insertBefore(statement);
  }

  function reportInstances(body: Path<Babel.types.ClassBody>): void {
    for (const isStatic of [false, true]) {
      const getters = body.node.body.flatMap((member) =>
        t.isClassPrivateProperty(member) && member.static === isStatic
          ? getterOf(t.memberExpression(t.thisExpression(), t.cloneNode(member.key)))
          : [],
      );
      if (isStatic && getters.length === 0) continue;
      const name = t.privateName(t.identifier(`${REPORTER}${isStatic ? "Static" : ""}`));
      const value = report([getterOf(t.thisExpression()), ...getters]);
      if (getters.length > 0 || !(body.parent as Babel.types.Class).superClass) {
        body.pushContainer("body", t.classPrivateProperty(name, value, null, isStatic));
        continue;
      }
      // A base class may return one object twice, which cannot be given a private field again. A public one may repeat.
      const field = body.node.body.find(isArrowField);
      if (field) body.unshiftContainer("body", t.classProperty(t.cloneNode(field.key), value));
    }
  }

  function reportGlobalWrite(target: Path<Babel.types.MemberExpression>): void {
    const { object, property, computed } = target.node;
    // The key is evaluated twice, so it must have no effects.
    if (!t.isIdentifier(property) && !t.isStringLiteral(property)) return;
    const key = computed || !t.isIdentifier(property) ? t.cloneNode(property) : t.stringLiteral(property.name);
    target.get("object").replaceWith(passThrough("writing", [object, key]));
  }

  return {
    visitor: {
      Program(program, { file }) {
        const variables = new Set<Binding>();
        const classes: Path<Babel.types.ClassBody>[] = [];
        const calls: [result: Path<Babel.types.Expression>, callee: Babel.types.Expression][] = [];
        const boundValues: Path<Babel.types.Expression>[] = [];
        const globalWrites: Path<Babel.types.MemberExpression>[] = [];
        const collectVariables = ({ scope }: Path): void => {
          for (const binding of Object.values(scope.bindings)) if (mayHoldState(binding)) variables.add(binding);
        };
        const collectCall = (call: Path<Babel.types.CallExpression | Babel.types.NewExpression>): void => {
          if (methodNameOf(call.node) === "bind")
            boundValues.push(...call.get("arguments").filter((each) => each.isExpression()));
          const callee = importedCalleeOf(call, file.code);
          if (!callee) return;
          const result = call.parentPath.isAwaitExpression() ? call.parentPath : call;
          calls.push([result as Path<Babel.types.Expression>, t.cloneNode(callee)]);
        };
        collectVariables(program);
        program.traverse({
          Scopable: collectVariables,
          ClassBody: (body) => void classes.push(body),
          enter(path) {
            if (path.isDecorator() || ("declare" in path.node && path.node.declare)) path.skip();
          },
          MemberExpression(member) {
            if (isWritten(member) && isGlobalObject(member.get("object"))) globalWrites.push(member);
          },
          CallExpression: { exit: collectCall },
          NewExpression: { exit: collectCall },
        });
        for (const [result, callee] of calls) result.replaceWith(passThrough("returned", [result.node, callee]));
        for (const value of boundValues) value.replaceWith(passThrough("bound", [value.node]));
        for (const target of globalWrites) reportGlobalWrite(target);
        for (const body of classes) reportInstances(body);
        for (const binding of variables) reportVariable(binding);
      },
    },
  };
}

/** Whether it is at the top level, or a function that may outlive its scope uses it. An import's state is its own module's. */
function mayHoldState(binding: Binding): boolean {
  if (!["var", "let", "const", "param", "hoisted"].includes(binding.kind)) return false;
  if (binding.scope.path.isProgram()) return true;
  const owner = binding.scope.getFunctionParent()?.path;
  const outlivesScope = (use: Path): boolean => {
    const enclosing = use.findParent(
      (parent) => parent === owner || parent.isClassBody() || (parent.isFunction() && !isArrayCallback(parent)),
    );
    return enclosing !== null && enclosing !== owner;
  };
  return [...binding.referencePaths, ...binding.constantViolations].some(outlivesScope);
}

const isWritten = ({ parentPath, key }: Path): boolean =>
  Boolean(
    (parentPath?.isAssignmentExpression() && key === "left") ||
      parentPath?.isUpdateExpression() ||
      parentPath?.isUnaryExpression({ operator: "delete" }),
  );

/** Whether it is `globalThis`, `global` or `process.env`, or a constant that is another name for one. */
function isGlobalObject(value: Path): boolean {
  if (value.isTSAsExpression() || value.isTSTypeAssertion()) return isGlobalObject(value.get("expression") as Path);
  if (!value.isIdentifier()) return value.matchesPattern("process.env");
  const declaration = value.scope.getBinding(value.node.name);
  if (!declaration) return /^global(This)?$/.test(value.node.name);
  const { kind, path } = declaration;
  return (
    kind === "const" &&
    path.isVariableDeclarator() &&
    path.node.id.type === "Identifier" &&
    isGlobalObject(path.get("init") as Path)
  );
}

const isArrayCallback = ({ parent }: Path): boolean => ARRAY_METHOD.test(methodNameOf(parent) ?? "");

function methodNameOf(call: Babel.types.Node): string | undefined {
  const callee = call.type === "CallExpression" ? call.callee : undefined;
  return callee?.type === "MemberExpression" && "name" in callee.property ? callee.property.name : undefined;
}

const isArrowField = (member: Babel.types.Node): member is Babel.types.ClassProperty =>
  member.type === "ClassProperty" &&
  !member.static &&
  !member.computed &&
  member.value?.type === "ArrowFunctionExpression";

/** What a chain of calls starts from, if that is an imported name, a `require("name")` or an `await import("name")`. */
function importedCalleeOf(
  call: Path<Babel.types.CallExpression | Babel.types.NewExpression>,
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
  return binding && isImported(binding, source) ? callee : undefined;
}

const isInlineImport = (node: Babel.types.Node, source: string): boolean =>
  INLINE_IMPORT.test(source.slice(node.start ?? 0, node.end ?? 0));

/** A top-level constant that is not a literal or a function counts too, since it may be another name for an import. */
function isImported({ kind, path, scope }: Binding, source: string): boolean {
  if (kind === "module") return true;
  const init = path.isVariableDeclarator() ? path.node.init : undefined;
  if (!init) return false;
  if (/Function|Class|^(Array|Object|New)Expression$|Literal$/.test(init.type)) return false;
  return scope.path.isProgram() || LOADS_MODULE.test(source.slice(init.start ?? 0, init.end ?? 0));
}
