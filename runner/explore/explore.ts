/** The exploration of one scenario: each perturbation alone, then combinations, until the budget is spent. */

import { scenarioIdOf } from "../../engine/scenario/lineage.ts";
import type { PerturbedScenarioFields } from "../../engine/scenario/perturbation.ts";
import type { RunResult } from "../../engine/scenario/result.ts";
import { isExpectable } from "../../engine/scoring/expected-failures.ts";
import { type RunRecord, recordOf } from "../../engine/store/record.ts";
import type { Failure } from "../../engine/trace/failure.ts";
import { flowCoverageOf } from "../../engine/trace/flow.ts";
import { type Random, randomStream } from "../../engine/world/random.ts";
import { realTimers } from "../../engine/world/real.ts";
import { type Coverage, CoverageTally } from "../../reports/coverage/coverage.ts";
import { describePerturbations } from "../../simulators/faults/describe.ts";
import { type UnperturbedRun, unperturbedRunOf } from "../../simulators/faults/script-aligner.ts";
import { loadPrivateFaker } from "../../simulators/private-faker.ts";
import { executeJob, type RunJob, type RunSettings } from "../run/execute.ts";
import { type RunResultWithProbe, replayOnlySettings, runWithPerturbationProbe } from "../run/perturbed.ts";
import { isSameFailure, type UnperturbedFailures } from "../run/perturbed-failures.ts";
import { type PerturbationCandidate, perturbationCandidates } from "./candidates.ts";
import { departureCandidates } from "./departures.ts";
import {
  agentFailureIn,
  type Finding,
  failureSignature,
  findingFromFailedRun,
  sideEffectFailureIn,
} from "./finding.ts";
import { type CandidateLister, type ChosenPerturbedTrial, type PerturbedTrial, SearchFrontier } from "./frontier.ts";

export interface ExploreBudget {
  /** Every run counts: the unperturbed ones, and those that shrink a finding. */
  runs: number;
  /** Real time. */
  timeMs?: number;
  /** Otherwise each run is stopped before its first side effect. */
  repeatSideEffects?: boolean;
  /** False holds the model to the choices that it made unperturbed. */
  modelChoices?: boolean;
}

/** Plain data, so that it can come from a worker. */
export interface ExplorationResult {
  /** The scenario as it is written. */
  unperturbed: RunRecord;
  /** It fails with no perturbation, by more than its `expect` and `check`, so nothing was tried. */
  broken: boolean;
  /** Set if it has a side effect with no perturbation, so that nothing was tried. It names the target. */
  skipReason?: string;
  runs: number;
  /** Null if a run killed its worker. */
  search: SearchStats | null;
  findings: Finding[];
  coverage: Coverage;
}

export interface SearchStats {
  hasAlways: boolean;
  singles: { tried: number; of: number };
  combinations: number;
  /** Distinct sequences of transitions and tool results. */
  paths: number;
  /** The runs that could not be judged, and why the first could not. */
  notExplored: { runs: number; example: string | null };
  /** The runs that were stopped before a side effect, and the cause of the first. */
  stoppedAtSideEffect: { runs: number; example: string | null };
}

/** Sent to the supervisor before each run and after each finding, so that both survive a killed worker. */
export type SearchUpdate = { next: PerturbedScenarioFields } | { found: Finding };
type SearchUpdateListener = (news: SearchUpdate) => void;

/** Further trials, for a scenario whose tools or latencies are random. */
const MAX_UNPERTURBED_TRIALS = 20;

export async function exploreScenario(
  job: RunJob,
  budget: ExploreBudget,
  settings: RunSettings,
  onUpdate: SearchUpdateListener = () => {},
): Promise<ExplorationResult> {
  const faker = budget.modelChoices === false ? undefined : await loadPrivateFaker();
  const candidatesOf: CandidateLister = (run) => [
    ...perturbationCandidates(run),
    ...(faker ? departureCandidates(run, faker) : []),
  ];
  return new PerturbationSearch(job, budget, settings, onUpdate, candidatesOf).explore();
}

