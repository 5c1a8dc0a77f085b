import { Command } from "commander";
import { InputError } from "../../../engine/input/errors.ts";
import { Store } from "../../../engine/store/store.ts";
import { formatTrend } from "../../../reports/trend/terminal.ts";
import { trendOf } from "../../../reports/trend/trend.ts";
import { selectScenarios } from "../../run/select.ts";
import {
  collectRepeatedOption,
  databaseOption,
  formatHelpExamples,
  jsonOption,
  printJson,
  wholeNumberParser,
} from "../options.ts";
import { namePatternOption, type SelectionFlags, selectionFromFlags } from "../selection-flags.ts";

interface TrendFlags extends SelectionFlags {
  db: string;
  last: number;
  variant?: string[];
  json?: boolean;
}

const DEFAULT_BATCH_COUNT = 10;

export default new Command("trend")
  .description("show pass rate, scores, latency and cost over batches, and where a scenario broke or turned flaky")
  .option("--last <n>", "how many of the latest batches to show", wholeNumberParser(1), DEFAULT_BATCH_COUNT)
  .addOption(namePatternOption())
  .option("--variant <name>", "count only this variant (repeatable)", collectRepeatedOption)
  .addOption(databaseOption())
  .addOption(jsonOption())
  .addHelpText("after", formatHelpExamples("offbook trend --last 20"))
  .action((flags: TrendFlags) => {
    using store = new Store(flags.db, { create: false });
    const selection = selectionFromFlags(flags);
    const stored = selection ? store.batches().flatMap(({ id }) => store.plan(id)) : [];
    const chosen = selectScenarios(
      stored.map(({ scenario }) => ({ name: scenario })),
      selection,
    );
    const names = selection && new Set(chosen.map(({ name }) => name));
    const trend = trendOf(store, {
      last: flags.last,
      includes: ({ scenario, variant }) => (names?.has(scenario) ?? true) && (flags.variant?.includes(variant) ?? true),
    });
    if (trend.batches.length === 0) throw new InputError(`${flags.db} has no such runs.`);
    if (flags.json) printJson(trend);
    else console.log(formatTrend(trend));
  });
