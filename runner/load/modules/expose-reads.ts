/**
 * The Babel plugin of a regrade. It reports each variable that outlives a module's load, with the uses that functions
 * make of it, and then each such use as it happens. The code behaves as it did.
 */
import { hash } from "node:crypto";
import type * as Babel from "@babel/core";
import { insertAtDeclaration, STATE_REPORTER_VARIABLE } from "./expose-state.ts";
import {
  type AstPath,
  importedCalleeOf,
  isAssignmentTarget,
  methodNameOf,
  outlivesScope,
  type VariableBinding,
} from "./state-syntax.ts";
import { outermostTypeWrapperOf, useOfVariable, type VariableUse } from "./variable-use.ts";

export interface ReportedVariable {
  name: string;
  /** By the id of the place in the code, those in functions that outlive its scope. */
  uses: Record<string, VariableUse>;
  /** Some function assigns to it. */
  isReassigned?: boolean;
  isExported?: boolean;
  isImported?: boolean;
  /** Its first value is written out in the code. */
  isLiteral?: boolean;
}

export interface ReadReporter {
  declared(getValue: () => unknown, variable: ReportedVariable): void;
  used<T>(value: T, useId: string): T;
  /** A function uses a global, or imports a module, that may hold anything. */
  usedUnknown(name: string): void;
  /** A function of this module would import one of users' modules. */
  importsLater(): void;
  /** `value` can be changed through `this`. */
  receiver<T>(value: T): T;
  /** `callee` is the imported value at the start of the call. */
  passedTo<T>(value: T, callee: unknown): T;
  returnedBy<T>(value: T, callee: unknown): T;
}

/** Finds the ids of the uses in a compiled function's text. */
export const USE_ID_PATTERN = /use:[\da-f]{12}:\d+/g;

/** Globals that are reported as variables. */
const MODULE_GLOBALS = ["process", "exports", "module"];
const BUILT_IN_GLOBALS = new Set([...Object.getOwnPropertyNames(globalThis), "arguments", "__dirname", "__filename"]);
/** They hold no state. Left as they are, their errors quote the same source as in a run. */
const UNREPORTED_IMPORT_PATTERN = /^((node:)?assert|offbook|zod)(\/|$)/;

type Expression = Babel.types.Expression;

