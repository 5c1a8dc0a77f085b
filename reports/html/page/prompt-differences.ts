/** How the prompts of two runs differ: each agent's instructions, tools and settings, word by word. */
import { type Change, diffWordsWithSpace } from "diff";
import stableStringify from "safe-stable-stringify";
import { type ModelCall, modelCallsOf } from "../../../engine/trace/model-calls.ts";
import type { PageRun } from "../data.ts";
import { type DomChild, el } from "./dom.ts";
import { traceEventsOfRun } from "./report-data.ts";

/** How much unchanged text stays on each side of a change. */
const CONTEXT_CHARS = 120;
/** The time of a diff grows with the square of this. Texts that differ by more words are shown whole. */
const MAX_EDITS = 1500;

interface Stretch {
  before: string;
  after: string;
}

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
  const key = [el("del", {}, `only in run ${left.id}`), " ", el("ins", {}, `only in run ${right.id}`)];
  return el("details", "card prompts", el("summary", {}, "How the prompts differ"), el("p", {}, key), differences);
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
    return el("div", {}, title, el("pre", {}, wordDiffView(textOf(ours), textOf(theirs))));
  });
}

function wordDiffView(before: string, after: string): DomChild {
  const changes = diffWordsWithSpace(before, after, { maxEditLength: MAX_EDITS });
  const stretches = changes ? joinedAcrossSpaces(changes) : [{ before, after }];
  return stretches.map(({ before, after }, index) =>
    before === after
      ? unchangedView(before, index > 0, index < stretches.length - 1)
      : [before && el("del", {}, before), after && el("ins", {}, after)],
  );
}

/** A reworded phrase reads as one change, not as one for each word between the spaces that it kept. */
function joinedAcrossSpaces(changes: readonly Change[]): Stretch[] {
  const stretches: Stretch[] = [];
  let open: Stretch | undefined;
  for (const [index, { added, removed, value }] of changes.entries()) {
    const isBetweenChanges = open && index < changes.length - 1 && value === " ";
    if (added || removed || isBetweenChanges) {
      if (!open) {
        open = { before: "", after: "" };
        stretches.push(open);
      }
      if (!added) open.before += value;
      if (!removed) open.after += value;
    } else {
      open = undefined;
      stretches.push({ before: value, after: value });
    }
  }
  return stretches;
}

function unchangedView(text: string, followsChange: boolean, precedesChange: boolean): DomChild {
  if (text.length <= 3 * CONTEXT_CHARS) return text;
  const [head, tail] = [text.slice(0, CONTEXT_CHARS), text.slice(-CONTEXT_CHARS)];
  return [followsChange && head, el("span", "muted", " […] "), precedesChange && tail];
}
