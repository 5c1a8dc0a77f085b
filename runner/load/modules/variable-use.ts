/** Recognises what an expression does with the variable that it starts from. */
import { type AstPath, isAssignmentTarget } from "./state-syntax.ts";

/** In `keys`, it stands for every item or field. */
export const EVERY_KEY = "*";

export interface VariableUse {
  /** They lead from the variable to the value that is used. */
  keys: string[];
  /** That value is handed on, is assigned a field, or has a method called that may change it. */
  kind: "read" | "assign" | "method";
}

/** Methods of arrays, maps, sets and dates that leave them as they are. */
const NON_MUTATING_METHOD_PATTERN =
  /^(at|concat|entries|every|filter|find\w*|flat|flatMap|forEach|get\w*|has|includes|\w*[iI]ndexOf|join|keys|map|reduce\w*|slice|some|to[A-Z]\w*|values)$/;

export function useOfVariable(reference: AstPath): VariableUse {
  const keys: string[] = [];
  for (let value = outermostTypeWrapperOf(reference); ; ) {
    const parent = value.parentPath as AstPath;
    if (!(parent.isMemberExpression() || parent.isOptionalMemberExpression()) || value.key !== "object") {
      const isTakenApart =
        parent.isSpreadElement() ||
        (parent.isForOfStatement() && value.key === "right") ||
        (parent.isVariableDeclarator() && value.key === "init" && parent.node.id.type.endsWith("Pattern"));
      return { keys: isTakenApart ? [...keys, EVERY_KEY] : keys, kind: "read" };
    }
    const { property, computed } = parent.node;
    const key = !computed && property.type === "Identifier" ? property.name : EVERY_KEY;
    value = outermostTypeWrapperOf(parent);
    if (isAssignmentTarget(value) || isPatternTarget(value)) return { keys, kind: "assign" };
    if (value.key === "callee")
      return NON_MUTATING_METHOD_PATTERN.test(key)
        ? { keys: [...keys, EVERY_KEY], kind: "read" }
        : { keys, kind: "method" };
    keys.push(key);
  }
}

/** Whether a destructuring or a `for` loop assigns to it. */
const isPatternTarget = ({ parentPath, key }: AstPath): boolean =>
  Boolean(
    parentPath?.isArrayPattern() ||
      parentPath?.isRestElement() ||
      (key === "left" && (parentPath?.isAssignmentPattern() || parentPath?.isForXStatement())) ||
      (key === "value" && parentPath?.parentPath?.isObjectPattern()),
  );

/** The outermost of `value` and the `as`, `satisfies` and `!` around it. */
export function outermostTypeWrapperOf(value: AstPath): AstPath {
  const parent = value.parentPath as AstPath;
  return value.key === "expression" && parent.type.startsWith("TS") ? outermostTypeWrapperOf(parent) : value;
}
