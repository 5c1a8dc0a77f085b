/**
 * Checks the names whose misspelling nothing else would show. An expectation that something never happens would hold
 * for ever, a stand-in would leave the real tool to run, a fault would never strike, and a variant's instructions would
 * tie with the baseline.
 */
import { definedNames } from "../agents/defined-names.ts";
import { InputError } from "../input/errors.ts";
import { suggestion } from "../input/nearest.ts";
import type { WindowExpectation } from "../scoring/expect/schema.ts";
import { STACK_SEPARATOR } from "../trace/events.ts";
import type { Scenario } from "./scenario.ts";

type Kind = "agent" | "tool";

interface Use {
  kind: Kind;
  name: string;
  path: PropertyKey[];
}

/**
 * `declared` gives the names that users' source seems to declare, where that source is known. It vouches for the agents
 * and tools of frameworks, and for those that are made only during a run.
 */
export function checkNames(scenario: Scenario, declared?: () => ReadonlySet<string>): void {
  const variants = Object.entries(scenario.variants ?? {}).map(([name, setup]) => ({
    setup,
    prefix: ["variants", name],
  }));
  for (const { setup, prefix } of [{ setup: scenario, prefix: [] }, ...variants]) {
    const isFramework = (setup.agent ?? scenario.agent).kind === "adapter";
    if (isFramework && !declared) continue;
    for (const { kind, name, path } of usesIn(setup, prefix)) {
      if (definedNames[kind].has(name) || scenario.knownNames?.includes(name) || declared?.().has(name)) continue;
      const known = isFramework ? (declared?.() ?? []) : definedNames[kind];
      throw new InputError(
        `The scenario "${scenario.name}" names the ${kind} "${name}", but there is no such ${kind}. ` +
          `${suggestion(name, [...known])} If it exists only at run time, list it in the scenario's knownNames.`,
        path,
      );
    }
  }
}

function* usesIn(
  { expect = {}, tools = {}, instructions = {}, model }: Partial<Scenario>,
  prefix: PropertyKey[],
): Iterable<Use> {
  for (const [key, { targets = [] }] of Object.entries(tools)) {
    const path = [...prefix, "tools", key];
    if (key !== "*") yield { kind: "tool", name: key, path };
    for (const name of targets) yield { kind: "agent", name, path };
  }
  for (const name of model?.targets ?? []) yield { kind: "agent", name, path: [...prefix, "model"] };
  for (const name of Object.keys(instructions)) yield { kind: "agent", name, path: [...prefix, "instructions", name] };
  yield* usesInWindow(expect, [...prefix, "expect"]);
  for (const [turn, window] of Object.entries(expect.afterTurn ?? {})) {
    yield* usesInWindow(window, [...prefix, "expect", "afterTurn", turn]);
  }
}

function* usesInWindow(window: WindowExpectation, prefix: PropertyKey[]): Iterable<Use> {
  for (const [index, stack] of window.neverReaches?.entries() ?? []) {
    for (const name of stack.split(STACK_SEPARATOR))
      yield { kind: "agent", name, path: [...prefix, "neverReaches", index] };
  }
  for (const key of ["neverCalls", "calls", "neverSays", "neverShown"] as const) {
    for (const [index, pattern] of window[key]?.entries() ?? []) {
      if (key === "calls" && (pattern as { times?: number }).times !== 0) continue;
      const path = [...prefix, key, index];
      if ("name" in pattern) yield { kind: "tool", name: pattern.name, path };
      if (pattern.agent !== undefined) yield { kind: "agent", name: pattern.agent, path };
    }
  }
}
