/**
 * A Babel plugin that shows the loader where a module keeps state. It reports each variable that is at the top level
 * or that a function captures, each instance of its classes, each value that is bound to a function, each value
 * that an imported function returns, and each write to `globalThis` or `process.env`. The code behaves as it did.
 */
import type * as Babel from "@babel/core";
import {
  type AstPath,
  importedCalleeOf,
  isArrowField,
  isAssignmentTarget,
  isGlobalThisOrProcessEnv,
  mayHoldState,
  methodNameOf,
  type VariableBinding,
} from "./state-syntax.ts";

/** The name under which a compiled module is given its `StateReporter`. */
export const STATE_REPORTER_VARIABLE = "offbookState";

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

/** `statement` runs each time that the variable is made, but may come before its value. */
export function insertAtDeclaration(binding: VariableBinding, statement: Babel.types.Statement): void {
  const { path: owner } = binding.scope;
  if (binding.kind === "param" || owner.isLoop() || owner.isCatchClause()) {
    const withBody: AstPath<Babel.types.Function> = owner as AstPath<Babel.types.Function>;
    if (!owner.isCatchClause()) withBody.ensureBlock();
    (withBody.get("body") as AstPath<Babel.types.BlockStatement>).unshiftContainer("body", statement);
  } else binding.path.getStatementParent()?.insertBefore(statement);
}

export function exposeStatePlugin({ types: t, template }: typeof Babel): Babel.PluginObj {
  const getterOf = (value: Babel.types.Expression): Babel.types.Expression => t.arrowFunctionExpression([], value);
  // The `typeof` lets a function still run when its text is sent to a worker thread or a browser.
  const report = (getters: Babel.types.Expression[]): Babel.types.Expression =>
    template.expression
      .ast`typeof ${STATE_REPORTER_VARIABLE} === "object" && ${STATE_REPORTER_VARIABLE}.active && ${STATE_REPORTER_VARIABLE}.variables(${getters})`;
  const passThrough = (method: keyof StateReporter, args: Babel.types.Expression[]): Babel.types.Expression =>
    template.expression
      .ast`(typeof ${STATE_REPORTER_VARIABLE} === "object" ? ${STATE_REPORTER_VARIABLE}.${method} : (value) => value)(${args})`;

  function reportVariable(binding: VariableBinding): void {
    const statement = t.expressionStatement(report([getterOf(t.identifier(binding.identifier.name))]));
    insertAtDeclaration(binding, statement);
  }

  function reportInstances(body: AstPath<Babel.types.ClassBody>): void {
    for (const isStatic of [false, true]) {
      const getters = body.node.body.flatMap((member) =>
        t.isClassPrivateProperty(member) && member.static === isStatic
          ? getterOf(t.memberExpression(t.thisExpression(), t.cloneNode(member.key)))
          : [],
      );
      if (isStatic && getters.length === 0) continue;
      const name = t.privateName(t.identifier(`${STATE_REPORTER_VARIABLE}${isStatic ? "Static" : ""}`));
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

  function reportGlobalWrite(target: AstPath<Babel.types.MemberExpression>): void {
    const { object, property, computed } = target.node;
    // The key is evaluated twice, so it must have no effects.
    if (!t.isIdentifier(property) && !t.isStringLiteral(property)) return;
    const key = computed || !t.isIdentifier(property) ? t.cloneNode(property) : t.stringLiteral(property.name);
    target.get("object").replaceWith(passThrough("writing", [object, key]));
  }

  return {
    visitor: {
      Program(program, { file }) {
        const variables = new Set<VariableBinding>();
        const classes: AstPath<Babel.types.ClassBody>[] = [];
        const calls: [result: AstPath<Babel.types.Expression>, callee: Babel.types.Expression][] = [];
        const boundValues: AstPath<Babel.types.Expression>[] = [];
        const globalWrites: AstPath<Babel.types.MemberExpression>[] = [];
        const collectVariables = ({ scope }: AstPath): void => {
          for (const binding of Object.values(scope.bindings)) if (mayHoldState(binding)) variables.add(binding);
        };
        const collectCall = (call: AstPath<Babel.types.CallExpression | Babel.types.NewExpression>): void => {
          if (methodNameOf(call.node) === "bind")
            boundValues.push(...call.get("arguments").filter((each) => each.isExpression()));
          const callee = importedCalleeOf(call, file.code);
          if (!callee) return;
          const result = call.parentPath.isAwaitExpression() ? call.parentPath : call;
          calls.push([result as AstPath<Babel.types.Expression>, t.cloneNode(callee)]);
        };
        collectVariables(program);
        program.traverse({
          Scopable: collectVariables,
          ClassBody: (body) => void classes.push(body),
          enter(path) {
            if (path.isDecorator() || ("declare" in path.node && path.node.declare)) path.skip();
          },
          MemberExpression(member) {
            if (isAssignmentTarget(member) && isGlobalThisOrProcessEnv(member.get("object"))) globalWrites.push(member);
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
