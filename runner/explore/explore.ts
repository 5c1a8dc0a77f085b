/** The exploration of one scenario: it runs what the frontier chooses, until that or the budget is exhausted. */

import { describePerturbations } from "../../engine/scenario/describe-perturbation.ts";
import { scenarioIdOf } from "../../engine/scenario/lineage.ts";
import type { Perturbation, PerturbedScenarioFields } from "../../engine/scenario/perturbation.ts";
import type { RunResult } from "../../engine/scenario/result.ts";
import { isExpectable } from "../../engine/scoring/expected-failures.ts";
import { type RunRecord, recordOf } from "../../engine/store/record.ts";
import type { TraceEvent } from "../../engine/trace/events.ts";
import type { Failure } from "../../engine/trace/failure.ts";
import { flowCoverageOf } from "../../engine/trace/flow.ts";
import { randomStream } from "../../engine/world/random.ts";
import { realTimers } from "../../engine/world/real.ts";
import { type Coverage, CoverageTally } from "../../reports/coverage/coverage.ts";
import { loadPrivateFaker } from "../../simulators/private-faker.ts";
import { executeJob, type RunJob, type RunSettings } from "../run/execute.ts";
import { type RunResultWithProbe, replayOnlySettings } from "../run/perturbed.ts";
import { isSameFailure } from "../run/perturbed-failures.ts";
import { departureCandidates } from "./departures.ts";
import { divergenceAsDeparture, hangUpBeforeDivergence } from "./divergence.ts";
import { agentFailureIn, type Finding, sideEffectFailureIn } from "./finding.ts";
import { FindingCollector } from "./finding-collector.ts";
import { type CandidateLister, type ChosenPerturbedTrial, SearchFrontier } from "./frontier.ts";
import { Lookahead } from "./lookahead.ts";
import { outlineOf, type RunOutline } from "./outline.ts";
import { type PerturbedTrial, TrialRunner, UNPERTURBED_TRIAL } from "./trial-runner.ts";
import { UnexploredTools } from "./unexplored-tools.ts";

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
  /** Nothing was left to try: every perturbation, every pair, and every extension of a run that reached something new. */
  exhausted: boolean;
  /** Distinct sequences of transitions and tool results. */
  paths: number;
  /** The runs that could not be judged, and why the first could not. */
  notExplored: { runs: number; example: string | null };
  /** The runs that were stopped before a side effect, and the cause of the first. */
  stoppedAtSideEffect: { runs: number; example: string | null };
  /** The tools in which such runs stopped, and those that refused every call, each with its reason. */
  unexploredTools: string[];
}

/** Sent to the supervisor before each run and after each finding, so that both survive a killed worker. */
export type SearchUpdate = { next: PerturbedScenarioFields } | { found: Finding };
type SearchUpdateListener = (news: SearchUpdate) => void;

/** Further trials, for a scenario whose tools or latencies are random. */
const MAX_UNPERTURBED_TRIALS = 20;
const RUNS_BEFORE_UNPERTURBED_TRIALS = 60;
/** What the single perturbations leave of the budget for shrinking, when they must hurry to fit in it. */
const RUNS_KEPT_FOR_SHRINKING = 30;

export async function exploreScenario(
  job: RunJob,
  budget: ExploreBudget,
  settings: RunSettings,
  onUpdate: SearchUpdateListener = () => {},
  lookahead = new Lookahead(),
): Promise<ExplorationResult> {
  const faker = budget.modelChoices === false ? undefined : await loadPrivateFaker();
  const departuresOf: CandidateLister | undefined = faker && ((run) => departureCandidates(run, faker));
  return new PerturbationSearch(job, budget, settings, onUpdate, departuresOf, lookahead).explore();
}

