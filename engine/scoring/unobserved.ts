/**
 * An adapter that has not declared a capability is believed only where the trace shows it. Otherwise a wrapper that
 * reports nothing would pass every expectation that something does not happen.
 */

import type { Adapter, Capabilities } from "../host/adapter.ts";
import { createFailure, type Failure } from "../trace/failure.ts";
import type { Run } from "../trace/views.ts";
import { agentsNamedBy, rulesOf } from "./always/schema.ts";
import type { Check } from "./check.ts";
import type { Expectation } from "./expect/schema.ts";
import { firstExpectKeyPresent } from "./expect/window.ts";
import type { Scorer } from "./grade.ts";

type CapabilityDependentKeys = { expect?: Expectation; instructions?: object; always?: Check<unknown> };

export const unprovenCapabilityScorer = (adapter: Adapter, keys: CapabilityDependentKeys): Scorer => ({
  name: "observed",
  score({ run }, { standInCalls }) {
    const failures = unprovenCapabilityFailures(adapter, keys, run, standInCalls);
    return failures.length > 0 ? failures : null;
  },
});

export function unprovenCapabilityFailures(
  { capabilities = {}, providerModel }: Adapter,
  { expect = {}, instructions = {}, always }: CapabilityDependentKeys,
  run: Run<unknown>,
  standInCalls: ReadonlyMap<string, number>,
): Failure[] {
  const rules = rulesOf(always);
  const asksModel = run.events.some(({ type }) => type === "model_request");
  const bypassed = run.toolCalls.find(({ name, error }) => error === undefined && standInCalls.get(name) === 0);
  const unproven: [capability: keyof Capabilities, key: string | false | undefined, problem: string][] = [
    [
      "observesToolCalls",
      !asksModel &&
        run.toolCalls.length === 0 &&
        (firstExpectKeyPresent(expect, "calls", "neverCalls") || (rules.length > 0 && "always")),
      "asked no model and reported no tool call",
    ],
    ["observesPrompts", !asksModel && firstExpectKeyPresent(expect, "neverShown"), "asked no model"],
    [
      "observesLatency",
      !asksModel && firstExpectKeyPresent(expect, "latency"),
      "asked no model, so its waits may be unseen",
    ],
    ["replacesInstructions", !asksModel && Object.keys(instructions).length > 0 && "instructions", "asked no model"],
    [
      "replacesTools",
      !asksModel && run.toolCalls.length === 0 && standInCalls.size > 0 && "tools",
      "asked no model and reported no tool call",
    ],
    [
      "replacesTools",
      bypassed && "tools",
      `answered ${bypassed?.name} without tools.run(), and so without its stand-in`,
    ],
  ];
  const stackKey =
    firstExpectKeyPresent(expect, "stack", "reaches", "neverReaches", "results") ||
    (rules.flatMap(agentsNamedBy).length > 0 && "always");
  const doubt = stackKey && run.events.find((event) => event.type === "stack_uncertain");
  if (doubt) {
    const message = `The scenario's ${stackKey} cannot be checked. ${doubt.reason}`;
    return [createFailure("bench.stack-uncertain", { message, seq: run.events.indexOf(doubt) })];
  }
  const found = unproven.find(([capability, key]) => key && !capabilities[capability]);
  if (!found) return [];
  const [capability, key, problem] = found;
  const remedy = providerModel
    ? "Its requests are seen only in the APIs that app() knows, and only if no handler in http answers them."
    : `Go through host.ask() and tools.run(), or if the adapter does all that ${capability} means, set that capability to true.`;
  const message = `The scenario's ${key} cannot be relied on: in this run the ${providerModel ? "app" : "adapter"} ${problem}. ${remedy}`;
  return [createFailure("bench.adapter", { message })];
}
