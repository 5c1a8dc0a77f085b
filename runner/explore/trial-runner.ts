import type { Perturbation } from "../../engine/scenario/perturbation.ts";
import { type UnperturbedRun, unperturbedRunOf } from "../../simulators/faults/script-aligner.ts";
import type { RunJob, RunSettings } from "../run/execute.ts";
import { type RunResultWithProbe, replayOnlySettings, runWithPerturbationProbe } from "../run/perturbed.ts";
import type { UnperturbedFailures } from "../run/perturbed-failures.ts";

/** One run to try. */
export interface PerturbedTrial {
  trial: number;
  perturbations: readonly Perturbation[];
}

export const UNPERTURBED_TRIAL: PerturbedTrial = { trial: 1, perturbations: [] };

/** Does the runs of one search, without the scenario's `expect`, `check` and `scores`. */
export class TrialRunner {
  readonly #job: RunJob;
  readonly #settings: RunSettings;
  readonly #unperturbedRuns = new Map<number, UnperturbedRun>();
  /** The failures of the first trial with no perturbation. */
  #intended: UnperturbedFailures | undefined;

  constructor(job: RunJob, settings: RunSettings) {
    this.#job = { ...job, scenario: { ...job.scenario, expect: undefined, check: undefined, scores: undefined } };
    this.#settings = replayOnlySettings(settings);
  }

  /** The unperturbed runs that it is compared with are done first, if they have not been. */
  async run({ trial, perturbations }: PerturbedTrial): Promise<RunResultWithProbe> {
    const isPerturbed = perturbations.length > 0;
    if (trial > 1 && !this.#intended) await this.run(UNPERTURBED_TRIAL);
    if (isPerturbed && !this.#unperturbedRuns.has(trial)) await this.run({ trial, perturbations: [] });
    const job = { ...this.#job, key: { ...this.#job.key, trial }, unperturbed: this.#intended };
    const unperturbed = isPerturbed ? this.#unperturbedRuns.get(trial) : undefined;
    const run = await runWithPerturbationProbe(job, perturbations, { settings: this.#settings }, unperturbed);
    if (!isPerturbed) this.#unperturbedRuns.set(trial, unperturbedRunOf(run.result));
    else if (run.result.observed)
      run.result.observed.perturbation = run.probe.observations(perturbations, this.#intended?.failures ?? []);
    this.#intended ??= { failures: run.result.failures, areIntended: true };
    return run;
  }
}
