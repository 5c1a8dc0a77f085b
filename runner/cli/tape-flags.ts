/** The flags that let a command call providers. */
import { type Command, InvalidArgumentError, Option } from "commander";
import { countWithNoun, formatDollars, toSingleLine } from "../../reports/text.ts";
import { MAX_LIVE_RUNS_PER_WORKER } from "../../simulators/live/coordinator.ts";
import type { TapeSettings } from "../run/tapes.ts";
import type { SuiteResult } from "../suite/run-suite.ts";
import { wholeNumberParser } from "./options.ts";

export interface TapeFlags {
  record?: boolean;
  rerecord?: boolean;
  live?: boolean;
  prune?: boolean;
  concurrency?: number;
  maxCost?: number;
}

function parseAmountUsd(text: string): number {
  if (/^(\d+\.?\d*|\.\d+)$/.test(text)) return Number(text);
  throw new InvalidArgumentError("It must be a number of US dollars, such as 2.50.");
}

const tapeOptions = (): Option[] => [
  new Option("--record", "call live models for what the tapes lack, and add it").conflicts(["rerecord", "live"]),
  new Option("--rerecord", "call live models for everything, and replace the tapes").conflicts("live"),
  new Option("--live", "call live models, and neither read nor write tapes").conflicts("prune"),
  new Option("--prune", "delete unused recordings, and the tapes of removed scenarios"),
  new Option("--concurrency <n>", "requests in flight at each provider").argParser(
    wholeNumberParser(1, MAX_LIVE_RUNS_PER_WORKER),
  ),
  new Option("--max-cost <usd>", "send no request once live calls have cost this much").argParser(parseAmountUsd),
];

/** `addsOnly` leaves out the flags that delete recordings. */
export function withTapeOptions(command: Command, { addsOnly = false } = {}): Command {
  const options = tapeOptions().filter(({ long }) => !addsOnly || (long !== "--rerecord" && long !== "--prune"));
  return options.reduce((rest, option) => rest.addOption(option), command.optionsGroup("Live models:"));
}

export function tapeSettingsFromFlags(flags: TapeFlags): TapeSettings {
  const tapes = (["record", "rerecord", "live"] as const).find((mode) => flags[mode]);
  return { tapes, prune: flags.prune, concurrency: flags.concurrency, maxCostUsd: flags.maxCost };
}

/** What the command really spent and changed, if anything. */
export function describeLiveCalls(totals: SuiteResult["live"]): string[] {
  const { calls, costUsd, unpriced, reused, recorded, pruned } = totals;
  const known = calls > 0 && formatDollars(costUsd);
  const unknown = `the price of ${toSingleLine([...unpriced].join(", "))} is unknown`;
  const cost = unpriced.size === 0 ? known : costUsd > 0 ? `over ${known}: ${unknown}` : unknown;
  const parts = [
    calls > 0 && `${countWithNoun(calls, "live call")} (${cost})`,
    reused > 0 && `${reused} reused from other variants`,
    recorded > 0 && `${countWithNoun(recorded, "call")} recorded`,
    pruned > 0 && `${countWithNoun(pruned, "call")} pruned`,
  ];
  return parts.some(Boolean) ? [parts.filter(Boolean).join(", ")] : [];
}
