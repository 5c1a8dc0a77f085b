import { writeFileSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { test } from "vitest";
import { z } from "zod";
import type { AnyState } from "../../engine/agents/definitions.ts";
import { InputError } from "../../engine/input/errors.ts";
import { parseInput } from "../../engine/input/parse-input.ts";
import { DEFAULT_DATABASE, DEFAULT_SEED } from "../../engine/scenario/defaults.ts";
import { type Scenario, type ScenarioOptions, scenario, scenarioSchema } from "../../engine/scenario/scenario.ts";
import { type PlannedCase, recordOf } from "../../engine/store/record.ts";
import { describeInexcusableTrials } from "../../reports/headlines.ts";
import { failsDespiteMinPassRate } from "../../reports/statistics/outcome.ts";
import { caseKey, caseName } from "../../reports/statistics/tally.ts";
import { formatCommandForRun, formatFailure } from "../../reports/terminal/failure.ts";
import { formatPercent } from "../../reports/text.ts";
import { processCoordinator } from "../../simulators/live/coordinator.ts";
import { readConfig } from "../run/config.ts";
import type { RunSettings } from "../run/execute.ts";
import { interceptExit } from "../run/intercept-exit.ts";
import { runJob } from "../run/perturbed.ts";
import { planBatch } from "../run/plan.ts";
import { extendRunOptionsSchema } from "../run/run.ts";
import { TAPE_FOLDER, tapeSettingsFromEnvironment } from "../run/tapes.ts";
import { runSuite } from "../suite/run-suite.ts";
import { replayRequestFromEnv } from "../suite/vitest-replay.ts";
import { identifyVitestProcess, joinBatch } from "./batch.ts";

export interface TestOptions extends RunSettings {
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

const testOptionsSchema = extendRunOptionsSchema<TestOptions>({
  trials: scenarioSchema.shape.trials,
  variants: z.array(z.string()),
  db: z.union([z.string(), z.literal(false)]),
  timeoutMs: z.number().nonnegative(),
});

type OneOrManyScenarios<State> = Scenario | ScenarioOptions<State> | readonly Scenario[];

/** Declares a test for each scenario under each of its variants. It passes as `offbook run` would pass it. */
export function testScenario<State = AnyState>(scenarios: OneOrManyScenarios<State>, options: TestOptions = {}): void {
  const {
    trials,
    variants,
    seed = DEFAULT_SEED,
    db = readConfig().get("db")?.[0] ?? DEFAULT_DATABASE,
    timeoutMs = 0,
    ...given
  } = parseInput(testOptionsSchema, options, "The options of testScenario()");
  const all = [scenarios].flat().map((each) => scenario(each as ScenarioOptions<State>));
  if (all.length === 0) throw new InputError("testScenario() was given an empty list, so it would test nothing.");
  // Made here, so that Vitest points at the line that declared the test.
  const { stack: declaredAt = "" } = new Error();
  const replay = replayRequestFromEnv();

  for (const planned of planBatch(
    all.map((each) => ({ scenario: each, file: "" })),
    { trials, variants },
  )) {
    const { scenario: name, variant, facts } = planned.row;
    if (replay && (replay.key.scenario !== name || replay.key.variant !== variant)) continue;
    test(caseName(planned.row), { timeout: timeoutMs }, async ({ task, signal }) => {
      interceptExit();
      const file = relative(".", task.file.filepath);
      const settings = { tapeDir: join(dirname(file), TAPE_FOLDER), ...tapeSettingsFromEnvironment(), ...given };
      if (replay) {
        const result = await runJob(
          { scenario: planned.scenario, file: null, key: replay.key },
          { ...settings, tapes: "replay" },
        );
        return writeFileSync(replay.out, JSON.stringify(recordOf(result, file)));
      }
      let failure = "";
      const vitest = identifyVitestProcess();
      const { tally, gate } = await runSuite(
        {
          ...{ paths: [], suite: [{ scenario: planned.base, file }], variants: [variant], trials, seed, vitest },
          ...{ db: db || ":memory:", settings, signal, timeoutMs, inProcess: true, coordinator: processCoordinator },
          joinBatch: db
            ? (store, [row]) => joinBatch(store, task, row as PlannedCase, { paths: [], seed, vitest })
            : undefined,
        },
        {
          onRun(run, { inexcusable }) {
            // The first trial that no floor excuses says more than an earlier one that a floor may.
            const decides = inexcusable === 1 && failsDespiteMinPassRate(run.verdict, run.summary.failures);
            if (run.verdict === "pass" || (failure && !(decides && facts.minPassRate !== undefined))) return;
            failure = formatFailure(
              run,
              run.summary.failures,
              JSON.parse(run.eventsJson ?? "[]"),
              db ? formatCommandForRun("replay", run.id, db) : undefined,
            );
          },
        },
      );
      if (gate?.exitCode === 0) return;
      const { pass, runs } = tally.summary();
      const inexcusable = tally.cases.get(caseKey(planned.row))?.inexcusable;
      const exception = inexcusable ? `, but ${describeInexcusableTrials(inexcusable)}` : "";
      const floor =
        facts.minPassRate === undefined ? "" : `, and the floor is ${formatPercent(facts.minPassRate)}${exception}`;
      const message = `${runs > 1 ? `${pass} of ${runs} trials passed${floor}.` : ""}\n\n${failure || gate?.lines.join("\n")}\n`;
      throw Object.assign(new Error(message), { stack: declaredAt, name: "Offbook" });
    });
  }
}
