/** What decides the exit code of `offbook run`: each scenario's trials, and the baseline if there is one. */
import { InvalidArgumentError, Option } from "commander";
import { InputError } from "../../engine/input/errors.ts";
import type { Store } from "../../engine/store/store.ts";
import type { Change, Thresholds } from "../../reports/baseline/changes.ts";
import type { Baseline } from "../../reports/baseline/gate.ts";
import { formatFloor } from "../../reports/baseline/terminal.ts";
import { idleInstructions } from "../../reports/compare/idle-instructions.ts";
import { caseResultsOf } from "../../reports/compare/pairing.ts";
import { outcomeOf } from "../../reports/statistics/outcome.ts";
import type { Tally } from "../../reports/statistics/tally.ts";
import { oneLine } from "../../reports/text.ts";

const DEFAULT_BASELINE = "offbook.baseline.json";
const DEFAULT_RISE = 0.1;

export interface GateFlags extends Partial<Thresholds> {
  baseline?: string | false;
  updateBaseline?: boolean;
  variant?: string[];
  shard?: unknown;
}

export interface GateResult {
  exitCode: 0 | 1 | 2;
  /** For the terminal, after the summary. */
  lines: string[];
  /** How the batch differs from its baseline. */
  changes: Change[];
}

/** Rules on a batch that has run to its end. */
export type Gate = (store: Store, batch: number, tally: Tally) => GateResult;

/** Reads "10%" or "0.1". A bare "10" could be either 10% or 1,000%, so it is refused. */
export function share(text: string): number {
  const [, number, percent] = /^(\d+\.?\d*|\.\d+)(%?)$/.exec(text) ?? [];
  if (percent) return Number(number) / 100;
  if (Number(number) < 1) return Number(number);
  throw new InvalidArgumentError("It must be a share such as 10% or 0.1.");
}

export const gateOptions = (): Option[] => [
  new Option("--baseline [file]", "fail on a flow that differs from this file's, or a rise in cost or latency").preset(
    DEFAULT_BASELINE,
  ),
  new Option("--no-baseline", "do without the baseline that the config names"),
  new Option("--update-baseline", "write the baseline instead").implies({ baseline: DEFAULT_BASELINE }),
  ...["cost", "latency"].map((name) =>
    new Option(`--max-${name}-rise <share>`, `how far a scenario's ${name} may rise (default: 10%)`)
      .argParser(share)
      .implies({ baseline: DEFAULT_BASELINE }),
  ),
];

export async function openGate(flags: GateFlags): Promise<Gate> {
  const baseline = await baselineOf(flags);
  return (store, batch, tally) => {
    const plan = store.plan(batch);
    const sides = caseResultsOf(plan, tally);
    const floors = sides.flatMap(formatFloor);
    const passed = sides.every((side) => outcomeOf(side, side.planned.facts.minPassRate) === "pass");
    // The agent that a variant names may be in another shard.
    const faults = flags.shard ? [] : [...idleInstructions(plan, tally.askers).values()];
    if (faults.length > 0) {
      // A run that went wrong may simply not have got as far as that agent.
      return { exitCode: passed ? 2 : 1, lines: [...floors, "", ...faults.map(oneLine)], changes: [] };
    }
    const { holds = true, lines = [], changes = [] } = baseline?.(store, batch) ?? {};
    return { exitCode: passed && holds ? 0 : 1, lines: [...floors, ...lines], changes };
  };
}

async function baselineOf(flags: GateFlags): Promise<Baseline | undefined> {
  const { baseline: path, updateBaseline: update = false, variant: variants } = flags;
  const { maxCostRise = DEFAULT_RISE, maxLatencyRise = DEFAULT_RISE } = flags;
  if (path === undefined || path === false) return undefined;
  if (flags.shard)
    throw new InputError(
      "A baseline covers a whole batch, so it cannot be used with --shard. If the config names it, add --no-baseline.",
    );
  const { openBaseline } = await import("../../reports/baseline/gate.ts");
  return openBaseline({ path, update, variants, maxCostRise, maxLatencyRise });
}
