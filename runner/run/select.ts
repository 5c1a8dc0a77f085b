/** Applies a batch's `Selection`. What matches nothing is refused, so that a misspelling cannot pass. */
import { InputError } from "../../engine/input/errors.ts";
import { didYouMeanHint } from "../../engine/input/nearest.ts";
import type { Selection } from "../../engine/store/selection.ts";
import { countWithNoun, toSingleLine } from "../../reports/text.ts";

const MAX_NAMES_LISTED = 20;
/** What the output adds to a scenario's name: its variant, its trial, or both. */
const CASE_SUFFIX_PATTERN = / \([^()]*\)$/;

interface SelectableScenario {
  name: string;
  tags?: readonly string[];
}

/** The scenarios that have one of the `tags` and match one of the `patterns`. */
export function selectScenarios<Each extends SelectableScenario>(
  scenarios: readonly Each[],
  { patterns, tags }: Selection = {},
): readonly Each[] {
  const tagged = tags ? scenariosWithTags(scenarios, tags) : scenarios;
  if (!patterns) return tagged;
  const names = [...new Set(tagged.map(({ name }) => name))];
  const matched = new Set(
    patterns.flatMap((pattern) => {
      const found = namesMatching(pattern, names);
      if (found.length > 0) return found;
      const among = tags ? ` with the tag ${tags.join(" or ")}` : "";
      throw new InputError(`No scenario${among} has a name that matches "${pattern}". There are:\n${listNames(names)}`);
    }),
  );
  return tagged.filter(({ name }) => matched.has(name));
}

function scenariosWithTags<Each extends SelectableScenario>(scenarios: readonly Each[], wanted: string[]): Each[] {
  const known = [...new Set(scenarios.flatMap(({ tags = [] }) => tags))].sort();
  const unknown = wanted.find((tag) => !known.includes(tag));
  if (unknown === undefined) return scenarios.filter(({ tags }) => tags?.some((tag) => wanted.includes(tag)));
  const hint = didYouMeanHint(unknown, known);
  const choice = hint.startsWith("There are") ? "" : ` There are: ${known.join(", ")}.`;
  throw new InputError(`No scenario has the tag "${unknown}". ${hint}${choice}`);
}

/** `pattern` is a regular expression or plain text, found anywhere in a name. A whole name is only plain text. */
function namesMatching(pattern: string, names: readonly string[]): string[] {
  const containing = names.filter((name) => name.includes(pattern) || toSingleLine(name).includes(pattern));
  if (containing.some((name) => toSingleLine(name) === toSingleLine(pattern))) return containing;
  const expression = parseRegExp(pattern);
  const found = [...containing, ...names.filter((name) => expression?.test(name))];
  if (found.length > 0) return found;
  return names.filter((name) => toSingleLine(name) === pattern.replace(CASE_SUFFIX_PATTERN, ""));
}

function parseRegExp(pattern: string): RegExp | undefined {
  try {
    return new RegExp(pattern);
  } catch {
    return undefined;
  }
}

/** One to a line, indented. */
export function listNames(names: readonly string[]): string {
  const more = names.length - MAX_NAMES_LISTED;
  const lines = [...names.slice(0, MAX_NAMES_LISTED), ...(more > 0 ? [`and ${countWithNoun(more, "other")}`] : [])];
  return lines.map((line) => `  ${toSingleLine(line)}`).join("\n");
}
