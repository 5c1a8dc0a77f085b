import { constants } from "node:os";
import { Command, InvalidArgumentError } from "commander";
import { DEFAULT_SEED, MAX_TRIALS } from "../../../engine/scenario/defaults.ts";
import type { Selection } from "../../../engine/store/selection.ts";
import { type Shard, Store } from "../../../engine/store/store.ts";
import { describeSelection } from "../../../reports/headlines.ts";
import type { GateOptions } from "../../suite/gate.ts";
import { runSuite } from "../../suite/run-suite.ts";
import { describeFailuresLeft, failedCasesToRun } from "../failed-flag.ts";
import { gateOptions } from "../gate-flags.ts";
import {
  collectRepeatedOption,
  databaseOption,
  formatHelpExamples,
  jsonOption,
  printJson,
  wholeNumberParser,
} from "../options.ts";
import { type ReportTarget, reportOption, writeReports } from "../report-flags.ts";
import { RunReporter } from "../run-reporter.ts";
import { namePatternOption, type SelectionFlags, selectionFromFlags, tagOption } from "../selection-flags.ts";
import { describeLiveCalls, type TapeFlags, tapeSettingsFromFlags, withTapeOptions } from "../tape-flags.ts";
import {
  inProcessOption,
  repeatSideEffectsOption,
  timeoutOption,
  type WorkerFlags,
  workerOptionsFromFlags,
  workersOption,
} from "../worker-flags.ts";

interface RunFlags extends TapeFlags, WorkerFlags, SelectionFlags, GateOptions {
  db: string;
  trials?: number;
  seed: number;
  variant?: string[];
  shard?: Shard;
  label?: string;
  resume?: boolean;
  failed?: boolean;
  queue?: string;
  report?: ReportTarget[];
}

const runSubcommand = new Command("run")
  .description("run scenarios, and store every run")
  .argument("[paths...]", "scenario files, or folders that hold them", ["."])
  .addOption(databaseOption())
  .option("--trials <n>", "how often to run each scenario", wholeNumberParser(1, MAX_TRIALS))
  .option("--seed <n>", "the seed of all randomness", wholeNumberParser(0), DEFAULT_SEED)
  .addOption(namePatternOption())
  .addOption(tagOption())
  .option("--failed", "only what is failing in the database, with the seed and trials that it failed under")
  .option("--variant <name>", "run only this variant (repeatable)", collectRepeatedOption)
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
  .addHelpText("after", formatHelpExamples("offbook run scenarios --trials 5"))
  .action(async (paths: string[], flags: RunFlags, command: Command) => {
    const typed = (key: "seed" | "trials"): number | undefined =>
      command.getOptionValueSource(key) === "cli" ? flags[key] : undefined;
    const failed = flags.failed && failedCasesToRun(flags, { seed: typed("seed"), trials: typed("trials") });
    const selection = failed ? { ...selectionFromFlags(flags), failed } : selectionFromFlags(flags);
    const seed = selection?.failed?.at(-1)?.seed ?? flags.seed;
    process.exitCode = await runAndReport(paths, { ...flags, seed }, selection);
  });

for (const option of gateOptions()) runSubcommand.addOption(option.helpGroup("The regression gate:"));

export default withTapeOptions(runSubcommand);

async function runAndReport(paths: string[], flags: RunFlags, selection?: Selection): Promise<number> {
  const { settings, ...workers } = workerOptionsFromFlags(flags);
  const reporter = new RunReporter(flags.db, flags.json ? process.stderr : process.stdout);
  const { signal } = reporter;
  const options = { ...flags, ...workers, paths, variants: flags.variant, selection, signal };
  const { batch, tally, skipped, gate, live, tapeNotes } = await runSuite(
    { ...options, settings: { ...settings, ...tapeSettingsFromFlags(flags) } },
    reporter,
  );
  const summary = tally.summary();
  reporter.finish(batch, summary);
  const interruption = `Interrupted after ${summary.runs} of ${reporter.total} runs. The same command with --resume does the rest.`;
  const outcome = gate ?? {
    exitCode: 128 + constants.signals[signal.reason as NodeJS.Signals],
    lines: [interruption],
    changes: [],
  };
  if (selection) reporter.onMessage(`Chosen   ${describeSelection(selection)}`);
  for (const line of [...describeLiveCalls(live), ...tapeNotes, ...outcome.lines]) reporter.onMessage(line);
  if (flags.failed && gate && !flags.shard)
    for (const line of describeFailuresLeft(flags.db, batch)) reporter.onMessage(line);
  if (flags.json)
    printJson({ batch, ...summary, skipped, selection, ...(gate ? { changes: gate.changes } : { interrupted: true }) });
  if (flags.report) {
    using store = new Store(flags.db, { create: false });
    await writeReports(store, batch, flags.report, outcome);
  }
  return outcome.exitCode;
}

function parseShard(text: string): Shard {
  const [index = 0, count = 0] = /^(\d{1,4})\/(\d{1,4})$/.exec(text)?.slice(1).map(Number) ?? [];
  if (index < 1 || index > count)
    throw new InvalidArgumentError("It must be like 2/3: a share from 1 up, of how many.");
  return { index, count };
}
