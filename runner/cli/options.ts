/** What several commands share. */
import { Argument, InvalidArgumentError, Option } from "commander";
import { DEFAULT_DATABASE } from "../../engine/scenario/defaults.ts";

export function wholeNumberParser(least: number, most: number = Number.MAX_SAFE_INTEGER): (text: string) => number {
  return (text) => {
    const value = /^\d+$/.test(text) ? Number(text) : Number.NaN;
    if (value >= least && value <= most) return value;
    throw new InvalidArgumentError(
      `It must be a whole number from ${least}${most < Number.MAX_SAFE_INTEGER ? ` to ${most}` : " up"}.`,
    );
  };
}

export const collectRepeatedOption = (value: string, previous: string[] = []): string[] => [...previous, value];

export const databaseOption = (): Option => new Option("--db <file>", "the results database").default(DEFAULT_DATABASE);
export const batchOption = (): Option =>
  new Option("--batch <id>", "the batch to read; by default the latest").argParser(wholeNumberParser(1));
export const runIdArgument = (): Argument =>
  new Argument("[run]", "the run's id; by default the latest batch's first failure, or else its first run").argParser(
    wholeNumberParser(1),
  );
export const jsonOption = (): Option => new Option("--json", "print JSON instead of text");

export const formatHelpExamples = (...commands: string[]): string =>
  `\nExample:\n${commands.map((line) => `  ${line}`).join("\n")}`;

export function printJson(value: unknown): void {
  console.log(JSON.stringify(value, null, 2));
}
