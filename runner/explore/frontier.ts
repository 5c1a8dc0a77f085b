/** Chooses which combination to try next: a run that has passed, and one more perturbation later in it. */
import { hash } from "node:crypto";
import type { Perturbation } from "../../engine/scenario/perturbation.ts";
import type { RunResult } from "../../engine/scenario/result.ts";
import type { TraceEvent } from "../../engine/trace/events.ts";
import { jsonValueToText } from "../../engine/trace/json.ts";
import type { Random } from "../../engine/world/random.ts";
import type { RunResultWithProbe } from "../run/perturbed.ts";
import type { PerturbationCandidate } from "./candidates.ts";

/** One run to try. */
export interface PerturbedTrial {
  trial: number;
  perturbations: readonly Perturbation[];
}

export interface ChosenPerturbedTrial extends PerturbedTrial {
  /** The kind of its last perturbation. */
  kind: string;
}

export type CandidateLister = (run: RunResultWithProbe) => PerturbationCandidate[];

interface ExtendableRun extends ChosenPerturbedTrial {
  /** What has yet to be added to it, soonest first. */
  options: PerturbationCandidate[];
  hashes: ExecutionPathHashes;
}

const MAX_PERTURBATIONS_PER_RUN = 3;
/** How many choices are drawn, of which the most novel is taken. */
const CANDIDATES_SAMPLED_PER_PICK = 24;
const MINOR_CANDIDATE_WEIGHT = 0.3;
/** Limits that keep memory flat however long the conversation or the search. */
const MAX_CANDIDATES_PER_RUN = 400;
const MAX_EXTENDABLE_RUNS = 1500;

export class SearchFrontier {
  /** The distinct sequences of transitions and tool results that have been seen. */
  readonly paths = new Set<string>();
  readonly #random: Random;
  /** The runs that took one path for one kind of cause are a family, and each family is as likely to be drawn. */
  readonly #families = new Map<string, ExtendableRun[]>();
  /** The families that one perturbation reaches, and those that take more. */
  readonly #tiers: [ExtendableRun[][], ExtendableRun[][]] = [[], []];
  readonly #digests = new Set<string>();
  readonly #tries = new Map<string, number>();
  readonly #candidatesOf: CandidateLister;
  #parents = 0;

  constructor(random: Random, candidatesOf: CandidateLister) {
    this.#candidatesOf = candidatesOf;
    this.#random = random;
  }

