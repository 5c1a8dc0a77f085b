/** How the prompts of two runs differ: each agent's instructions, tools and settings, word by word. */
import stableStringify from "safe-stable-stringify";
import { type ModelCall, modelCallsOf } from "../../../engine/trace/model-calls.ts";
import type { PageRun } from "../data.ts";
import { type DomChild, el } from "./dom.ts";
import { traceEventsOfRun } from "./report-data.ts";
import { wordDiffLegend, wordDiffView } from "./word-diff.ts";

/** By their titles. Each tool is a part, so that it is compared only with the tool of its name. */
function promptPartsOf({ instructions, tools, toolSpecs, settings, response }: ModelCall): Map<string, string> {
  const toolParts = tools.map((name) => {
    const spec = toolSpecs.find((each) => each.name === name);
    return [`tool ${name}`, spec ? `${spec.description}\n${stableStringify(spec.parameters)}` : name] as const;
  });
  const settingsText = stableStringify({ model: response?.usage?.model, ...settings }) ?? "";
  return new Map([["instructions", instructions], ...toolParts, ["settings", settingsText]]);
}

export function promptDifferencesView(left: PageRun, right: PageRun): DomChild {
  const [ours, theirs] = [callsByAgent(left), callsByAgent(right)];
  const compared = [...ours].filter(([agent]) => theirs.has(agent));
  const differences = compared.flatMap(([agent, calls]) => promptPartDiffViews(agent, calls, theirs.get(agent) ?? []));
  if (differences.length === 0) {
    const text = "Each agent that asked a model in both runs had the same instructions, tools and settings.";
    return left.variant !== right.variant && compared.length > 0 && el("p", "muted prompts", text);
  }
  return el(
    "details",
    "card prompts",
    el("summary", {}, "How the prompts differ"),
    wordDiffLegend(left, right),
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
function promptPartDiffViews(agent: string, left: readonly ModelCall[], right: readonly ModelCall[]): HTMLElement[] {
  const views = new Map<string, HTMLElement>();
  for (const [index, call] of left.slice(0, right.length).entries()) {
    const [ours, theirs] = [promptPartsOf(call), promptPartsOf(right[index] as ModelCall)];
    for (const part of new Set([...ours.keys(), ...theirs.keys()])) {
      if (views.has(part) || ours.get(part) === theirs.get(part)) continue;
      const title = el("h3", {}, `${agent}: ${part}`, index > 0 && el("span", "aside", `at its request ${index + 1}`));
      views.set(part, el("div", {}, title, wordDiffView(ours.get(part) ?? "", theirs.get(part) ?? "")));
    }
  }
  return [...views.values()];
}
