/**
 * The names whose misspelling nothing else would show. An expectation that something never happens would always hold, a
 * stand-in would leave the real tool to run, and a fault would never apply. Each must be in the scenario's definitions
 * or its `knownNames`, or else turn up in a trace.
 */

import { adapterOf } from "../agents/runtime.ts";
import type { Middleware } from "../host/middleware.ts";
import type { Scope } from "../host/scope.ts";
import { isMisspelling, nearest } from "../input/nearest.ts";
import { windowsOf } from "../scoring/expect/schema.ts";
import { STACK_SEPARATOR } from "../trace/events.ts";
import { describeUnknownName, type NameUse } from "./name-use.ts";
import type { Scenario } from "./scenario.ts";

/** The names that only a trace can confirm. `scenario` is `base` with a variant's overrides in place. */
export function unconfirmedNames(scenario: Scenario, base: Scenario = scenario): NameUse[] {
  const uses = [...usesIn(scenario)].filter(({ name }) => !scenario.knownNames?.includes(name));
  if (uses.length === 0) return [];
  const setups = [base, ...Object.values(base.variants ?? {}).map((overrides) => ({ ...base, ...overrides }))];
  const defined = setups.flatMap((setup) => (setup.agent && adapterOf(setup).names?.()) ?? []);
  return uses.flatMap((use) => {
    const names = defined.flatMap((each) => each[use.kind]);
    return names.includes(use.name) ? [] : { ...use, similar: nearest(use.name, names) };
  });
}

/** A trace shows a misspelt stand-in only after the real tool has run, so this stops a tool whose name is that close. */
export function standInGuard(scenario: Scenario, scope: Scope): Middleware {
  const unconfirmed = unconfirmedNames(scenario).filter(({ kind, key }) => kind === "tool" && key === "tools");
  const wasOffered = (name: string): boolean =>
    scope.trace.events.some((event) => event.type === "model_request" && event.tools?.includes(name));
  return {
    tool(call, next) {
      if (Object.hasOwn(scenario.tools ?? {}, call.name)) return next(call);
      const misspelt = unconfirmed.find(({ name }) => isMisspelling(name, call.name) && !wasOffered(name));
      return misspelt
        ? scope.abort("bench.unknown-name", describeUnknownName(scenario.name, misspelt, [call.name]))
        : next(call);
    },
  };
}

function* usesIn({ expect = {}, tools = {}, instructions = {}, model }: Scenario): Iterable<NameUse> {
  for (const [tool, { targets = [] }] of Object.entries(tools)) {
    if (tool !== "*") yield { kind: "tool", name: tool, key: "tools" };
    for (const name of targets) yield { kind: "agent", name, key: "tools" };
  }
  for (const name of model?.targets ?? []) yield { kind: "agent", name, key: "model" };
  for (const name of Object.keys(instructions)) yield { kind: "agent", name, key: "instructions" };
  for (const window of windowsOf(expect)) {
    for (const name of window.neverReaches?.flatMap((stack) => stack.split(STACK_SEPARATOR)) ?? []) {
      yield { kind: "agent", name, key: "expect.neverReaches" };
    }
    const never = { ...window, calls: window.calls?.filter(({ times }) => times === 0) };
    for (const key of ["neverCalls", "calls", "neverSays", "neverShown"] as const) {
      for (const pattern of never[key] ?? []) {
        if ("name" in pattern) yield { kind: "tool", name: pattern.name, key: `expect.${key}` };
        if (pattern.agent !== undefined) yield { kind: "agent", name: pattern.agent, key: `expect.${key}` };
      }
    }
  }
}
