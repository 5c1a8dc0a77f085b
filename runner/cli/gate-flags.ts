import { InvalidArgumentError, Option } from "commander";

const DEFAULT_BASELINE_FILE = "offbook.baseline.json";

/** Reads "10%" or "0.1". A bare "10" could be either 10% or 1,000%, so it is refused. */
export function parseFractionOrPercent(text: string): number {
  const [, number, percent] = /^(\d+\.?\d*|\.\d+)(%?)$/.exec(text) ?? [];
  if (percent) return Number(number) / 100;
  if (Number(number) < 1) return Number(number);
  throw new InvalidArgumentError("It must be a share such as 10% or 0.1.");
}

export const baselineOptions = (whatFails: string, whatUpdateDoes: string): Option[] => [
  new Option("--baseline [file]", whatFails).preset(DEFAULT_BASELINE_FILE),
  new Option("--no-baseline", "do without the baseline that the config names"),
  new Option("--update-baseline", whatUpdateDoes).implies({ baseline: DEFAULT_BASELINE_FILE }),
];

export const gateOptions = (): Option[] => [
  ...baselineOptions(
    "fail on flows or tool calls unlike this file's, a worse score, or a rise in cost or latency",
    "write the baseline instead",
  ),
  ...["cost", "latency"].map((name) =>
    new Option(`--max-${name}-rise <share>`, `how far a scenario's ${name} may rise (default: 10%)`)
      .argParser(parseFractionOrPercent)
      .implies({ baseline: DEFAULT_BASELINE_FILE }),
  ),
  new Option("--max-score-drop <share>", "how far a scenario's score may worsen (default: 10%)")
    .argParser(parseFractionOrPercent)
    .implies({ baseline: DEFAULT_BASELINE_FILE }),
];
