/**
 * Chooses the next run: one that has passed, with one more perturbation later in it.
 *
 * Candidates that do the same thing are a group, such as one call with its arguments, or a hang-up between the same two
 * events. The search takes the group that has been tried least, at the place least like those where it has been tried.
 * A run that reaches something new brings new groups, so it is extended first, however many perturbations it has.
 */
import { isDeparture, type Perturbation } from "../../engine/scenario/perturbation.ts";
import type { TraceEvent } from "../../engine/trace/events.ts";
import type { Random } from "../../engine/world/random.ts";
import type { RunResultWithProbe } from "../run/perturbed.ts";
import { canFollow, type PerturbationCandidate, perturbationCandidates } from "./candidates.ts";
import { createReachReader, type ReachedSet, untimedDigestOf } from "./reach.ts";

/** One run to try. */
export interface PerturbedTrial {
  trial: number;
  perturbations: readonly Perturbation[];
}

export interface ChosenPerturbedTrial extends PerturbedTrial {
  /** The candidate for its last perturbation. */
  last?: PerturbationCandidate;
}

export type CandidateLister = (run: RunResultWithProbe) => PerturbationCandidate[];

/** A run that passed. */
interface ParentRun extends ChosenPerturbedTrial {
  /** How many perturbations it has. Other random draws count as one. */
  depth: number;
  /** The number of events before its last perturbation. */
  lastSeq: number;
  virtualMs: number;
  reachedAt: ReachedSet[];
  /** A longer wait gave the same run, and is extended in its place. */
  isSuperseded?: boolean;
}

interface Extension {
  parent: ParentRun;
  candidate: PerturbationCandidate;
  reached: ReachedSet;
  isNearTransition: boolean;
  /** The part of its cost that does not change. The cheapest of a group is tried first. */
  cost: number;
}

interface CandidateGroup {
  extensions: Extension[];
  tries: number;
  /** By the hash of what the run had reached. */
  triesByReached: Map<number, number>;
  /** Shared by the groups of one kind. */
  kind: { tries: number };
  /** Multiplies its cost. It is that of its most promising extension. */
  weight: number;
  hasSingle: boolean;
}

const MINOR_WEIGHT = 2.5;
const FAR_FROM_TRANSITION_WEIGHT = 1.5;
const NEAR_TRANSITION_EVENTS = 3;
/** Limits that keep memory flat however long the conversation or the search. */
const MAX_COMBINATIONS_PER_GROUP = 300;
const MAX_UNLISTED_RUNS = 300;
/** The chance, at each turn of the departures, that one more run has its departures listed. */
const LISTING_RATE = 0.2;

export class SearchFrontier {
  /** The distinct sequences of transitions and tool results that have been seen. */
  readonly paths = new Set<string>();
  /** The perturbations of the unperturbed run, commonest first. */
  readonly singles: Perturbation[] = [];
  /** Whether a limit on memory has left out some combination. */
  hasOverflowed = false;
  readonly #random: Random;
  readonly #departuresOf: CandidateLister | undefined;
  readonly #readReach = createReachReader();
  /** They take turns, so that neither starves the other. */
  readonly #groups = { timing: new Map<string, CandidateGroup>(), departures: new Map<string, CandidateGroup>() };
  readonly #kinds = new Map<string, CandidateGroup["kind"]>();
  readonly #reachedSets = new Set<number>();
  readonly #parentsByDigest = new Map<string, ParentRun>();
  readonly #triedSets = new Set<string>();
  /** Listing departures takes longer than a run, so it is put off for the runs that reached nothing new. */
  readonly #unlisted: [ParentRun, RunResultWithProbe][] = [];
  #turns = 0;

  constructor(random: Random, departuresOf: CandidateLister | undefined) {
    this.#random = random;
    this.#departuresOf = departuresOf;
  }