class PerturbationSearch {
  readonly #job: RunJob;
  readonly #budget: ExploreBudget;
  readonly #settings: RunSettings;
  readonly #onUpdate: SearchUpdateListener;
  readonly #candidatesOf: CandidateLister;
  readonly #startMs = realTimers.nowMs();
  readonly #random: Random;
  readonly #frontier: SearchFrontier;
  readonly #coverage = new CoverageTally();
  readonly #unperturbedRuns = new Map<number, UnperturbedRun>();
  readonly #findings = new Map<string, Finding>();
  readonly #notExplored: SearchStats["notExplored"] = { runs: 0, example: null };
  readonly #stoppedAtSideEffect: SearchStats["stoppedAtSideEffect"] = { runs: 0, example: null };
  readonly #singles = { tried: 0, of: 0 };
  #intended: UnperturbedFailures | undefined;
  #combinations = 0;
  #runs = 0;

  constructor(
    job: RunJob,
    budget: ExploreBudget,
    settings: RunSettings,
    onUpdate: SearchUpdateListener,
    candidatesOf: CandidateLister,
  ) {
    this.#candidatesOf = candidatesOf;
    this.#job = { ...job, onSideEffect: budget.repeatSideEffects ? job.onSideEffect : () => false };
    this.#budget = budget;
    this.#settings = replayOnlySettings(settings);
    this.#onUpdate = onUpdate;
    this.#random = randomStream(`explore\0${job.key.seed}\0${scenarioIdOf(job.scenario)}`);
    this.#frontier = new SearchFrontier(this.#random, candidatesOf);
  }

