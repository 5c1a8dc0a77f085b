import { z } from "zod";
import type { AnyState } from "../../engine/agents/definitions.ts";
import { InputError } from "../../engine/input/errors.ts";
import { parseInput } from "../../engine/input/parse-input.ts";
import { DEFAULT_SEED } from "../../engine/scenario/defaults.ts";
import { unconfirmedNames } from "../../engine/scenario/names.ts";
import type { RunResult } from "../../engine/scenario/result.ts";
import {
  requireCaller,
  type Scenario,
  type ScenarioOptions,
  scenario,
  variantNames,
  withVariant,
} from "../../engine/scenario/scenario.ts";
import type { TraceEvent } from "../../engine/trace/events.ts";
import { flowCoverageOf } from "../../engine/trace/flow.ts";
import { coverageOfFlows } from "../../reports/coverage/coverage.ts";
import { unknownNameMessages } from "../../reports/coverage/names.ts";
import { TAPE_MODES } from "../../simulators/tapes/modes.ts";
import type { RunJob, RunSettings } from "./execute.ts";
import { interceptExit } from "./intercept-exit.ts";
import { runJob } from "./perturbed.ts";
import { tapeSettingsFromEnvironment } from "./tapes.ts";
import { providePlaceholderKeysUnderTestRunner } from "./test-runner-keys.ts";

providePlaceholderKeysUnderTestRunner();

export interface RunOptions extends RunSettings {
  /** By default the first. */
  variant?: string;
  /** Counts from 1. */
  trial?: number;
  seed?: number;
}

/** The options that `run()` and `testScenario()` share, with `more`. */
export const extendRunOptionsSchema = <Options>(more: z.ZodRawShape): z.ZodType<Options> =>
  z
    .strictObject({
      ...more,
      seed: z.int(),
      tapes: z.enum(TAPE_MODES),
      prune: z.boolean(),
      tapeDir: z.string(),
      concurrency: z.int().min(1),
      maxCostUsd: z.number().nonnegative(),
      ioLimitMs: z.number().positive(),
      repeatSideEffects: z.boolean(),
    })
    .partial() as z.ZodType as z.ZodType<Options>;

/** Built on first use, since the command line never needs it. */
const runOptionsSchema = z.lazy(() =>
  extendRunOptionsSchema<RunOptions>({ variant: z.string(), trial: z.int().min(1) }),
);

/** Runs a scenario once, in this thread, and stores nothing. It resolves whatever the verdict is, but rejects for a misspelt name. */
export async function run<State = AnyState>(
  given: Scenario | ScenarioOptions<State>,
  options: RunOptions = {},
): Promise<RunResult<State>> {
  const prepared = prepareRun(given, options, "run()");
  requireCaller(prepared.job.scenario);
  return (await runPrepared(prepared)) as RunResult<State>;
}

export interface PreparedRun {
  /** The scenario without its variant's overrides. */
  base: Scenario;
  job: RunJob;
  settings: RunSettings;
}

/** Checks the arguments of the function `functionName`. */
export function prepareRun<State>(
  given: Scenario | ScenarioOptions<State>,
  options: RunOptions,
  functionName: string,
): PreparedRun {
  const base = scenario(given as ScenarioOptions<State>);
  const parsed = parseInput(runOptionsSchema, options, `The options of ${functionName}`);
  const { variant = variantNames(base)[0] as string, trial = 1, seed = DEFAULT_SEED, ...settings } = parsed;
  const job = { scenario: withVariant(base, variant), file: null, key: { scenario: base.name, variant, trial, seed } };
  return { base, job, settings: { ...tapeSettingsFromEnvironment(), ...settings } };
}

export async function runPrepared({ base, job, settings }: PreparedRun): Promise<RunResult> {
  interceptExit();
  const result = await runJob(job, settings);
  const unknown =
    result.failures.find(({ code }) => code === "bench.unknown-name")?.message ??
    // A run that went wrong may simply not have got as far as the agent or tool. A missed fault is no such sign.
    (result.failures.every(({ code }) => code === "script.fault-missed") &&
      unknownNameMessage(job.scenario, base, result.events));
  if (unknown) throw new InputError(unknown);
  return result;
}

/** Describes the first name in `setup` that neither its definitions nor `events` have. */
export function unknownNameMessage(setup: Scenario, base: Scenario, events: readonly TraceEvent[]): string | undefined {
  const facts = { unconfirmedNames: unconfirmedNames(setup, base) };
  if (facts.unconfirmedNames.length === 0) return undefined;
  return unknownNameMessages([{ scenario: base.name, facts }], coverageOfFlows([flowCoverageOf(events)]))[0];
}
