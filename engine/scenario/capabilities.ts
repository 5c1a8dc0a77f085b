/** Refuses a scenario that asks of its adapter what it cannot do, since the key would be ignored and the run pass. */

import { adapterOf, type ScenarioAgentFields } from "../agents/runtime.ts";
import { hasCapability } from "../host/adapter.ts";
import { rulesOf, toolsNamedBy } from "../scoring/always/schema.ts";
import { type Expectation, runAndTurnExpectations } from "../scoring/expect/schema.ts";
import { firstExpectKeyPresent } from "../scoring/expect/window.ts";
import type { Setup } from "./setup.ts";

type PartialSetup = Partial<Setup<unknown, Expectation>>;

const hasEntries = (value: object = {}): boolean => Object.keys(value).length > 0;
const hasValueOfType = (record: object = {}, type: string): boolean =>
  Object.values(record).some((value) => typeof value === type);

/** `own` is the keys of `setup` that were written for its agent: a variant with another agent inherits the rest. */
export function findKeyUnsupportedByAdapter(
  setup: PartialSetup & ScenarioAgentFields,
  own: PartialSetup,
): { key: string; problem: string } | undefined {
  const adapter = adapterOf(setup);
  const { expect = {} } = setup;
  const named = runAndTurnExpectations(expect).flatMap(({ calls = [], neverCalls = [] }) => [...calls, ...neverCalls]);
  const hosted = adapter.hostedTools?.().find((tool) => named.some(({ name }) => name === tool));
  const ruledTools = rulesOf(setup.always).flatMap(toolsNamedBy);
  const hostedInRule = adapter.hostedTools?.().find((tool) => ruledTools.includes(tool));
  const needs: [key: string | false | undefined, met: boolean, problem: string][] = [
    [
      own.harness ? "harness" : hasEntries(own.agents) && "agents",
      setup.agent.kind === "agent",
      "It is only for agents made by agent().",
    ],
    [
      own.model ? "model" : hasEntries(own.models) ? "models" : setup.from && "from",
      hasCapability(adapter, "replacesModel"),
      "This agent has a model of its own, which cannot be replaced.",
    ],
    [
      hasValueOfType(own.models, "string") && "models",
      adapter.providerModel !== undefined,
      "Only an app that calls its own provider can be given a model's name. Give this agent a liveModel().",
    ],
    [
      hasValueOfType(setup.instructions, "function") && "instructions",
      hasCapability(adapter, "observesPrompts"),
      "This agent's own instructions cannot be seen, so a function cannot be given them. Give the new text.",
    ],
    [
      hasEntries(setup.tools) && "tools",
      hasCapability(adapter, "replacesTools"),
      "This agent runs its own tools, so nothing can stand in for them.",
    ],
    [
      hasEntries(setup.instructions) && "instructions",
      hasCapability(adapter, "replacesInstructions"),
      "This agent's instructions cannot be replaced.",
    ],
    [
      firstExpectKeyPresent(expect, "calls", "neverCalls") || (ruledTools.length > 0 && "always"),
      hasCapability(adapter, "observesToolCalls"),
      "This agent's tool calls cannot be seen.",
    ],
    [
      firstExpectKeyPresent(expect, "neverShown"),
      hasCapability(adapter, "observesPrompts"),
      "What this agent's model is shown cannot be seen.",
    ],
    [
      firstExpectKeyPresent(expect, "latency"),
      hasCapability(adapter, "observesLatency"),
      "How long this agent takes cannot be seen.",
    ],
    [hosted && "expect", false, `${hosted} is no function tool, so calls to it cannot be seen.`],
    [hostedInRule && "always", false, `${hostedInRule} is no function tool, so calls to it cannot be seen.`],
  ];
  const [key, , problem = ""] = needs.find(([key, met]) => key && !met) ?? [];
  return key ? { key, problem } : undefined;
}
