/** Makes one check of the rules and functions of an `always`. Each of them fails by itself. */

import type { Failure } from "../../trace/failure.ts";
import { assertCheckPasses, type Check, CheckFailuresError, failuresOfCheckError } from "../check.ts";
import { type PossiblySucceededCall, possiblySucceededCallsOf } from "./effective-calls.ts";
import { ruleFailure } from "./rules.ts";
import type { Always, CombinedCheck } from "./schema.ts";

export function combineAlways(always: Always<unknown>): Check<unknown> {
  if (typeof always === "function") return always;
  const items = [always].flat();
  const checks = items.filter((item) => typeof item === "function");
  const combined: Check<unknown> = async (run, scope) => {
    const failures: Failure[] = [];
    let calls: PossiblySucceededCall[] | undefined;
    for (const item of items) {
      if (typeof item !== "function") {
        calls ??= possiblySucceededCallsOf(run);
        const found = ruleFailure(item, calls);
        if (found) failures.push(found);
        continue;
      }
      await assertCheckPasses("always", item, run, scope).catch((error: unknown) => {
        const hasOwnName = item.name !== "" && checks.every((other) => other === item || other.name !== item.name);
        const rule = hasOwnName ? item.name : `function ${checks.indexOf(item) + 1}`;
        for (const found of failuresOfCheckError("always", error))
          failures.push(found.rule ? found : { ...found, rule, message: `In ${rule}: ${found.message}` });
      });
    }
    if (failures.length > 0) throw new CheckFailuresError(failures);
  };
  return Object.assign(combined, { items }) satisfies CombinedCheck;
}
