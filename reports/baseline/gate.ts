/** Holds a batch to a baseline file, or writes that file. */
import { existsSync } from "node:fs";
import { join, resolve, sep } from "node:path";
import type { Batch, Store } from "../../engine/store/store.ts";
import { caseKey } from "../statistics/tally.ts";
import { colourText } from "../terminal/text.ts";
import { countWithNoun, toSingleLine } from "../text.ts";
import { type BaselineCase, baselineCasesOf } from "./baseline.ts";
import { type BaselineChange, changesFromBaseline } from "./changes.ts";
import type { CostAndLatencyRiseLimits } from "./difference.ts";
import { type Baseline, missingBaselineError, readBaseline, writeBaseline } from "./file.ts";
import { scoreChanges } from "./score-changes.ts";
import { formatChanges } from "./terminal.ts";

export interface BaselineOptions extends CostAndLatencyRiseLimits {
  /** How far a score may worsen, as a share of the baseline's figure or, for a rate, of the trials. */
  maxScoreDrop: number;
  path: string;
  update: boolean;
  /** Set when only these variants are run. */
  variants?: readonly string[];
}

export interface BaselineResult {
  holds: boolean;
  changes: BaselineChange[];
  lines: string[];
}

export type BaselineGate = (store: Store, batch: number) => BaselineResult;

type BaselineEntryFilter = (entry: BaselineCase) => boolean;

/** Reads the file now, so that a mistake costs no runs. */
export function openBaselineGate(options: BaselineOptions): BaselineGate {
  const { path, update } = options;
  const exists = existsSync(path);
  if (!exists && !update) throw missingBaselineError(path);
  const baseline = exists ? readBaseline(path) : { scenarios: [] };
  return (store, batch) => {
    const entries = baselineCasesOf(store, batch);
    return checkOrUpdateBaseline(
      baseline,
      entries,
      expectedEntryFilter(store.batch(batch), entries, options.variants),
      options,
      store.batch(batch).options.selection ? "that this selection leaves out" : "of other files or variants",
    );
  };
}

/** Whether a batch should have run an entry. Without a selection, an entry whose file is gone counts, so that it is reported. */
function expectedEntryFilter(
  { directory, options }: Batch,
  entries: BaselineCase[],
  variants?: readonly string[],
): BaselineEntryFilter {
  const ran = new Set(entries.map(caseKey));
  const files = new Set(entries.map(({ file }) => file));
  const placeOf = (path: string): string => join(resolve(directory, path), sep);
  const places = options.paths.map(placeOf);
  const isElsewhere = (file: string): boolean =>
    !files.has(file) && existsSync(file) && !places.some((place) => placeOf(file).startsWith(place));
  // `--failed` chooses cases, and any other selection chooses scenarios with all their variants.
  const selected = new Set(options.selection?.failed ? [] : entries.map(({ scenario }) => scenario));
  const isChosen = (entry: BaselineCase): boolean =>
    options.selection ? selected.has(entry.scenario) : !isElsewhere(entry.file);
  return (entry) => ran.has(caseKey(entry)) || ((variants?.includes(entry.variant) ?? true) && isChosen(entry));
}

function checkOrUpdateBaseline(
  baseline: Baseline,
  entries: BaselineCase[],
  wasAsked: BaselineEntryFilter,
  options: BaselineOptions,
  whyNotRun: string,
): BaselineResult {
  const { path, update } = options;
  const recorded = baseline.scenarios;
  const withoutCalls = update ? 0 : recorded.filter((entry) => !entry.toolCalls && wasAsked(entry)).length;
  const others = recorded.filter((entry) => !wasAsked(entry));
  const scores = scoreChanges(recorded, entries, options.maxScoreDrop);
  // In a first baseline everything would be new.
  const changes =
    update && recorded.length === 0
      ? []
      : changesFromBaseline(recorded.filter(wasAsked), entries, options, scores.differences);
  const conclude = (holds: boolean, text: string): BaselineResult => {
    const lines = [
      ...(changes.length > 0 ? [...formatChanges(changes), ""] : []),
      ...(others.length > 0 ? [`Not run  ${countWithNoun(others.length, "baseline case")} ${whyNotRun}`] : []),
      ...(withoutCalls > 0
        ? [
            `Note     The baseline has no tool calls for ${countWithNoun(withoutCalls, "case")}. --update-baseline adds them.`,
          ]
        : []),
      ...(update ? [] : scores.notes.map((note) => `Note     ${note}`)),
      `Baseline ${colourText(holds ? "green" : "red", toSingleLine(text))}`,
    ];
    return { holds, changes, lines };
  };
  if (!update) {
    if (changes.length === 0) return conclude(true, `no change from ${path}`);
    return conclude(
      false,
      `${countWithNoun(changes.length, "change")} from ${path}. To accept, add --update-baseline.`,
    );
  }
  if (entries.some(({ verdict }) => verdict === "error")) {
    return conclude(false, `${path} was not written, because some runs were errors.`);
  }
  writeBaseline(path, { scenarios: [...others, ...entries] });
  return conclude(true, `wrote ${path}`);
}
