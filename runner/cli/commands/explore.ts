import { Command } from "commander";
import { DEFAULT_SEED, MAX_TRIALS } from "../../../engine/scenario/defaults.ts";
import { ProgressBar } from "../../../reports/terminal/progress.ts";
import { colourText } from "../../../reports/terminal/text.ts";
import { countWithNoun, toSingleLine } from "../../../reports/text.ts";
import { DEFAULT_EXPLORE_RUNS, exploreSuite } from "../../suite/explore-suite.ts";
import { ExploreTally } from "../../suite/explore-tally.ts";
import { saveFinding } from "../../suite/save-finding.ts";
import { exploreJson } from "../explore-json.ts";
import { formatExploration, formatExploreSummary, formatFinding, formatSkipped } from "../explore-output.ts";
import { baselineOptions } from "../gate-flags.ts";
import {
  collectRepeatedOption,
  databaseOption,
  formatHelpExamples,
  jsonOption,
  printJson,
  wholeNumberParser,
} from "../options.ts";
import { namePatternOption, type SelectionFlags, selectionFromFlags, tagOption } from "../selection-flags.ts";
import {
  inProcessOption,
  repeatSideEffectsOption,
  timeoutOption,
  type WorkerFlags,
  workerOptionsFromFlags,
  workersOption,
} from "../worker-flags.ts";

interface ExploreFlags extends WorkerFlags, SelectionFlags {
  db: string;
  runs?: number;
  time?: number;
  seed: number;
  variant?: string[];
  save?: boolean;
  modelChoices: boolean;
  baseline?: string | false;
  updateBaseline?: boolean;
}

/** The unperturbed runs, and a few more. */
const MIN_EXPLORE_RUNS = 10;

const command = new Command("explore")
  .description(
    "perturb scenarios with hang-ups, interruptions, delays, faults and the model's other choices, and report what breaks",
  )
  .argument("[paths...]", "scenario files, folders that hold them, or a file that exports an agent", ["."])
  .option(
    "--runs <n>",
    `the most runs for each scenario; ${DEFAULT_EXPLORE_RUNS} unless --time is given`,
    wholeNumberParser(MIN_EXPLORE_RUNS, MAX_TRIALS),
  )
  .option("--time <seconds>", "the most real time for each scenario", wholeNumberParser(1))
  .option("--seed <n>", "the seed of all randomness", wholeNumberParser(0), DEFAULT_SEED)
  .addOption(namePatternOption())
  .addOption(tagOption())
  .option("--variant <name>", "explore only this variant (repeatable)", collectRepeatedOption)
  .option("--no-model-choices", "try only timing and faults, and no other tool calls or arguments")
  .option("--save", "write each new finding as a regression scenario, beside its original")
  .addOption(
    repeatSideEffectsOption(
      "search scenarios that reach an allowed host or start a process, which every run then does",
    ),
  )
  .addOption(databaseOption())
  .addOption(jsonOption())
  .addOption(workersOption())
  .addOption(timeoutOption())
  .addOption(inProcessOption())
  .addHelpText("after", formatHelpExamples("offbook explore scenarios --save", "offbook explore scenarios --baseline"))
  .action(async (paths: string[], flags: ExploreFlags) => {
    process.exitCode = await exploreAndReport(paths, flags);
  });
for (const option of baselineOptions(
  "fail only on findings that this file lacks",
  "add today's findings to the baseline",
))
  command.addOption(option);

export default command;

async function exploreAndReport(paths: string[], flags: ExploreFlags): Promise<number> {
  const baseline = flags.baseline
    ? new (await import("../../../reports/baseline/findings.ts")).FindingsBaseline(flags.baseline, flags.updateBaseline)
    : undefined;
  const progress = new ProgressBar(flags.json ? process.stderr : process.stdout);
  const say = (text: string): void => progress.print(text);
  const tally = new ExploreTally(baseline?.accepted);
  const batch = await exploreSuite(
    {
      ...flags,
      ...workerOptionsFromFlags(flags),
      paths,
      variants: flags.variant,
      selection: selectionFromFlags(flags),
      timeMs: flags.time && flags.time * 1000,
    },
    {
      onProgress(done, total, runs) {
        const notPassed = tally.scenarios.filter(({ verdict }) => verdict !== "pass").length;
        progress.update(done, total, notPassed, countWithNoun(runs, "run"));
      },
      onMessage: say,
      onSkipped(planned, reason) {
        const { scenario, variant, file } = planned;
        tally.skipped.push({ scenario, variant, file, reason });
        say(formatSkipped(planned, reason));
      },
      onExplored(exploration, ids) {
        const { scenario, unseenFindings } = tally.add(exploration, ids);
        for (const finding of unseenFindings) if (!finding.accepted) say(formatFinding(finding, flags.db));
        say(formatExploration(scenario, flags.db));
      },
    },
  ).finally(() => progress.finish());

  const { newFindings } = tally;
  if (flags.updateBaseline) baseline?.accept(tally.entriesToAccept());
  say(formatExploreSummary(tally, baseline));
  say(colourText("dim", `Stored   batch ${batch} in ${toSingleLine(flags.db)}`));
  // Only now, since a worker that starts late must find the same files as the first.
  const saved = flags.save ? newFindings.map(({ record }) => saveFinding(record)) : [];
  for (const path of saved) say(`Saved    ${toSingleLine(path)}`);
  const failsOnFindings = newFindings.length > 0 && !(baseline && flags.updateBaseline);
  if (failsOnFindings && !flags.save) say("The same command with --save keeps each finding as a regression scenario.");
  if (flags.json) printJson({ batch, ...exploreJson(tally, flags.db), saved });
  return failsOnFindings || !tally.isConclusive ? 1 : 0;
}
