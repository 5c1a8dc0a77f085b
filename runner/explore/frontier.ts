/**
 * Chooses the next run: one that has passed, with one more perturbation later in it.
 *
 * Candidates that do the same thing are a group, such as one call with its arguments, or a hang-up between the same two
 * events. The search takes the group that has been tried least, at the place least like those where it has been tried.
 * A run that reaches something new brings new groups, so it is extended first, however many perturbations it has.
 */
import { isDeparture, type Perturbation, waitMsOf } from "../../engine/scenario/perturbation.ts";
import type { TraceEvent } from "../../engine/trace/events.ts";
import type { Random } from "../../engine/world/random.ts";
import { canFollow, type PerturbationCandidate, perturbationCandidates } from "./candidates.ts";
import type { RunOutline } from "./outline.ts";
import { createReachReader, isCallRefused, type ReachedSet } from "./reach.ts";
import type { PerturbedTrial } from "./trial-runner.ts";

export interface ChosenPerturbedTrial extends PerturbedTrial {
  /** The candidate for its last perturbation. */
  last?: PerturbationCandidate;
  parent?: ParentRun;
}

export type CandidateLister = (run: RunOutline) => PerturbationCandidate[];

/** A run that passed. */
interface ParentRun extends PerturbedTrial {
  /** How many perturbations it has. Other random draws count as one. */
  depth: number;
  /** The number of events before its last perturbation. */
  lastSeq: number;
  virtualMs: number;
  reachedAt: ReachedSet[];
  hasNewMember: boolean;
  untimedDigest: string;
  /** For each timer that fired, the number of events before it. */
  timerSeqs: number[];
  /** By kind and place, the longest wait that was added to it and changed nothing but the time. */
  harmlessWaitsMs: Map<string, number>;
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
  kind: { tries: number; refusals: number };
  /** Multiplies its cost. It is that of its most promising extension. */
  weight: number;
  hasSingle: boolean;
}

