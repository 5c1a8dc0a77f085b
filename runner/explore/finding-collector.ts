/** Turns a search's failed runs into findings. Every failure of a run counts, since the first may be an accepted one. */
import type { PerturbedScenarioFields } from "../../engine/scenario/perturbation.ts";
import type { RunResult } from "../../engine/scenario/result.ts";
import { recordOf } from "../../engine/store/record.ts";
import type { RunJob } from "../run/execute.ts";
import { type Finding, findingFromFailedRun, isAgentFailure, mergeFindingsOfOneRun } from "./finding.ts";
import type { SearchFrontier } from "./frontier.ts";
import { compareBySimplicity, simplerPerturbations } from "./shrink.ts";
import { FailureSignatureBuilder, type IdentifiedFailure } from "./signature.ts";
import type { PerturbedTrial } from "./trial-runner.ts";

/** What the collector needs of its search. */
export interface FindingSearchContext {
  run(trial: PerturbedTrial): Promise<RunResult>;
  runsSoFar(): number;
  maxRuns: number;
  singles(): SearchFrontier["singles"];
  keysOf(trial: PerturbedTrial): PerturbedScenarioFields;
  /** Called once for each signature. */
  onFound(finding: Finding): void;
}

interface FailedTrial extends PerturbedTrial {
  result: RunResult;
  found: IdentifiedFailure;
}

export class FindingCollector {
  readonly #search: FindingSearchContext;
  readonly #file: string | null;
  readonly #identifier: FailureSignatureBuilder;
  readonly #bySignature = new Map<string, Finding>();

  constructor({ scenario, file }: RunJob, search: FindingSearchContext) {
    this.#search = search;
    this.#file = file;
    this.#identifier = new FailureSignatureBuilder(scenario.always);
  }

  get findings(): Finding[] {
    return mergeFindingsOfOneRun(this.#bySignature.values());
  }

  /** Counts each known failure. One that is new, or has a simpler cause than before, is shrunk and confirmed. */
  async add(trial: PerturbedTrial, result: RunResult): Promise<void> {
    const search = this.#search;
    const run = search.runsSoFar();
    for (const found of this.#failuresOf(result)) {
      const known = this.#bySignature.get(found.signature);
      if (known) known.occurrences++;
      if (known && compareBySimplicity(trial.perturbations, known.perturbations, search.singles()) >= 0) continue;
      const { firstRun = run, occurrences = 1 } = known ?? {};
      const least = await this.#shrink({ ...trial, result, found });
      const repeatable = !this.#hasBudgetFor(1) || (await search.run(least)).digest === least.result.digest;
      const described = findingFromFailedRun(recordOf(least.result, this.#file), search.keysOf(least), least.found);
      const finding = { ...described, firstRun, occurrences, repeatable };
      this.#bySignature.set(found.signature, finding);
      if (!known) search.onFound(finding);
    }
  }

  async #shrink(failed: FailedTrial): Promise<FailedTrial> {
    for (const perturbations of simplerPerturbations(failed.perturbations)) {
      if (!this.#hasBudgetFor(2)) break;
      const result = await this.#search.run({ trial: failed.trial, perturbations });
      const found = this.#failuresOf(result).find(({ signature }) => signature === failed.found.signature);
      if (found) return this.#shrink({ trial: failed.trial, perturbations, result, found });
    }
    return failed;
  }

  #hasBudgetFor(runs: number): boolean {
    return this.#search.runsSoFar() + runs <= this.#search.maxRuns;
  }

  /** The first failure of each signature. */
  #failuresOf({ failures, events }: RunResult): IdentifiedFailure[] {
    const all = failures.filter(isAgentFailure).map((failure) => this.#identifier.identify(failure, events));
    return all.filter((each) => all.find(({ signature }) => signature === each.signature) === each);
  }
}
