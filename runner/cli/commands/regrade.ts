import { Command } from "commander";
import { findRegradeSource } from "../../suite/regrade.ts";
import { gateOptions } from "../gate-flags.ts";
import {
  collectRepeatedOption,
  databaseOption,
  formatHelpExamples,
  jsonOption,
  wholeNumberParser,
} from "../options.ts";
import { reportOption } from "../report-flags.ts";
import { runAndReport, type SuiteFlags } from "../run-and-report.ts";
import { namePatternOption, type SelectionFlags, selectionFromFlags, tagOption } from "../selection-flags.ts";
import { withTapeOptions } from "../tape-flags.ts";
import { inProcessOption, timeoutOption, workersOption } from "../worker-flags.ts";

interface RegradeFlags extends Omit<SuiteFlags, "seed">, SelectionFlags {
  batch?: number;
}

const regradeSubcommand = new Command("regrade")
  .description("grade stored runs by today's expectations, checks and scores, without running any agent")
  .argument("[paths...]", "only the scenarios of these files or folders; by default those of the batch", [])
  .addOption(databaseOption())
  .option("--batch <n>", "the batch whose runs to grade; by default the latest", wholeNumberParser(1))
  .addOption(namePatternOption())
  .addOption(tagOption())
  .option("--variant <name>", "grade only this variant (repeatable)", collectRepeatedOption)
  .option("--label <text>", "a name for the new batch, to find it by later")
  .addOption(reportOption())
  .addOption(jsonOption())
  .optionsGroup("Large batches:")
  .addOption(workersOption())
  .addOption(timeoutOption())
  .addOption(inProcessOption())
  .addHelpText("after", formatHelpExamples('offbook regrade --label "with the tone score"'))
  .action(async (_: string[], flags: RegradeFlags, { args }: Command) => {
    // The config's paths are no choice among the batch's runs.
    const paths = args.length > 0 ? args : undefined;
    const regrade = findRegradeSource(flags.db, { batch: flags.batch, paths, variants: flags.variant });
    const { seed, trials, variants, paths: batchPaths } = regrade.batch.options;
    const suiteFlags = { ...flags, seed, trials, variant: flags.variant ?? variants, regrade };
    process.exitCode = await runAndReport(paths ?? batchPaths, suiteFlags, selectionFromFlags(flags));
  });

for (const option of gateOptions()) regradeSubcommand.addOption(option.helpGroup("The regression gate:"));

export default withTapeOptions(regradeSubcommand, { addsOnly: true });