class PerturbationSearch {
  readonly #job: RunJob;
  readonly #budget: ExploreBudget;
  readonly #settings: RunSettings;
  readonly #onUpdate: SearchUpdateListener;
  readonly #startMs = realTimers.nowMs();
  readonly #frontier: SearchFrontier;
  readonly #coverage = new CoverageTally();
  readonly #runner: TrialRunner;
  readonly #lookahead: Lookahead;
  readonly #findings: FindingCollector;
  readonly #notExplored: SearchStats["notExplored"] = { runs: 0, example: null };
  readonly #stoppedAtSideEffect: SearchStats["stoppedAtSideEffect"] = { runs: 0, example: null };
  readonly #unexploredTools = new UnexploredTools();
  #singlesChosen = 0;
  #singles = 0;
  #combinations = 0;
  #runs = 0;
  #isOverBudget = false;

  constructor(
    job: RunJob,
    budget: ExploreBudget,
    settings: RunSettings,
    onUpdate: SearchUpdateListener,
    departuresOf: CandidateLister | undefined,
    lookahead: Lookahead,
  ) {
    this.#job = { ...job, onSideEffect: budget.repeatSideEffects ? job.onSideEffect : () => false };
    this.#budget = budget;
    this.#settings = replayOnlySettings(settings);
    this.#onUpdate = onUpdate;
    this.#runner = new TrialRunner(this.#job, settings);
    this.#lookahead = lookahead;
    const random = randomStream(`explore\0${job.key.seed}\0${scenarioIdOf(job.scenario)}`);
    this.#frontier = new SearchFrontier(random, departuresOf);
    this.#findings = new FindingCollector(job, {
      run: async (trial) => (await this.#run(trial)).result,
      runsSoFar: () => this.#runs,
      maxRuns: budget.runs,
      singles: () => this.#frontier.singles,
      keysOf: (trial) => this.#keysOf(trial),
      onFound: (found) => onUpdate({ found }),
    });
  }

  async explore(): Promise<ExplorationResult> {
    this.#announce(UNPERTURBED_TRIAL);
    const written = await executeJob(this.#job, this.#settings);
    const first = await this.#run(UNPERTURBED_TRIAL);
    const { failures } = first.result;
    const isIntended = (found: Failure): boolean =>
      isExpectable(found.code) && !written.failures.some((other) => isSameFailure(found, other));
    const broken = !failures.every(isIntended);
    const exhausted = !broken && (await this.#search(first));
    // If only `check` has a side effect, the search is not affected, since it leaves `check` out.
    const lacksState = failures.some(({ code }) => code === "bench.state");
    const showsFirst = (broken && written.verdict === "pass") || lacksState || sideEffectFailureIn(written.failures);
    return {
      unperturbed: recordOf(showsFirst ? first.result : written, this.#job.file),
      broken,
      skipReason: sideEffectFailureIn(first.result.failures)?.message,
      runs: this.#runs,
      search: {
        hasAlways: this.#job.scenario.always !== undefined,
        singles: { tried: this.#singles, of: this.#frontier.singles.length },
        combinations: this.#combinations,
        exhausted,
        paths: this.#frontier.paths.size,
        notExplored: this.#notExplored,
        stoppedAtSideEffect: this.#stoppedAtSideEffect,
        unexploredTools: this.#unexploredTools.descriptions,
      },
      findings: this.#findings.findings,
      coverage: this.#coverage.coverage(),
    };
  }

  /** Says whether nothing was left to try. */
  async #search(first: RunResultWithProbe): Promise<boolean> {
    this.#frontier.add(UNPERTURBED_TRIAL, outlineOf(first));
    await this.#tryFrontier(RUNS_BEFORE_UNPERTURBED_TRIALS);
    for (let trial = 2; trial <= (this.#job.scenario.model?.samples ?? MAX_UNPERTURBED_TRIALS); trial++) {
      const result = await this.#try({ trial, perturbations: [] });
      if (!result || result.verdict === "error" || (trial === 3 && result.digest === first.result.digest)) break;
    }
    await this.#tryFrontier(Number.POSITIVE_INFINITY);
    return !this.#isOverBudget && !this.#frontier.hasOverflowed;
  }

  async #tryFrontier(untilRun: number): Promise<void> {
    while (this.#runs < untilRun) {
      this.#fillLookahead();
      const next = this.#lookahead.shift();
      if (!next || !this.#canTry(next.choice)) return;
      const { choice, outline } = next;
      if (outline) this.#addPassed(choice, outline);
      else await this.#try(choice);
      if (isSinglePerturbationTrial(choice)) this.#singles++;
      else this.#combinations++;
    }
  }

  #fillLookahead(): void {
    const { runs } = this.#budget;
    const { length: singles } = this.#frontier.singles;
    while (this.#lookahead.hasRoom(this.#runs)) {
      // A budget that can cover every single perturbation does.
      const [left, runsLeft] = [singles - this.#singlesChosen, runs - this.#runs - this.#lookahead.size];
      const choice = this.#frontier.next(left > 0 && singles < runs && left + RUNS_KEPT_FOR_SHRINKING >= runsLeft);
      if (!choice) return;
      if (isSinglePerturbationTrial(choice)) this.#singlesChosen++;
      this.#lookahead.push(choice);
    }
  }

  /** Whether the budget covers it, and also shrinking and confirming it. */
  #canTry({ perturbations }: PerturbedTrial): boolean {
    const { runs, timeMs = Number.POSITIVE_INFINITY } = this.#budget;
    this.#isOverBudget ||=
      this.#runs + 2 + 2 * perturbations.length > runs || realTimers.nowMs() - this.#startMs > timeMs;
    return !this.#isOverBudget;
  }

  /** Counts a run that another worker did. */
  #addPassed(choice: ChosenPerturbedTrial, outline: RunOutline): void {
    this.#announce(choice);
    this.#addCoverageOf(outline.events);
    this.#frontier.add(choice, outline);
  }

  /** Runs and judges one case, if the budget allows. */
  async #try(choice: ChosenPerturbedTrial): Promise<RunResult | undefined> {
    const { trial, perturbations } = choice;
    if (!this.#canTry(choice)) return undefined;
    const run = await this.#run(choice);
    const { result } = run;
    this.#frontier.add(choice, outlineOf(run));
    const fault = agentFailureIn(result.failures);
    if (fault) await this.#findings.add(choice, result);
    const isUnrecordedTrial = perturbations.length === 0 && result.failures[0]?.code === "bench.tape-miss";
    if (fault || result.verdict === "pass" || isUnrecordedTrial) return result;

    const tryWith = (added: Perturbation): Promise<RunResult | undefined> =>
      this.#try({ trial, perturbations: [...perturbations, added] });
    const hangUp = hangUpBeforeDivergence(run);
    if (hangUp) await tryWith(hangUp);
    const departure = this.#budget.modelChoices === false ? undefined : divergenceAsDeparture(run);
    // That run is judged, or counted as not explored, in place of this one.
    if (departure && (await tryWith(departure))) return result;
    const unjudged = sideEffectFailureIn(result.failures) ? this.#stoppedAtSideEffect : this.#notExplored;
    unjudged.runs++;
    this.#unexploredTools.addUnjudgedRun(result);
    unjudged.example ??= `${describePerturbations(perturbations, trial)}: ${result.reason}`;
    return result;
  }

  async #run(trial: PerturbedTrial): Promise<RunResultWithProbe> {
    this.#announce(trial);
    const run = await this.#runner.run(trial);
    this.#addCoverageOf(run.result.events);
    return run;
  }

  #addCoverageOf(events: readonly TraceEvent[]): void {
    this.#coverage.add(flowCoverageOf(events));
    this.#unexploredTools.addCallsOf(events);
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

const isSinglePerturbationTrial = ({ trial, perturbations }: PerturbedTrial): boolean =>
  trial === 1 && perturbations.length === 1;
