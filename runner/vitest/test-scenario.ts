import { writeFileSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { Command } from "commander";
import { test } from "vitest";
import type { AnyState } from "../../engine/agents/definitions.ts";
import { parseInput } from "../../engine/input/parse-input.ts";
import { DEFAULT_SEED } from "../../engine/scenario/defaults.ts";
import { checkNames } from "../../engine/scenario/names.ts";
import { type Scenario, type ScenarioOptions, scenario, scenarioSchema } from "../../engine/scenario/scenario.ts";
import { type RunRecord, recordOf } from "../../engine/store/record.ts";
import { Store } from "../../engine/store/store.ts";
import { outcomeOf } from "../../reports/statistics/outcome.ts";
import { caseName } from "../../reports/statistics/tally.ts";
import { formatFailure } from "../../reports/terminal/failure.ts";
import { percent } from "../../reports/text.ts";
import { databaseOption, runCommand } from "../cli/options.ts";
import { applyConfig } from "../cli/project.ts";
import type { Settings } from "../run/execute.ts";
import { runJob } from "../run/perturbed.ts";
import { jobOf, type LoadedCase, planBatch } from "../run/plan.ts";
import { TAPE_FOLDER, tapeSettingsFromEnvironment } from "../run/tapes.ts";
import { joinBatch } from "./batch.ts";
import { wantedReplay } from "./replay.ts";

export interface TestOptions extends Settings {
  /** By default the scenario's own number, or one. */
  trials?: number;
  seed?: number;
  /** By default all. */
  variants?: string[];
  /** The results database, or `false` to store nothing. */
  db?: string | false;
  /** In real time, for all the trials of one test. By default there is none: a run that is stuck ends by itself. */
  timeoutMs?: number;
}

/** Trials in flight at once, which are then stored together. */
const TRIALS_AT_ONCE = 32;

type Scenarios<State> = Scenario | ScenarioOptions<State> | readonly Scenario[];

/** Declares a test for each scenario under each of its variants. It passes as `offbook run` would pass it. */
export function testScenario<State = AnyState>(scenarios: Scenarios<State>, options: TestOptions = {}): void {
  const { trials, variants, seed = DEFAULT_SEED, db = projectDatabase(), timeoutMs = 0, ...given } = options;
  const suite = [scenarios].flat().map((each) => ({ scenario: scenario(each as ScenarioOptions<State>), file: null }));
  for (const each of suite) checkNames(each.scenario);
  // Made here, so that Vitest points at the line that declared the test.
  const { stack: declaredAt = "" } = new Error();
  const replay = wantedReplay();

  for (const entry of planBatch(suite, { trials: checkTrials(trials), variants })) {
    const { scenario: name, variant } = entry.row;
    if (replay && (replay.key.scenario !== name || replay.key.variant !== variant)) continue;
    test(caseName(entry.row), { timeout: timeoutMs }, async ({ task, signal }) => {
      const file = relative(".", task.file.filepath);
      const settings = { tapeDir: join(dirname(file), TAPE_FOLDER), ...tapeSettingsFromEnvironment(), ...given };
      // The job names no file, since `offbook run` cannot record a test file's tapes and must not be suggested.
      const runTrial = async (trial: number, from: number = seed): Promise<RunRecord> =>
        recordOf(await runJob(jobOf(entry, trial, from), settings), file);
      if (replay) {
        settings.tapes = "replay";
        return writeFileSync(replay.out, JSON.stringify(await runTrial(replay.key.trial, replay.key.seed)));
      }
      const store = db === false ? undefined : new Store(db, { create: true });
      try {
        const batch = store && joinBatch(store, task, { ...entry.row, file }, seed);
        const keep = (records: RunRecord[]): string[] =>
          store?.add(batch as number, records).map((id) => runCommand("replay", id, store.path)) ?? [];
        const failure = await runTrials(entry, runTrial, keep, signal);
        if (failure) throw Object.assign(new Error(failure), { stack: declaredAt, name: "Offbook" });
      } finally {
        store?.close();
      }
    });
  }
}

/** The one that the commands will read. */
function projectDatabase(): string {
  const command = new Command().addOption(databaseOption());
  applyConfig(command);
  return command.opts().db;
}

const checkTrials = (trials: number | undefined): number | undefined =>
  parseInput(scenarioSchema.shape.trials, trials, "The option trials");

/** Gives the failure to show, if the trials do not pass. `keep` stores runs, and gives the command to replay each. */
async function runTrials(
  { row }: LoadedCase,
  runTrial: (trial: number) => Promise<RunRecord>,
  keep: (records: RunRecord[]) => string[],
  signal: AbortSignal,
): Promise<string | undefined> {
  const counts = { pass: 0, fail: 0, error: 0 };
  let first: string | undefined;
  for (let done = 0; done < row.trials; done += TRIALS_AT_ONCE) {
    signal.throwIfAborted();
    const length = Math.min(TRIALS_AT_ONCE, row.trials - done);
    const records = await Promise.all(Array.from({ length }, (_, index) => runTrial(done + index + 1)));
    const commands = keep(records);
    for (const [index, run] of records.entries()) {
      counts[run.verdict]++;
      if (run.verdict === "pass") continue;
      first ??= formatFailure(run, run.summary.failures, JSON.parse(run.eventsJson), commands[index]);
    }
  }
  const { minPassRate } = row.facts;
  if (outcomeOf(counts, minPassRate) === "pass") return undefined;
  const floor = minPassRate === undefined ? "" : `, and the floor is ${percent(minPassRate)}`;
  return `${row.trials > 1 ? `${counts.pass} of ${row.trials} trials passed${floor}.` : ""}\n\n${first}\n`;
}
