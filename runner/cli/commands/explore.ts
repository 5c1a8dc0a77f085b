import { availableParallelism } from "node:os";
import { Command } from "commander";
import { InputError } from "../../../engine/input/errors.ts";
import { DEFAULT_SEED, MAX_TRIALS } from "../../../engine/scenario/defaults.ts";
import type { PlannedCase, RunRecord } from "../../../engine/store/record.ts";
import type { BatchOptions, Store } from "../../../engine/store/store.ts";
import { Progress } from "../../../reports/terminal/progress.ts";
import { paint } from "../../../reports/terminal/text.ts";
import { oneLine, plural } from "../../../reports/text.ts";
import type { Budget, Exploration } from "../../explore/explore.ts";
import { exploreInPool } from "../../suite/explore-in-pool.ts";
import { saveFinding } from "../../suite/save-finding.ts";
import { Pool } from "../../workers/pool.ts";
import { formatExploration, formatFinding } from "../explore-output.ts";
import {
  databaseOption,
  example,
  jsonOption,
  printJson,
  repeatable,
  runCommand,
  wholeNumber,
  withStore,
} from "../options.ts";
import {
  inProcessOption,
  limitsOf,
  poolOptionsOf,
  timeoutOption,
  type WorkerFlags,
  workersOption,
} from "../worker-flags.ts";

interface Flags extends WorkerFlags {
  db: string;
  runs?: number;
  time?: number;
  seed: number;
  variant?: string[];
  save?: boolean;
}

const DEFAULT_RUNS = 2000;
/** The unperturbed runs, and a few more. */
const LEAST_RUNS = 10;

export default new Command("explore")
  .description("perturb scenarios with hang-ups, interruptions, delays and faults, and report what breaks")
  .argument("[paths...]", "scenario files, or folders that hold them", ["."])
  .option(
    "--runs <n>",
    `the most runs for each scenario; ${DEFAULT_RUNS} unless --time is given`,
    wholeNumber(LEAST_RUNS, MAX_TRIALS),
  )
  .option("--time <seconds>", "the most real time for each scenario", wholeNumber(1))
  .option("--seed <n>", "the seed of all randomness", wholeNumber(0), DEFAULT_SEED)
  .option("--variant <name>", "explore only this variant (repeatable)", repeatable)
  .option("--save", "write each finding as a regression scenario, beside its original")
  .addOption(databaseOption())
  .addOption(jsonOption())
  .addOption(workersOption())
  .addOption(timeoutOption())
  .addOption(inProcessOption())
  .addHelpText("after", example("offbook explore scenarios --save"))
  .action(async (paths: string[], flags: Flags) => {
    const options = { paths, seed: flags.seed, variants: flags.variant };
    const pool = await Pool.open({ options, settings: limitsOf(flags) }, poolOptionsOf(flags));
    try {
      process.exitCode = await withStore(flags.db, true, (store) => exploreInto(store, pool, options, flags));
    } finally {
      pool.close();
    }
  });

