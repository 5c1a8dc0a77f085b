/** What decides whether a suite passes: each scenario's trials, and the baseline if there is one. */

import { InputError } from "../../engine/input/errors.ts";
import type { PlannedCase } from "../../engine/store/record.ts";
import type { BatchOptions, Store } from "../../engine/store/store.ts";
import type { BaselineChange } from "../../reports/baseline/changes.ts";
import type { CostAndLatencyRiseLimits } from "../../reports/baseline/difference.ts";
import type { BaselineGate } from "../../reports/baseline/gate.ts";
import { formatMinPassRateResult } from "../../reports/baseline/terminal.ts";
import { caseResultsOf } from "../../reports/compare/pairing.ts";
import { unknownNameMessages, unusedVariantOverrideMessages } from "../../reports/coverage/names.ts";
import { caseOutcomeOf, isFailing } from "../../reports/statistics/outcome.ts";
import type { RunTally } from "../../reports/statistics/tally.ts";
import { toSingleLine } from "../../reports/text.ts";

const DEFAULT_MAX_RISE_FRACTION = 0.1;
const DEFAULT_MAX_SCORE_DROP = 0.1;

export interface GateOptions
  extends Partial<CostAndLatencyRiseLimits>,
    Pick<BatchOptions, "variants" | "shard" | "vitest"> {
  /** The baseline's file. */
  baseline?: string | false;
  updateBaseline?: boolean;
  maxScoreDrop?: number;
}

export interface GateResult {
  exitCode: 0 | 1 | 2;
  /** For the terminal, after the summary. */
  lines: string[];
  /** How the batch differs from its baseline. */
  changes: BaselineChange[];
}

/** Judges a batch that has run to its end. */
type Gate = (store: Store, batch: number, plan: readonly PlannedCase[], tally: RunTally) => GateResult;

export const hasFailingCase = (plan: readonly PlannedCase[], tally: RunTally): boolean =>
  caseResultsOf(plan, tally).some((side) => isFailing({ outcome: caseOutcomeOf(side, side.planned) }));

export async function openGate(options: GateOptions): Promise<Gate> {
  const baseline = await loadBaselineGate(options);
  return (store, batch, plan, tally) => {
    const sides = caseResultsOf(plan, tally);
    const { skipped = [], selection, unknownNames = [] } = store.batch(batch).options;
    const notes = [
      ...skipped.map(({ file, reason }) => `Skipped  ${toSingleLine(`${file}: ${reason}`)}`),
      ...sides.flatMap(formatMinPassRateResult),
    ];
    const passed = !hasFailingCase(plan, tally);
    // A shard or a single test may not need the agent that a variant names.
    const unused =
      options.shard || options.vitest ? [] : [...unusedVariantOverrideMessages(plan, tally.askedModels).values()];
    const problems = selection
      ? unknownNames
      : unused.length > 0
        ? unused
        : unknownNameMessages(
            sides.map(({ planned }) => planned),
            tally.coverage(),
          );
    if (tally.refusedNames.size > 0) {
      return { exitCode: 2, lines: [...notes, "", ...[...tally.refusedNames].map(toSingleLine)], changes: [] };
    }
    if (problems.length > 0) {
      // A run that went wrong may simply not have got as far as that agent.
      return { exitCode: passed ? 2 : 1, lines: [...notes, "", ...problems.map(toSingleLine)], changes: [] };
    }
    const { holds = true, lines = [], changes = [] } = baseline?.(store, batch) ?? {};
    return { exitCode: passed && holds ? 0 : 1, lines: [...notes, ...lines], changes };
  };
}

async function loadBaselineGate(options: GateOptions): Promise<BaselineGate | undefined> {
  const { baseline: path, updateBaseline: update = false, variants } = options;
  const { maxCostRise = DEFAULT_MAX_RISE_FRACTION, maxLatencyRise = DEFAULT_MAX_RISE_FRACTION } = options;
  const { maxScoreDrop = DEFAULT_MAX_SCORE_DROP } = options;
  if (path === undefined || path === false) return undefined;
  if (options.shard)
    throw new InputError(
      "A baseline covers a whole batch, so it cannot be used with --shard. If the config names it, add --no-baseline.",
    );
  const { openBaselineGate } = await import("../../reports/baseline/gate.ts");
  return openBaselineGate({ path, update, variants, maxCostRise, maxLatencyRise, maxScoreDrop });
}