  async explore(): Promise<ExplorationResult> {
    const plain = { trial: 1, perturbations: [] };
    this.#announce(plain);
    const written = await executeJob(this.#job, this.#settings);
    const first = await this.#run(plain);
    const { failures } = first.result;
    const isIntended = (found: Failure): boolean =>
      isExpectable(found.code) && !written.failures.some((other) => isSameFailure(found, other));
    const broken = !failures.every(isIntended);
    this.#intended = { failures, areIntended: true };
    if (!broken) await this.#search(first);
    // If only `check` has a side effect, the search is not affected, since it leaves `check` out.
    const showsFirst = (broken && written.verdict === "pass") || sideEffectFailureIn(written.failures);
    return {
      unperturbed: recordOf(showsFirst ? first.result : written, this.#job.file),
      broken,
      skipReason: sideEffectFailureIn(first.result.failures)?.message,
      runs: this.#runs,
      search: {
        hasAlways: this.#job.scenario.always !== undefined,
        singles: this.#singles,
        combinations: this.#combinations,
        paths: this.#frontier.paths.size,
        notExplored: this.#notExplored,
        stoppedAtSideEffect: this.#stoppedAtSideEffect,
      },
      findings: [...this.#findings.values()],
      coverage: this.#coverage.coverage(),
    };
  }

  async #search(first: RunResultWithProbe): Promise<void> {
    this.#frontier.cover(first);
    const singles = this.#candidatesOf(first);
    this.#singles.of = singles.length;
    // If they cannot all be tried, a sample must not be all hang-ups.
    const fits = singles.length < this.#budget.runs - this.#runs && this.#budget.timeMs === undefined;
    for (const { perturbation, kind } of fits ? singles : this.#shuffled(singles)) {
      if (!(await this.#try({ trial: 1, perturbations: [perturbation], kind }))) return;
      this.#singles.tried++;
    }
    for (let trial = 2; trial <= (this.#job.scenario.model?.samples ?? MAX_UNPERTURBED_TRIALS); trial++) {
      const result = await this.#try({ trial, perturbations: [], kind: "" });
      if (!result || result.verdict === "error" || (trial === 3 && result.digest === first.result.digest)) break;
    }
    for (let choice = this.#frontier.next(); choice && (await this.#try(choice)); choice = this.#frontier.next()) {
      this.#combinations++;
    }
  }

  #shuffled(candidates: readonly PerturbationCandidate[]): PerturbationCandidate[] {
    const drawn = candidates.map((candidate) => ({ candidate, order: this.#random() }));
    return drawn.sort((a, b) => a.order - b.order).map(({ candidate }) => candidate);
  }

  /** Runs and judges one case, unless the budget would not also cover shrinking and confirming it. */
  async #try(choice: ChosenPerturbedTrial): Promise<RunResult | undefined> {
    const { runs, timeMs = Number.POSITIVE_INFINITY } = this.#budget;
    if (this.#runs + 2 + choice.perturbations.length ** 2 > runs || realTimers.nowMs() - this.#startMs > timeMs)
      return undefined;
    const run = await this.#run(choice);
    const { result, probe } = run;
    this.#frontier.add(choice, run);
    const fault = agentFailureIn(result.failures);
    if (fault) await this.#report(choice, result, fault);
    const isUnrecordedTrial = choice.perturbations.length === 0 && result.failures[0]?.code === "bench.tape-miss";
    if (fault || result.verdict === "pass" || isUnrecordedTrial) return result;

    const unjudged = sideEffectFailureIn(result.failures) ? this.#stoppedAtSideEffect : this.#notExplored;
    unjudged.runs++;
    unjudged.example ??= `${describePerturbations(choice.perturbations, choice.trial)}: ${result.reason}`;
    // The failure may not be the script's fault. A hang-up before the script diverges shows whether it is.
    const { divergedAt = -1, fired } = probe;
    const leave = perturbationCandidates(run).findLast(({ kind, seq }) => kind === "hangsUp" && seq <= divergedAt);
    if (leave && leave.seq >= Math.max(...fired.values()) && choice.kind !== "hangsUp") {
      await this.#try({ ...choice, perturbations: [...choice.perturbations, leave.perturbation], kind: leave.kind });
    }
    return result;
  }

  /** Counts a known failure. A new one is shrunk, by dropping perturbations while it still occurs. */
  async #report(found: PerturbedTrial, result: RunResult, failure: Failure): Promise<void> {
    const signature = failureSignature(failure);
    const known = this.#findings.get(signature);
    if (known) return void known.occurrences++;
    const firstRun = this.#runs;
    let least = { ...found, result, failure };
    for (let index = 0; least.perturbations.length > 1 && index < least.perturbations.length; index++) {
      const fewer = { trial: least.trial, perturbations: least.perturbations.toSpliced(index, 1) };
      const tried = (await this.#run(fewer)).result;
      const fault = agentFailureIn(tried.failures);
      if (fault && failureSignature(fault) === signature)
        [least, index] = [{ ...fewer, result: tried, failure: fault }, -1];
    }
    const repeatable = (await this.#run(least)).result.digest === least.result.digest;
    const record = recordOf(least.result, this.#job.file);
    const finding = { ...findingFromFailedRun(record, this.#keysOf(least), least.failure), firstRun, repeatable };
    // Agents that keep state between runs can fail in two ways for one cause, and a cause is a finding's name.
    if ([...this.#findings.values()].some(({ cause }) => cause === finding.cause)) return;
    this.#findings.set(signature, finding);
    this.#onUpdate({ found: finding });
  }

  async #run({ trial, perturbations }: PerturbedTrial): Promise<RunResultWithProbe> {
    this.#announce({ trial, perturbations });
    const scenario = { ...this.#job.scenario, expect: undefined, check: undefined, scores: undefined };
    const job = { ...this.#job, scenario, key: { ...this.#job.key, trial }, unperturbed: this.#intended };
    const unperturbed = perturbations.length > 0 ? this.#unperturbedRuns.get(trial) : undefined;
    const run = await runWithPerturbationProbe(job, perturbations, { settings: this.#settings }, unperturbed);
    if (perturbations.length === 0) this.#unperturbedRuns.set(trial, unperturbedRunOf(run.result));
    this.#coverage.add(flowCoverageOf(run.result.events));
    return run;
  }

  #announce(next: PerturbedTrial): void {
    this.#runs++;
    this.#onUpdate({ next: this.#keysOf(next) });
  }

  #keysOf({ trial, perturbations }: PerturbedTrial): PerturbedScenarioFields {
    const { scenario, variant, seed } = this.#job.key;
    return { perturb: perturbations, basedOn: { scenario, variant, trial, seed } };
  }
}