export function exposeReadsPlugin({ types: t, template }: typeof Babel): Babel.PluginObj {
  const report = (method: keyof ReadReporter, ...args: Expression[]): Expression =>
    t.callExpression(t.memberExpression(t.identifier(STATE_REPORTER_VARIABLE), t.identifier(method)), args);
  const declaration = (variable: ReportedVariable): Babel.types.Statement =>
    template.statement
      .ast`typeof ${STATE_REPORTER_VARIABLE} === "object" && ${STATE_REPORTER_VARIABLE}.active && ${report("declared", t.arrowFunctionExpression([], t.identifier(variable.name)), t.valueToNode(variable))}`;

  return {
    visitor: {
      Program(program, { file }) {
        const fileId = hash("sha256", file.code).slice(0, 12);
        const variables = new Map<VariableBinding | string, ReportedVariable>();
        /** Inner expressions come first. Nothing is replaced until all has been read. */
        const wraps: [AstPath, (node: Expression) => Expression][] = [];
        let importsLater = false;

        const variableOf = (owner: VariableBinding | string): ReportedVariable => {
          const variable = variables.get(owner) ?? reportedVariableOf(owner);
          variables.set(owner, variable);
          return variable;
        };
        const reportUse = (path: AstPath, variable: ReportedVariable, use: VariableUse): void => {
          const id = `use:${fileId}:${wraps.length}`;
          variable.uses[id] = use;
          wraps.push([path, (node) => report("used", node, t.stringLiteral(id))]);
        };
        const reportUnknown = (path: AstPath, name: string): void => {
          const whole = path.parentPath?.isUnaryExpression({ operator: "typeof" }) ? path.parentPath : path;
          wraps.push([whole, (node) => t.sequenceExpression([report("usedUnknown", t.stringLiteral(name)), node])]);
        };
        const visitReference = (path: AstPath<Babel.types.Identifier>): void => {
          if (!path.isReferencedIdentifier() || isAssignmentTarget(outermostTypeWrapperOf(path))) return;
          const { name } = path.node;
          const binding = path.scope.getBinding(name);
          if (!outlivesScope(path, binding?.scope ?? program.scope)) return;
          if (binding ? isReportedBinding(binding) : MODULE_GLOBALS.includes(name))
            reportUse(path, variableOf(binding ?? name), useOfVariable(path));
          else if (!binding && name !== "require" && (/^global(This)?$/.test(name) || !BUILT_IN_GLOBALS.has(name)))
            reportUnknown(path, name);
        };
        const visitAssignment = (path: AstPath, target: AstPath): void => {
          let inner = target.node;
          while (inner.type.startsWith("TS") && "expression" in inner) inner = inner.expression as Expression;
          for (const name of Object.keys(t.getBindingIdentifiers(inner))) {
            const binding = path.scope.getBinding(name);
            if (!binding || !outlivesScope(path, binding.scope)) continue;
            variableOf(binding).isReassigned = true;
            reportUse(path, variableOf(binding), { keys: [], kind: "read" });
          }
        };
        const visitCall = (call: AstPath<Babel.types.CallExpression | Babel.types.NewExpression>): void => {
          const { callee, arguments: [first] = [] } = call.node;
          if (t.isImport(callee) || Object(callee).name === "require") {
            const specifier = t.isStringLiteral(first) ? first.value : "./";
            if (!outlivesScope(call, program.scope) || UNREPORTED_IMPORT_PATTERN.test(specifier)) return;
            importsLater ||= /^[.#~/]|^@\//.test(specifier);
            reportUnknown(call, "what it imports as it runs");
            return;
          }
          const given = call.get("arguments").filter((each) => each.isExpression() && !each.isFunction());
          const isBind = methodNameOf(call.node) === "bind";
          if (isBind || call.isNewExpression()) {
            const isCollection = t.isIdentifier(callee) && BUILT_IN_GLOBALS.has(callee.name) && callee.name !== "Proxy";
            for (const each of isCollection ? [] : given) wraps.push([each, (node) => report("receiver", node)]);
            if (isBind) wraps.push([call, (node) => report("receiver", node)]);
          }
          const imported = importedCalleeOf(call, file.code);
          // A copy of an inline import would be evaluated again.
          if (
            !t.isIdentifier(imported) ||
            !isReportedBinding(call.scope.getBinding(imported.name) as VariableBinding, true)
          )
            return;
          for (const each of given) wraps.push([each, (node) => report("passedTo", node, t.cloneNode(imported))]);
          const result = call.parentPath.isAwaitExpression() ? call.parentPath : call;
          wraps.push([result, (node) => report("returnedBy", node, t.cloneNode(imported))]);
        };

        for (const binding of Object.values(program.scope.bindings))
          if (["var", "let", "const"].includes(binding.kind) && isReportedBinding(binding)) variableOf(binding);
        program.traverse({
          enter(path) {
            const isType = path.isTSType() || path.isTSInterfaceDeclaration() || path.isTSTypeAliasDeclaration();
            if (isType || path.isTSEnumDeclaration() || path.isDecorator() || Object(path.node).declare) path.skip();
          },
          Identifier: visitReference,
          AssignmentExpression: { exit: (path) => visitAssignment(path, path.get("left")) },
          UpdateExpression: { exit: (path) => visitAssignment(path, path.get("argument")) },
          CallExpression: { exit: visitCall },
          NewExpression: { exit: visitCall },
          ObjectExpression: {
            exit(object) {
              if (/\bthis\b/.test(file.code.slice(object.node.start ?? 0, object.node.end ?? 0)) && usesThis(object))
                wraps.push([object, (node) => report("receiver", node)]);
            },
          },
        });
        // `replaceWith` would detach the paths below each node.
        for (const [{ container, key }, wrap] of wraps)
          Reflect.set(Object(container), `${key}`, wrap(Object(container)[`${key}`]));
        for (const [owner, variable] of variables) {
          if (typeof owner === "string" || owner.kind === "module") program.node.body.push(declaration(variable));
          else insertAtDeclaration(owner, declaration(variable));
        }
        if (importsLater) program.node.body.push(t.expressionStatement(report("importsLater")));
      },
    },
  };
}

/** `isCallee` includes the packages whose own values need no report. */
function isReportedBinding({ kind, path }: VariableBinding, isCallee = false): boolean {
  if (kind !== "module")
    return (
      ["var", "let", "const", "param", "hoisted"].includes(kind) &&
      !Object(path.parent).declare &&
      !path.type.startsWith("TS")
    );
  return isCallee || !UNREPORTED_IMPORT_PATTERN.test(Object(path.parent).source?.value);
}

function reportedVariableOf(owner: VariableBinding | string): ReportedVariable {
  if (typeof owner === "string") return { name: owner, uses: {} };
  const { identifier, kind, path, referencePaths } = owner;
  const init = path.isVariableDeclarator() && path.node.init ? (path.get("init") as AstPath) : undefined;
  return {
    name: identifier.name,
    uses: {},
    isExported: referencePaths.some((each) => each.type.startsWith("Export") || each.parent.type.startsWith("Export")),
    isImported: kind === "module" || /^(require|await import)\(/.test(init?.getSource() ?? ""),
    isLiteral: init !== undefined && isLiteralData(init.node),
  };
}

function isLiteralData(node: Babel.types.Node | null): boolean {
  if (node?.type === "ArrayExpression") return node.elements.every(isLiteralData);
  if (node?.type === "ObjectExpression")
    return node.properties.every((each) => each.type === "ObjectProperty" && isLiteralData(each.value));
  if (node?.type === "TSAsExpression" || node?.type === "TSSatisfiesExpression") return isLiteralData(node.expression);
  return node !== null && node.type !== "TemplateLiteral" && node.type.endsWith("Literal");
}

function usesThis(object: AstPath): boolean {
  let found = false;
  object.traverse({
    ThisExpression() {
      found = true;
    },
  });
  return found;
}