  /** Notes a run whose candidates will all be tried anyway. */
  cover(run: RunResultWithProbe): void {
    const hashes = hashExecutionPath(run.result);
    this.paths.add(hashes.path);
    this.#digests.add(run.result.digest);
    for (const candidate of this.#candidatesOf(run)) this.#try(noveltyCounterKeys(candidate, hashes, ""));
  }

  add(choice: ChosenPerturbedTrial, run: RunResultWithProbe): void {
    const { result, probe } = run;
    const depth = choice.perturbations.length;
    const hashes = hashExecutionPath(result);
    const isNew = !this.paths.has(hashes.path);
    this.paths.add(hashes.path);
    if (result.verdict !== "pass" || probe.fired.size < depth || this.#digests.has(result.digest)) return;
    if (depth >= MAX_PERTURBATIONS_PER_RUN || (depth > 1 && !isNew) || this.#parents >= MAX_EXTENDABLE_RUNS) return;
    this.#digests.add(result.digest);
    // Only what comes later is added, so that earlier anchors stay put and no set is tried in two orders.
    const from = Math.max(0, ...probe.fired.values());
    const taken = new Set(choice.perturbations.map((perturbation) => JSON.stringify(perturbation)));
    const options = this.#candidatesOf(run)
      .filter(({ seq, perturbation }) => seq > from || (seq === from && !taken.has(JSON.stringify(perturbation))))
      .sort((a, b) => a.seq - b.seq)
      .slice(0, MAX_CANDIDATES_PER_RUN);
    if (options.length === 0) return;
    const key = `${hashes.path} ${choice.kind}`;
    const family = this.#families.get(key) ?? [];
    this.#families.set(key, family);
    if (family.push({ ...choice, options, hashes }) === 1) this.#tiers[depth > 1 ? 1 : 0].push(family);
    this.#parents++;
  }

  next(): ChosenPerturbedTrial | undefined {
    const [near, far] = this.#tiers;
    // Pairs get most of the runs: a bug that needs three perturbations is rarer than one that needs two.
    const tier = near.length > 0 && (far.length === 0 || this.#random() < 0.85) ? near : far;
    if (tier.length === 0) return undefined;
    const draws = Array.from({ length: CANDIDATES_SAMPLED_PER_PICK }, () => {
      const family = this.#pick(tier);
      const parent = this.#pick(family);
      // Squared, which favours what comes soon after the last perturbation.
      const option = parent.options[Math.floor(this.#random() ** 2 * parent.options.length)] as PerturbationCandidate;
      const keys = noveltyCounterKeys(option, parent.hashes, parent.kind);
      const novelty = keys.reduce((sum, key) => sum + 1 / (1 + (this.#tries.get(key) ?? 0)), 0);
      return { family, parent, option, keys, novelty: novelty * (option.isMinor ? MINOR_CANDIDATE_WEIGHT : 1) };
    });
    const { family, parent, option, keys } = draws.reduce((best, draw) => (draw.novelty > best.novelty ? draw : best));
    this.#try(keys);
    if (removeAndCountRest(parent.options, option) === 0 && removeAndCountRest(family, parent) === 0)
      removeAndCountRest(tier, family);
    return { trial: parent.trial, perturbations: [...parent.perturbations, option.perturbation], kind: option.kind };
  }

  #pick<Value>(values: readonly Value[]): Value {
    return values[Math.floor(this.#random() * values.length)] as Value;
  }

  #try(keys: readonly string[]): void {
    for (const key of keys) this.#tries.set(key, (this.#tries.get(key) ?? 0) + 1);
  }
}

/** Gives the number that are left. */
function removeAndCountRest<Value>(values: Value[], value: Value): number {
  values.splice(values.indexOf(value), 1);
  return values.length;
}

interface ExecutionPathHashes {
  path: string;
  /** By the number of events so far: a hash of the path up to there, and its last two steps. */
  points: { path: string; recent: string }[];
}

/** What the agents did, without the words and the times, which differ in nearly every run. */
function hashExecutionPath({ events, toolCalls }: RunResult): ExecutionPathHashes {
  const names = new Map(toolCalls.map(({ id, name }) => [id, name]));
  let [point, last] = [{ path: "", recent: "" }, ""];
  const points = [point];
  for (const event of events) {
    const step = executionStepKey(event, names);
    if (step !== undefined) {
      point = { path: hash("md5", point.path + step, "base64"), recent: `${last}\0${step}` };
      last = step;
    }
    points.push(point);
  }
  return { path: point.path, points };
}

function executionStepKey(event: TraceEvent, toolNames: ReadonlyMap<number, string>): string | undefined {
  if (event.type === "transition") return `${event.kind} ${event.to} ${event.error === undefined}`;
  if (event.type === "tool_call") return event.name;
  if (event.type !== "tool_result") return undefined;
  const outcome = event.error === undefined ? jsonValueToText(event.output).slice(0, 80).replace(/\d+/g, "0") : "error";
  return `${toolNames.get(event.id)} ${outcome}`;
}

/** The keys under which tries are counted: this exact path, its last two steps, and the perturbation `before`. */
function noveltyCounterKeys(
  { kind, target, seq }: PerturbationCandidate,
  { points }: ExecutionPathHashes,
  before: string,
): string[] {
  const { path, recent } = points[seq] as ExecutionPathHashes["points"][0];
  return [`${kind} ${target} at ${path}`, `${kind} ${target} at ${recent}`, `${kind} ${target} after ${before}`];
}
