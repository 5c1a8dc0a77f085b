/** A worker's part in `explore`: its own search, or runs of another worker's. */
import { type ExplorationResult, type ExploreBudget, exploreScenario, type SearchUpdate } from "../explore/explore.ts";
import { Lookahead, type NumberedTrial, type PassedRunOutlines } from "../explore/lookahead.ts";
import { outlineOf } from "../explore/outline.ts";
import { TrialRunner } from "../explore/trial-runner.ts";
import { largeDataChangeDetector } from "../load/modules/file-modules.ts";
import type { RunJob, RunSettings } from "../run/execute.ts";
import { muteOutputOfRuns } from "./mute-runs.ts";

export class Explorer {
  /** By the entry of the plan, for the search in progress. */
  readonly lookaheads = new Map<number, Lookahead>();
  readonly #jobOf: (entry: number) => RunJob;
  readonly #settings: RunSettings;
  /** Kept between calls of `runAhead`, with its unperturbed runs. */
  #latest: { entry: number; runner: TrialRunner } | undefined;

  constructor(jobOf: (entry: number) => RunJob, settings: RunSettings) {
    this.#jobOf = jobOf;
    this.#settings = settings;
  }

  /** A scenario that is a perturbation already is not explored. */
  async explore(
    entry: number,
    budget: ExploreBudget,
    onUpdate: (update: SearchUpdate) => void,
  ): Promise<ExplorationResult | undefined> {
    const job = this.#jobOf(entry);
    if (job.scenario.perturb || job.scenario.basedOn) return undefined;
    let hadSideEffect = false;
    job.onSideEffect = () => {
      hadSideEffect = true;
      return true;
    };
    const lookahead = new Lookahead();
    this.lookaheads.set(entry, lookahead);
    using _ = muteOutputOfRuns();
    for (largeDataChangeDetector.check(); ; lookahead.clear()) {
      const found = await exploreScenario(job, budget, this.#settings, onUpdate, lookahead);
      // If its runs changed a module's large data, the search is done again with a copy of that module for each run.
      if (largeDataChangeDetector.check() && !hadSideEffect) continue;
      this.lookaheads.delete(entry);
      return found;
    }
  }

  /** Each run is stopped before its first side effect, since the search may do it too. */
  async runAhead(entry: number, trials: readonly NumberedTrial[]): Promise<PassedRunOutlines> {
    if (this.#latest?.entry !== entry) {
      const job = { ...this.#jobOf(entry), onSideEffect: () => false };
      this.#latest = { entry, runner: new TrialRunner(job, this.#settings) };
    }
    using _ = muteOutputOfRuns();
    const passed: PassedRunOutlines = [];
    for (const trial of trials) {
      const run = await this.#latest.runner.run(trial);
      if (run.result.verdict === "pass") passed.push([trial.id, JSON.stringify(outlineOf(run))]);
    }
    if (!largeDataChangeDetector.check()) return passed;
    // Any of these runs may have read another's change to a module's large data.
    this.#latest = undefined;
    return [];
  }
}
