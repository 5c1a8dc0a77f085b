/**
 * The names whose misspelling nothing else would show. An expectation that something never happens would always hold, a
 * stand-in would leave the real tool to run, and a fault would never apply. Each must be in the scenario's definitions
 * or its `knownNames`, or else turn up in a trace.
 */

import { adapterOf, BUILT_IN_TOOL_NAMES } from "../agents/runtime.ts";
import type { Middleware } from "../host/middleware.ts";
import type { Scope } from "../host/scope.ts";
import { isMisspelling, nearestName } from "../input/nearest.ts";
import { agentsNamedBy, rulesOf, toolsNamedBy } from "../scoring/always/schema.ts";
import { runAndTurnExpectations } from "../scoring/expect/schema.ts";
import { STACK_SEPARATOR } from "../trace/events.ts";
import { createFailure, type Failure } from "../trace/failure.ts";
import { describeUnknownName, type NameReference } from "./name-use.ts";
import type { Scenario } from "./scenario.ts";

/** The names that only a trace can confirm. `scenario` is `base` with a variant's overrides in place. */
export function unconfirmedNames(scenario: Scenario, base: Scenario = scenario): NameReference[] {
  const uses = [...nameReferencesIn(scenario)].filter(({ name }) => !scenario.knownNames?.includes(name));
  if (uses.length === 0) return [];
  const setups = [base, ...Object.values(base.variants ?? {}).map((overrides) => ({ ...base, ...overrides }))];
  const defined = setups.flatMap((setup) => (setup.agent && adapterOf(setup).names?.()) ?? []);
  return uses.flatMap((use) => {
    const names = defined.flatMap((each) => each[use.kind]);
    const own = names.filter((name) => !BUILT_IN_TOOL_NAMES.includes(name));
    return names.includes(use.name) ? [] : { ...use, similar: nearestName(use.name, own) };
  });
}

/** What a scenario says of a name that the trace could not show has not been put to the test. */
export function unobservedNameFailure(scenario: Scenario, { unobservedNames, trace }: Scope): Failure | undefined {
  if (unobservedNames.agent.size + unobservedNames.tool.size === 0) return undefined;
  for (const { kind, name, key } of nameReferencesIn(scenario)) {
    const reason = unobservedNames[kind].get(name);
    if (reason === undefined) continue;
    const message = `The scenario's ${key} cannot be relied on for the ${kind} ${name}. ${reason}`;
    return createFailure("bench.adapter", { message, seq: trace.events.length - 1 });
  }
  return undefined;
}

/**
 * A trace shows a wrong name only after the real tool has run. So a real tool does not run beside a stand-in that may
 * have been meant for it, and whose name is not in this variant's definitions, script or requests so far.
 */
export function misspeltStandInGuard(scenario: Scenario, scope: Scope): Middleware {
  let unconfirmed = unconfirmedNames({ ...scenario, variants: undefined }).filter(
    ({ kind, key, name }) => kind === "tool" && key === "tools" && !scenario.model?.calledTools?.has(name),
  );
  const isConfirmed = (name: string): boolean =>
    Boolean(scope.standInCalls.get(name)) ||
    scope.trace.events.some((event) => event.type === "model_request" && event.tools?.includes(name));
  return {
    tool(call, next) {
      if (unconfirmed.length === 0 || scope.standInCalls.has(call.name)) return next(call);
      if (scenario.agent.kind === "agent" && BUILT_IN_TOOL_NAMES.includes(call.name)) return next(call);
      unconfirmed = unconfirmed.filter(({ name }) => !isConfirmed(name));
      const use = standInMeantFor(call.name, unconfirmed, scenario);
      if (!use) return next(call);
      const problem = describeUnknownName(scenario.name, use, [call.name]);
      const stopped = `The run was stopped before ${call.name}, in case the stand-in was meant for it.`;
      return scope.abort(
        "bench.unknown-name",
        `${problem} A tool of another variant, or of an agent that is reached later, must be listed there. ${stopped}`,
      );
    },
  };
}

function standInMeantFor(
  tool: string,
  unconfirmed: NameReference[],
  { model, variants }: Scenario,
): NameReference | undefined {
  // A model that is no fixed script may yet call the stand-in's tool, in an agent that this call leads to.
  if (!model?.calledTools) return unconfirmed.find(({ name }) => isMisspelling(name, tool));
  // The stand-in can have no effect in this run, though it may in another variant's.
  return unconfirmed.find(({ name }) => nearestName(name, [tool])) ?? (variants ? undefined : unconfirmed[0]);
}

function* nameReferencesIn({
  expect = {},
  always,
  tools = {},
  instructions = {},
  model,
  models = {},
}: Scenario): Iterable<NameReference> {
  for (const [tool, { targets = [] }] of Object.entries(tools)) {
    if (tool !== "*") yield { kind: "tool", name: tool, key: "tools" };
    for (const name of targets) yield { kind: "agent", name, key: "tools" };
  }
  for (const name of model?.targets ?? []) yield { kind: "agent", name, key: "model" };
  for (const [name, own] of Object.entries(models)) {
    const targets = typeof own === "string" ? [] : (own.targets ?? []);
    for (const each of [name, ...targets]) yield { kind: "agent", name: each, key: "models" };
  }
  for (const name of Object.keys(instructions)) yield { kind: "agent", name, key: "instructions" };
  for (const rule of rulesOf(always)) {
    for (const name of toolsNamedBy(rule)) yield { kind: "tool", name, key: "always" };
    for (const name of agentsNamedBy(rule)) yield { kind: "agent", name, key: "always" };
  }
  for (const window of runAndTurnExpectations(expect)) {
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
