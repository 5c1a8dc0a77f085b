import { Command } from "commander";
import { InputError } from "../../../engine/input/errors.ts";
import { Store } from "../../../engine/store/store.ts";
import { formatTrend } from "../../../reports/trend/terminal.ts";
import { trendOf } from "../../../reports/trend/trend.ts";
import {
  collectRepeatedOption,
  databaseOption,
  formatHelpExamples,
  jsonOption,
  printJson,
  wholeNumberParser,
} from "../options.ts";

interface TrendFlags {
  db: string;
  last: number;
  variant?: string[];
  json?: boolean;
}

const DEFAULT_BATCH_COUNT = 10;

export default new Command("trend")
  .description("show pass rate, scores, latency and cost over batches, and where a scenario broke or turned flaky")
  .option("--last <n>", "how many of the latest batches to show", wholeNumberParser(1), DEFAULT_BATCH_COUNT)
  .option("--variant <name>", "count only this variant (repeatable)", collectRepeatedOption)
  .addOption(databaseOption())
  .addOption(jsonOption())
  .addHelpText("after", formatHelpExamples("offbook trend --last 20"))
  .action((flags: TrendFlags) => {
    using store = new Store(flags.db, { create: false });
    const trend = trendOf(store, {
      last: flags.last,
      includes: ({ variant }) => flags.variant?.includes(variant) ?? true,
    });
    if (trend.batches.length === 0) throw new InputError(`${flags.db} has no such runs.`);
    if (flags.json) printJson(trend);
    else console.log(formatTrend(trend));
  });
