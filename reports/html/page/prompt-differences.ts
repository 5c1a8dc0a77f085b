/** How the prompts of two runs differ: each agent's instructions, tools and settings, word by word. */
import stableStringify from "safe-stable-stringify";
import { type ModelCall, modelCallsOf } from "../../../engine/trace/model-calls.ts";
import type { PageRun } from "../data.ts";
import { type DomChild, el } from "./dom.ts";
import { traceEventsOfRun } from "./report-data.ts";
import { wordDiffKey, wordDiffView } from "./word-diff.ts";

const PROMPT_PARTS: Record<string, (call: ModelCall) => string> = {
  instructions: ({ instructions }) => instructions,
  tools: ({ tools, toolSpecs }) =>
    tools
      .map((name) => {
        const spec = toolSpecs.find((each) => each.name === name);
        return spec ? `${name}: ${spec.description} ${stableStringify(spec.parameters)}` : name;
      })
      .join("\n"),
  settings: ({ settings, response }) => stableStringify({ model: response?.usage?.model, ...settings }, null, 1) ?? "",
};

export function promptDifferencesView(left: PageRun, right: PageRun): DomChild {
  const [ours, theirs] = [callsByAgent(left), callsByAgent(right)];
  const compared = [...ours].filter(([agent]) => theirs.has(agent));
  const differences = compared.flatMap(([agent, calls]) => differencesOf(agent, calls, theirs.get(agent) ?? []));
  if (differences.length === 0) {
    const text = "Each agent that asked a model in both runs had the same instructions, tools and settings.";
    return left.variant !== right.variant && compared.length > 0 && el("p", "muted prompts", text);
  }
  return el(
    "details",
    "card prompts",
    el("summary", {}, "How the prompts differ"),
    wordDiffKey(left, right),
    differences,
  );
}

/** Calls that were cancelled or discarded are left out, since timing decides how many there are. */
function callsByAgent(run: PageRun): Map<string, ModelCall[]> {
  const calls = modelCallsOf(traceEventsOfRun(run)).filter(
    ({ discarded, response }) => !discarded && !response?.cancelled,
  );
  return Map.groupBy(calls, ({ agent }) => agent);
}

/** For each part of the prompt, the first request at which it differs. */
function differencesOf(agent: string, left: readonly ModelCall[], right: readonly ModelCall[]): HTMLElement[] {
  return Object.entries(PROMPT_PARTS).flatMap(([part, textOf]) => {
    const index = left.findIndex((call, at) => right[at] && textOf(call) !== textOf(right[at]));
    const [ours, theirs] = [left[index], right[index]];
    if (!ours || !theirs) return [];
    const title = el("h3", {}, `${agent}: ${part}`, index > 0 && el("span", "aside", `at its request ${index + 1}`));
    return el("div", {}, title, wordDiffView(textOf(ours), textOf(theirs)));
  });
}
