/** `.find()` and `assert()` both return undefined, so only a check's source tells a miss from an assertion that held. */

import { Script } from "node:vm";

export type Lookup = "call" | "property";

const LOOKUP_CALL = /\.(?:find|findLast|at|get)\(/g;
const PROPERTY_READ = /(?:\.[A-Za-z_$][\w$]*|[\w$).]\[[^[\]]+\])$/;
const CONDITIONAL_OPERATOR = /(?<!\?)\?(?![.?])/;
const lookups = new WeakMap<object, Lookup | undefined>();

/** Whether all that `check` returns ends in a call such as `.find(...)`, or in the read of a property. */
export function returnedLookupOf(check: (...args: never[]) => unknown): Lookup | undefined {
  if (!lookups.has(check)) lookups.set(check, lookupAtEndOf(returnedSource(String(check))));
  return lookups.get(check);
}

/** Source that ends as the returned expression does. Empty for a body that has another way to end. */
function returnedSource(source: string): string {
  if (!source.endsWith("}")) return source;
  const [before = "", returned = "", ...others] = source.slice(0, -1).split(/\breturn\b/);
  const expression = returned.trimEnd().replace(/;$/, "");
  const isUnconditional = others.length === 0 && /[;{}]$/.test(before.trimEnd());
  return isUnconditional && isExpressionList(expression) ? expression : "";
}

function lookupAtEndOf(source: string): Lookup | undefined {
  if (PROPERTY_READ.test(source)) return CONDITIONAL_OPERATOR.test(source) ? undefined : "property";
  if (!source.endsWith(")")) return undefined;
  // The last parenthesis closes the call only if all that lies between them parses as its arguments.
  const isLast = (call: RegExpExecArray): boolean => isExpressionList(source.slice(call.index + call[0].length, -1));
  const last = [...source.matchAll(LOOKUP_CALL)].find(isLast);
  return last && !CONDITIONAL_OPERATOR.test(source.slice(0, last.index)) ? "call" : undefined;
}

/** Compiles the source, and never runs it. */
function isExpressionList(source: string): boolean {
  try {
    return Boolean(new Script(`async () => [${source}\n]`));
  } catch {
    return false;
  }
}
