import { Command, InvalidArgumentError, Option } from "commander";
import { DEFAULT_SEED, MAX_TRIALS } from "../../../engine/scenario/defaults.ts";
import type { Shard } from "../../../engine/store/store.ts";
import { applyConfigDefaults } from "../config-defaults.ts";
import { failedCasesToRun } from "../failed-flag.ts";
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
import type { WatchedCommand } from "../watch.ts";
import { inProcessOption, repeatSideEffectsOption, timeoutOption, workersOption } from "../worker-flags.ts";

type RunFlags = SuiteFlags & SelectionFlags & { watch?: boolean };

/** These keep old code loaded, split one batch, or would spend money or rewrite files at each save. */
const FLAGS_REFUSED_WITH_WATCH = "inProcess shard resume queue json failed updateBaseline prune rerecord live".split(
  " ",
);

function createRunCommand(): Command {
  const command = new Command("run")
    .description("run scenarios, and store every run")
    .argument("[paths...]", "scenario files, or folders that hold them", ["."])
    .addOption(databaseOption())
    .option("--trials <n>", "how often to run each scenario", wholeNumberParser(1, MAX_TRIALS))
    .option("--seed <n>", "the seed of all randomness", wholeNumberParser(0), DEFAULT_SEED)
    .addOption(namePatternOption())
    .addOption(tagOption())
    .option("--failed", "only what is failing in the database, with the seed and trials that it failed under")
    .option("--variant <name>", "run only this variant (repeatable)", collectRepeatedOption)
    .addOption(
      new Option("--watch", "keep going, and run again the scenarios that depend on a file that changes").conflicts(
        FLAGS_REFUSED_WITH_WATCH,
      ),
    )
    .option("--label <text>", "a name for the batch, to find it by later")
    .addOption(reportOption())
    .addOption(jsonOption())
    .optionsGroup("Large batches:")
    .addOption(workersOption())
    .addOption(timeoutOption())
    .addOption(inProcessOption())
    .addOption(repeatSideEffectsOption("after a crash, also try again the runs that had reached an allowed host"))
    .option("--shard <i/n>", "run only share i of n, counting from 1", parseShard)
    .option("--resume", "finish the latest batch of these scenarios")
    .option("--queue <url>", "have `offbook worker` processes do the runs, through this Redis")
    .addHelpText("after", formatHelpExamples("offbook run scenarios --trials 5"));
  for (const option of gateOptions()) command.addOption(option.helpGroup("The regression gate:"));
  return withTapeOptions(command);
}

export default createRunCommand().action(async (paths: string[], flags: RunFlags, command: Command) => {
  if (flags.watch) {
    const { watchAndReport } = await import("../watch.ts");
    process.exitCode = await watchAndReport(() => parseRunArgsWithCurrentConfig(process.argv.slice(3)));
    return;
  }
  const typed = (key: "seed" | "trials"): number | undefined =>
    command.getOptionValueSource(key) === "cli" ? flags[key] : undefined;
  const failed = flags.failed && failedCasesToRun(flags, { seed: typed("seed"), trials: typed("trials") });
  const selection = failed ? { ...selectionFromFlags(flags), failed } : selectionFromFlags(flags);
  const seed = selection?.failed?.at(-1)?.seed ?? flags.seed;
  process.exitCode = await runAndReport(paths, { ...flags, seed }, selection);
});

/** Reads the words after `run` over the config as it is now. */
function parseRunArgsWithCurrentConfig(words: string[]): WatchedCommand {
  const command = createRunCommand();
  applyConfigDefaults(command);
  const flags = command.parse(words, { from: "user" }).opts<RunFlags>();
  return { paths: command.processedArgs[0], flags, selection: selectionFromFlags(flags) };
}

function parseShard(text: string): Shard {
  const [index = 0, count = 0] = /^(\d{1,4})\/(\d{1,4})$/.exec(text)?.slice(1).map(Number) ?? [];
  if (index < 1 || index > count)
    throw new InvalidArgumentError("It must be like 2/3: a share from 1 up, of how many.");
  return { index, count };
}