const MINOR_WEIGHT = 2.5;
const FAR_FROM_TRANSITION_WEIGHT = 1.5;
/** A tool that has only ever refused may wait for another to succeed, and more of the flow may lie behind it. */
const ALWAYS_REFUSED_WEIGHT = 0.3;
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
  readonly #parentsByDigest = new Map<string, ParentRun>();
  readonly #triedSets = new Set<string>();
  /** Listing departures takes longer than a run, so it is put off for the runs that reached nothing new. */
  readonly #unlisted: [ParentRun, RunOutline][] = [];
  #turns = 0;

  constructor(random: Random, departuresOf: CandidateLister | undefined) {
    this.#random = random;
    this.#departuresOf = departuresOf;
  }

  add(choice: ChosenPerturbedTrial, run: RunOutline): void {
    const { events, firedSeqs } = run;
    const { last, perturbations, trial } = choice;
    const depth = perturbations.length + (trial > 1 ? 1 : 0);
    const isUsable = depth === 0 || (run.hasPassed && firedSeqs.length === perturbations.length);
    const isCutShort = last?.kind === "hangsUp" || last?.kind === "stops";
    const { path, reachedAt, isNew, hasNewMember } = this.#readReach(events, isUsable && !isCutShort);
    this.paths.add(path);
    const kind = last && isDeparture(last.perturbation) && this.#kinds.get(last.kind);
    if (kind && isCallRefused(events, last.seq)) kind.refusals++;
    if (!isUsable) return;
    if (last && choice.parent) noteHarmlessWait(choice.parent, last, run);
    if (depth > 1 && !isNew) return;
    const parent: ParentRun = {
      trial,
      perturbations,
      depth,
      reachedAt,
      hasNewMember,
      lastSeq: Math.max(0, ...firedSeqs),
      virtualMs: run.virtualMs,
      untimedDigest: run.untimedDigest,
      timerSeqs: run.steps.map(({ seq }) => seq),
      harmlessWaitsMs: new Map(),
    };
    if (depth <= 1 && this.#isRepeat(parent, last, run.digest)) return;
    this.#extend(parent, run, perturbationCandidates);
    if (!this.#departuresOf) return;
    if (isNew) this.#extend(parent, run, this.#departuresOf);
    else if (this.#unlisted.length < MAX_UNLISTED_RUNS) this.#unlisted.push([parent, run]);
    else this.hasOverflowed = true;
  }

  /** Gives nothing once every extension has been tried. `onlySingles` keeps to those of the unperturbed run. */
  next(onlySingles: boolean): ChosenPerturbedTrial | undefined {
    const { timing, departures } = this.#groups;
    const [first, second] = this.#turns++ % 2 === 0 ? [timing, departures] : [departures, timing];
    if (first === departures && this.#random() < LISTING_RATE) this.#listDepartures();
    for (;;) {
      const group = cheapestGroup(first, onlySingles) ?? cheapestGroup(second, onlySingles);
      if (!group && (onlySingles || !this.#listDepartures())) return undefined;
      const choice = group && this.#take(group, onlySingles);
      if (choice) return choice;
    }
  }

  /** Of the runs that differ only in how long one wait took, the longest is extended. */
  #isRepeat(parent: ParentRun, last: PerturbationCandidate | undefined, traceDigest: string): boolean {
    const { virtualMs, untimedDigest, timerSeqs } = parent;
    const digest = last ? `${placeOf(last)} ${untimedDigest} ${timerSeqs}` : traceDigest;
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

  #extend(parent: ParentRun, run: RunOutline, list: CandidateLister): void {
    const { depth, lastSeq, perturbations, reachedAt } = parent;
    for (const candidate of list(run)) {
      const { seq, perturbation } = candidate;
      // Only what comes later is added, so that earlier anchors stay put.
      if (seq < lastSeq || !canFollow(perturbations, perturbation, seq === lastSeq)) continue;
      if (depth === 0) this.singles.push(perturbation);
      else if (candidate.isOnlyTriedAlone) continue;
      const reached = reachedAt[seq] as ReachedSet;
      const isNearTransition = hasTransitionNear(run.events, seq);
      const distance = 1 - 8 / (8 + seq - lastSeq);
      // A departure is best added where the run has got furthest, and anything else near a transition.
      const place = isDeparture(perturbation) ? 16 / (4 + reached.size) : Number(!isNearTransition);
      const cost = depth === 0 ? 0 : (parent.hasNewMember ? 0 : 1) + distance + (1 + place + this.#random()) / 2;
      this.#insert({ parent, candidate, reached, isNearTransition, cost });
    }
  }

  #insert(extension: Extension): void {
    const { kind, target, perturbation } = extension.candidate;
    const groups = isDeparture(perturbation) ? this.#groups.departures : this.#groups.timing;
    const key = `${kind} ${target}`;
    let group = groups.get(key);
    if (!group) {
      const shared = this.#kinds.get(kind) ?? { tries: 0, refusals: 0 };
      this.#kinds.set(kind, shared);
      group = { extensions: [], tries: 0, triesByReached: new Map(), kind: shared, weight: Infinity, hasSingle: false };
      groups.set(key, group);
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
    const isHarmless = waitMsOf(candidate.perturbation) < (parent.harmlessWaitsMs.get(placeOf(candidate)) ?? 0);
    if (parent.depth > 0 && (parent.isSuperseded || isHarmless || this.#triedSets.has(set))) return undefined;
    this.#triedSets.add(set);
    triesByReached.set(reached.hash, triesAt(extension) + 1);
    group.tries++;
    group.kind.tries++;
    return { trial: parent.trial, perturbations, last: candidate, parent };
  }
}

const placeOf = ({ kind, seq, race }: PerturbationCandidate): string => `${kind} ${seq} ${race}`;

/** A wait that no event or timer overtook had nothing to race, and neither has a shorter one. */
function noteHarmlessWait(parent: ParentRun, added: PerturbationCandidate, { steps, untimedDigest }: RunOutline): void {
  const waitMs = waitMsOf(added.perturbation);
  const ownTimer = waitMs > 0 ? steps.findIndex(({ seq }) => seq === added.seq) : -1;
  if (ownTimer < 0) return;
  const otherTimerSeqs = steps.toSpliced(ownTimer, 1).map(({ seq }) => seq);
  if (`${otherTimerSeqs}` === `${parent.timerSeqs}` && untimedDigest === parent.untimedDigest)
    parent.harmlessWaitsMs.set(placeOf(added), waitMs);
}

const isSingle = ({ parent }: Extension): boolean => parent.depth === 0;

const weightOf = ({ candidate, isNearTransition }: Extension): number =>
  (candidate.isMinor ? MINOR_WEIGHT : 1) * (isNearTransition ? 1 : FAR_FROM_TRANSITION_WEIGHT);

/** Its own tries count most. The rest, which adds up to less than one try, spreads the first runs over the kinds. */
const groupCost = ({ tries, kind, weight, hasSingle }: CandidateGroup): number =>
  weight *
  (tries > 0 && kind.refusals >= kind.tries ? ALWAYS_REFUSED_WEIGHT : 1) *
  (tries + 0.7 - 2.4 / (4 + kind.tries) + (hasSingle ? 0 : 0.3));

function cheapestGroup(groups: Map<string, CandidateGroup>, onlySingles: boolean): CandidateGroup | undefined {
  let best: CandidateGroup | undefined;
  for (const group of groups.values()) {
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
