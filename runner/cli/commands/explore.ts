import { Command } from "commander";
import { DEFAULT_SEED, MAX_TRIALS } from "../../../engine/scenario/defaults.ts";
import type { RunRecord } from "../../../engine/store/record.ts";
import { caseName } from "../../../reports/statistics/tally.ts";
import { formatCommandForRun } from "../../../reports/terminal/failure.ts";
import { ProgressBar } from "../../../reports/terminal/progress.ts";
import { colourText } from "../../../reports/terminal/text.ts";
import { countWithNoun, toSingleLine } from "../../../reports/text.ts";
import type { ExplorationResult } from "../../explore/explore.ts";
import { DEFAULT_EXPLORE_RUNS, exploreSuite } from "../../suite/explore-suite.ts";
import { saveFinding } from "../../suite/save-finding.ts";
import { formatExploration, formatFinding } from "../explore-output.ts";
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
}

/** The unperturbed runs, and a few more. */
const MIN_EXPLORE_RUNS = 10;

export default new Command("explore")
  .description(
    "perturb scenarios with hang-ups, interruptions, delays, faults and the model's other choices, and report what breaks",
  )
  .argument("[paths...]", "scenario files, or folders that hold them", ["."])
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
  .option("--save", "write each finding as a regression scenario, beside its original")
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
  .addHelpText("after", formatHelpExamples("offbook explore scenarios --save"))
  .action(async (paths: string[], flags: ExploreFlags) => {
    process.exitCode = await exploreAndReport(paths, flags);
  });

async function exploreAndReport(paths: string[], flags: ExploreFlags): Promise<number> {
  const progress = new ProgressBar(flags.json ? process.stderr : process.stdout);
  const say = (text: string): void => progress.print(text);
  const reports: ExplorationJson[] = [];
  const found: RunRecord[] = [];
  const skipped: object[] = [];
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
      onProgress: (done, total) =>
        progress.update(done, total, reports.filter((each) => each.broken || each.findings.length > 0).length),
      onMessage: say,
      onSkipped(planned, reason) {
        const { scenario, variant, file, facts } = planned;
        skipped.push({ scenario, variant, file, reason });
        const budgetNote = facts.remote
          ? " So does a budget: --runs says how many real conversations it may have."
          : "";
        say(
          `${colourText("yellow", "Skipped")}  ${toSingleLine(caseName(planned))}: ${toSingleLine(reason)}${budgetNote}\n`,
        );
      },
      onExplored(exploration, ids) {
        found.push(...exploration.findings.map(({ record }) => record));
        reports.push(reportExploration(exploration, ids, flags, say));
      },
    },
  ).finally(() => progress.finish());

  const findings = reports.flatMap((each) => each.findings);
  const broken = reports.filter((each) => each.broken).length;
  const runs = reports.reduce((total, each) => total + each.runs, 0);
  const counts = [
    colourText(findings.length > 0 ? "red" : "green", countWithNoun(findings.length, "finding")),
    `in ${countWithNoun(runs, "run")} of ${countWithNoun(reports.length, "scenario")}`,
    ...(broken > 0 ? [colourText("red", `(${broken} broken unperturbed)`)] : []),
    ...(skipped.length > 0 ? [colourText("yellow", `(${skipped.length} skipped)`)] : []),
  ];
  say(`Explored ${counts.join(" ")}\n${colourText("dim", `Stored   batch ${batch} in ${toSingleLine(flags.db)}`)}`);
  // Only now, since a worker that starts late must find the same files as the first.
  const saved = flags.save ? found.map(saveFinding) : [];
  for (const path of saved) say(`Saved    ${toSingleLine(path)}`);
  if (found.length > saved.length) say("The same command with --save keeps each finding as a regression scenario.");
  if (flags.json)
    printJson({ batch, runs, findings, saved, skipped, scenarios: reports.map(({ findings: _, ...rest }) => rest) });
  return findings.length + broken > 0 ? 1 : 0;
}

type ExplorationJson = { findings: object[]; broken: boolean; runs: number } & Record<string, unknown>;

/** Tells of one scenario, and gives what `--json` says of it. */
function reportExploration(
  exploration: ExplorationResult,
  [id, ...ids]: number[],
  flags: ExploreFlags,
  say: (text: string) => void,
): ExplorationJson {
  const { unperturbed, broken, runs, search, coverage } = exploration;
  const { scenario, variant, file, reason } = unperturbed;
  const findings = exploration.findings.map((finding, index) => {
    const { record, ...facts } = finding;
    const replay = formatCommandForRun("replay", ids[index] as number, flags.db);
    say(formatFinding(finding, replay));
    return { id: ids[index], scenario, variant, file, ...facts, digest: record.digest, replay };
  });
  say(formatExploration(exploration, formatCommandForRun("replay", id as number, flags.db)));
  return { id, scenario, variant, file, broken, reason, runs, ...search, coverage, findings };
}