async function exploreInto(store: Store, pool: Pool, options: BatchOptions, flags: Flags): Promise<number> {
  const progress = new Progress(flags.json ? process.stderr : process.stdout, pool.loaded.plan.length);
  const say = (text: string): void => progress.print(text);
  const reports: Report[] = [];
  const found: RunRecord[] = [];
  let batch: number | undefined;
  for (const [entry, pending] of exploreAll(pool, flags).entries()) {
    progress.update(entry, reports.filter((each) => each.broken || each.findings.length > 0).length);
    const exploration = await pending;
    const row = pool.loaded.plan[entry] as PlannedCase;
    if (isTooCostly(row, flags))
      say(
        `Skipped  ${oneLine(row.scenario)}: each run is a real conversation with its server. --runs says how many it may have.`,
      );
    if (!exploration) continue;
    found.push(...exploration.findings.map(({ record }) => record));
    batch ??= store.beginBatch(options);
    reports.push(report(exploration, keep(store, batch, row, exploration), flags, say));
  }
  progress.finish();
  if (batch === undefined) {
    throw new InputError("Nothing was explored: every scenario here was skipped, or is a perturbation already.");
  }

  const findings = reports.flatMap((each) => each.findings);
  const broken = reports.filter((each) => each.broken).length;
  const runs = reports.reduce((total, each) => total + each.runs, 0);
  const counts = [
    paint(findings.length > 0 ? "red" : "green", plural(findings.length, "finding")),
    `in ${plural(runs, "run")} of ${plural(reports.length, "scenario")}`,
    ...(broken > 0 ? [paint("red", `(${broken} broken unperturbed)`)] : []),
  ];
  say(`Explored ${counts.join(" ")}\n${paint("dim", `Stored   batch ${batch} in ${oneLine(flags.db)}`)}`);
  // Only now, since a worker that starts late must find the same files as the first.
  const saved = flags.save ? found.map(saveFinding) : [];
  for (const path of saved) say(`Saved    ${oneLine(path)}`);
  if (found.length > saved.length) say("The same command with --save keeps each finding as a regression scenario.");
  if (flags.json)
    printJson({ batch, runs, findings, saved, scenarios: reports.map(({ findings: _, ...rest }) => rest) });
  return findings.length + broken > 0 ? 1 : 0;
}

/** An agent behind a URL may pay a provider for every run, so it gets no budget by default. */
const isTooCostly = ({ facts }: PlannedCase, { runs, time }: Flags): boolean =>
  facts.remote === true && (runs ?? time) === undefined;

/** A promise for each entry of the plan. Each worker takes the next scenario as it comes free. */
function exploreAll(pool: Pool, flags: Flags): Promise<Exploration | undefined>[] {
  const { runs, time, workers, inProcess } = flags;
  const budget: Budget =
    time === undefined ? { runs: runs ?? DEFAULT_RUNS } : { runs: runs ?? MAX_TRIALS, timeMs: time * 1000 };
  let free = inProcess ? 1 : (workers ?? availableParallelism());
  const waiting: (() => void)[] = [];
  return pool.loaded.plan.map((row, entry) => {
    if (isTooCostly(row, flags)) return Promise.resolve(undefined);
    const turn = free-- > 0 ? Promise.resolve() : new Promise<void>((resolve) => waiting.push(resolve));
    const pending = turn.then(() => exploreInPool(pool, entry, budget));
    // An error is raised when its turn comes to be reported.
    void pending.catch(() => {}).then(() => waiting.shift()?.());
    return pending;
  });
}

/** Stores the unperturbed run and then each finding, and gives their ids. */
function keep(store: Store, batch: number, row: PlannedCase, { unperturbed, findings }: Exploration): number[] {
  const records = [unperturbed, ...findings.map(({ record }) => record)];
  return store.atomically(() => {
    store.addPlan(
      batch,
      records.map(({ scenario }) => ({ ...row, scenario, trials: 1 })),
    );
    return store.add(batch, records);
  });
}

type Report = { findings: object[]; broken: boolean; runs: number } & Record<string, unknown>;

/** Tells of one scenario, and gives what `--json` says of it. */
function report(exploration: Exploration, [id, ...ids]: number[], flags: Flags, say: (text: string) => void): Report {
  const { unperturbed, broken, runs, search, coverage } = exploration;
  const { scenario, variant, file, reason } = unperturbed;
  const findings = exploration.findings.map((finding, index) => {
    const { record, ...facts } = finding;
    const replay = runCommand("replay", ids[index] as number, flags.db);
    say(formatFinding(finding, replay));
    return { id: ids[index], scenario, variant, file, ...facts, digest: record.digest, replay };
  });
  say(formatExploration(exploration, runCommand("replay", id as number, flags.db)));
  return { id, scenario, variant, file, broken, reason, runs, ...search, coverage, findings };
}