  add(choice: ChosenPerturbedTrial, run: RunResultWithProbe): void {
    const { result, probe } = run;
    const { path, reachedAt } = this.#readReach(result);
    this.paths.add(path);
    const depth = choice.perturbations.length + (choice.trial > 1 ? 1 : 0);
    if (depth > 0 && (result.verdict !== "pass" || probe.fired.size < choice.perturbations.length)) return;
    // What is reached after the ending cannot be built on.
    const ending = result.events.findIndex(({ type }) => type === "ending");
    const { hash } = reachedAt.at(ending) as ReachedSet;
    const isCutShort = choice.last?.kind === "hangsUp" || choice.last?.kind === "stops";
    const isNew = !isCutShort && !this.#reachedSets.has(hash);
    if (isNew) this.#reachedSets.add(hash);
    if (depth > 1 && !isNew) return;
    const lastSeq = Math.max(0, ...probe.fired.values());
    const parent = { ...choice, depth, lastSeq, virtualMs: result.virtualMs, reachedAt };
    if (depth <= 1 && this.#isRepeat(parent, run)) return;
    this.#extend(parent, run, perturbationCandidates);
    if (!this.#departuresOf) return;
    if (isNew) this.#extend(parent, run, this.#departuresOf);
    else if (this.#unlisted.length < MAX_UNLISTED_RUNS) this.#unlisted.push([parent, run]);
    else this.hasOverflowed = true;
  }

  /** Gives nothing once every extension has been tried. */
  next(onlySingles: boolean): ChosenPerturbedTrial | undefined {
    const { timing, departures } = this.#groups;
    const lanes = this.#turns++ % 2 === 0 ? [timing, departures] : [departures, timing];
    if (lanes[0] === departures && this.#random() < LISTING_RATE) this.#listDepartures();
    for (;;) {
      const group = lanes.reduce<CandidateGroup | undefined>(
        (a, lane) => a ?? cheapestGroup(lane, onlySingles),
        undefined,
      );
      if (!group && (onlySingles || !this.#listDepartures())) return undefined;
      const choice = group && this.#take(group, onlySingles);
      if (choice) return choice;
    }
  }

  /** Of the runs that differ only in how long one wait took, the longest is extended. */
  #isRepeat(parent: ParentRun, run: RunResultWithProbe): boolean {
    const { last, virtualMs } = parent;
    const digest = last ? `${last.kind} ${last.seq} ${last.race} ${untimedDigestOf(run)}` : run.result.digest;
    const twin = this.#parentsByDigest.get(digest);
    if (twin && twin.virtualMs >= virtualMs) return true;
    if (twin) twin.isSuperseded = true;
    this.#parentsByDigest.set(digest, parent);
    return false;
  }

  #listDepartures(): boolean {
    const [[parent, run] = []] = this.#unlisted.splice(Math.floor(this.#random() * this.#unlisted.length), 1);
    if (parent && run && this.#departuresOf && !parent.isSuperseded) this.#extend(parent, run, this.#departuresOf);
    return parent !== undefined;
  }

  #extend(parent: ParentRun, run: RunResultWithProbe, candidatesOf: CandidateLister): void {
    const { depth, lastSeq, perturbations, reachedAt } = parent;
    for (const candidate of candidatesOf(run)) {
      const { seq, perturbation } = candidate;
      // Only what comes later is added, so that earlier anchors stay put.
      if (seq < lastSeq || !canFollow(perturbations, perturbation, seq === lastSeq)) continue;
      if (depth === 0) this.singles.push(perturbation);
      const reached = reachedAt[seq] as ReachedSet;
      const isNearTransition = hasTransitionNear(run.result.events, seq);
      // A departure is best added where the run has got furthest, and anything else soon after the last perturbation.
      const remoteness = isDeparture(perturbation) ? 8 / (4 + reached.size) : 1 - 8 / (8 + seq - lastSeq);
      const cost = depth === 0 ? 0 : 1 + remoteness + (isNearTransition ? 0 : 0.5) + this.#random();
      this.#insert({ parent, candidate, reached, isNearTransition, cost });
    }
  }

  #insert(extension: Extension): void {
    const { kind, target, perturbation } = extension.candidate;
    const lane = isDeparture(perturbation) ? this.#groups.departures : this.#groups.timing;
    const key = `${kind} ${target}`;
    let group = lane.get(key);
    if (!group) {
      const shared = this.#kinds.get(kind) ?? { tries: 0 };
      this.#kinds.set(kind, shared);
      group = { extensions: [], tries: 0, triesByReached: new Map(), kind: shared, weight: Infinity, hasSingle: false };
      lane.set(key, group);
    }
    const { extensions } = group;
    group.weight = Math.min(group.weight, weightOf(extension));
    group.hasSingle ||= isSingle(extension);
    if (extensions.length < MAX_COMBINATIONS_PER_GROUP || isSingle(extension)) return void extensions.push(extension);
    this.hasOverflowed = true;
    const at = Math.floor(this.#random() * extensions.length);
    if ((extensions[at] as Extension).cost > extension.cost) extensions[at] = extension;
  }

  /** Gives nothing if the group's cheapest extension need not be run. */
  #take(group: CandidateGroup, onlySingles: boolean): ChosenPerturbedTrial | undefined {
    const { extensions, triesByReached } = group;
    const triesAt = ({ reached }: Extension): number => triesByReached.get(reached.hash) ?? 0;
    const costOf = (each: Extension): number => each.cost + (onlySingles ? 0 : 3 - 3 / (1 + triesAt(each)));
    const extension = extensions.reduce((best, each) => (costOf(each) < costOf(best) ? each : best));
    extensions.splice(extensions.indexOf(extension), 1);
    group.weight = Math.min(...extensions.map(weightOf));
    group.hasSingle = extensions.some(isSingle);
    const { parent, candidate, reached } = extension;
    const perturbations = [...parent.perturbations, candidate.perturbation];
    const set = `${parent.trial} ${perturbations.map((each) => JSON.stringify(each)).sort()}`;
    if (parent.isSuperseded || (parent.depth > 0 && this.#triedSets.has(set))) return undefined;
    this.#triedSets.add(set);
    triesByReached.set(reached.hash, triesAt(extension) + 1);
    group.tries++;
    group.kind.tries++;
    return { trial: parent.trial, perturbations, last: candidate };
  }
}

const isSingle = ({ parent }: Extension): boolean => parent.depth === 0;

const weightOf = ({ candidate, isNearTransition }: Extension): number =>
  (candidate.isMinor ? MINOR_WEIGHT : 1) * (isNearTransition ? 1 : FAR_FROM_TRANSITION_WEIGHT);

/** Its own tries count most. The rest, which adds up to less than one try, spreads the first runs over the kinds. */
const groupCost = ({ tries, kind, weight, hasSingle }: CandidateGroup): number =>
  weight * (tries + 0.7 - 2.4 / (4 + kind.tries) + (hasSingle ? 0 : 0.3));

function cheapestGroup(lane: Map<string, CandidateGroup>, onlySingles: boolean): CandidateGroup | undefined {
  let best: CandidateGroup | undefined;
  for (const group of lane.values()) {
    const isOpen = onlySingles ? group.hasSingle : group.extensions.length > 0;
    if (isOpen && (!best || groupCost(group) < groupCost(best))) best = group;
  }
  return best;
}

function hasTransitionNear(events: readonly TraceEvent[], seq: number): boolean {
  return events
    .slice(Math.max(0, seq - NEAR_TRANSITION_EVENTS), seq + NEAR_TRANSITION_EVENTS)
    .some((event) => event.type === "transition" && event.kind !== "start" && event.kind !== "end");
}
