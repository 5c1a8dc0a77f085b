/**
 * Chooses the next run: one that has passed, with one more perturbation later in it.
 *
 * A run that reaches something new brings new `CandidateGroups`, so it is extended first, however many perturbations it has.
 */
import { addedDelayMsOf, isDeparture, type Perturbation } from "../../engine/scenario/perturbation.ts";
import type { TraceEvent } from "../../engine/trace/events.ts";
import type { Random } from "../../engine/world/random.ts";
import { CandidateGroups, type CandidateWithParent } from "./candidate-groups.ts";
import { canAppendPerturbation, type PerturbationCandidate, perturbationCandidates } from "./candidates.ts";
import type { RunOutline } from "./outline.ts";
import { createReachTracker, isCallRefused, type ReachedSetDigest } from "./reach.ts";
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
  reachedAt: ReachedSetDigest[];
  hasNewMember: boolean;
  untimedDigest: string;
  /** For each timer that fired, the number of events before it. */
  timerSeqs: number[];
  /** By kind and place, the longest wait that was added to it and changed nothing but the time. */
  harmlessWaitsMs: Map<string, number>;
  /** A longer wait gave the same run, and is extended in its place. */
  isSuperseded?: boolean;
}

const NEAR_TRANSITION_EVENT_RADIUS = 3;
/** It keeps memory flat however long the search. */
const MAX_RUNS_AWAITING_DEPARTURES = 300;
/** The chance, at each turn of the departures, that one more run has its departures listed. */
const DEPARTURE_LISTING_PROBABILITY = 0.2;

export class SearchFrontier {
  /** The distinct sequences of transitions and tool results that have been seen. */
  readonly paths = new Set<string>();
  /** The perturbations of the unperturbed run, commonest first. */
  readonly singles: Perturbation[] = [];
  readonly #random: Random;
  readonly #departuresOf: CandidateLister | undefined;
  readonly #readReach = createReachTracker();
  /** They take turns, so that neither starves the other. */
  readonly #timing: CandidateGroups<ParentRun>;
  readonly #departures: CandidateGroups<ParentRun>;
  readonly #parentsByDigest = new Map<string, ParentRun>();
  readonly #triedSets = new Set<string>();
  /** Listing departures takes longer than a run, so it is put off for the runs that reached nothing new. */
  readonly #unlisted: [ParentRun, RunOutline][] = [];
  #turns = 0;
  #hasDroppedRun = false;

  constructor(random: Random, departuresOf: CandidateLister | undefined) {
    this.#random = random;
    this.#departuresOf = departuresOf;
    this.#timing = new CandidateGroups(random);
    this.#departures = new CandidateGroups(random);
  }

  /** Whether a limit on memory has left out some combination. */
  get hasOverflowed(): boolean {
    return this.#hasDroppedRun || this.#timing.hasOverflowed || this.#departures.hasOverflowed;
  }

  add(choice: ChosenPerturbedTrial, run: RunOutline): void {
    const { events, firedSeqs } = run;
    const { last, perturbations, trial } = choice;
    const depth = perturbations.length + (trial > 1 ? 1 : 0);
    const isUsable = depth === 0 || (run.hasPassed && firedSeqs.length === perturbations.length);
    const isCutShort = last?.kind === "hangsUp" || last?.kind === "stops";
    const { path, reachedAt, isNew, hasNewMember } = this.#readReach(events, isUsable && !isCutShort);
    this.paths.add(path);
    if (last && isDeparture(last.perturbation) && isCallRefused(events, last.seq)) this.#departures.countRefusal(last);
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
    else if (this.#unlisted.length < MAX_RUNS_AWAITING_DEPARTURES) this.#unlisted.push([parent, run]);
    else this.#hasDroppedRun = true;
  }

  /** Gives nothing once every extension has been tried. `onlySingles` keeps to those of the unperturbed run. */
  next(onlySingles: boolean): ChosenPerturbedTrial | undefined {
    const [timing, departures] = [this.#timing, this.#departures];
    const [first, second] = this.#turns++ % 2 === 0 ? [timing, departures] : [departures, timing];
    if (first === departures && this.#random() < DEPARTURE_LISTING_PROBABILITY) this.#listDepartures();
    const accept = (extension: CandidateWithParent<ParentRun>): boolean => this.#markTried(extension);
    do {
      const { parent, candidate } = first.take(onlySingles, accept) ?? second.take(onlySingles, accept) ?? {};
      if (!parent || !candidate) continue;
      return {
        trial: parent.trial,
        perturbations: [...parent.perturbations, candidate.perturbation],
        last: candidate,
        parent,
      };
    } while (!onlySingles && this.#listDepartures());
    return undefined;
  }

  /** Of the runs that differ only in how long one wait took, the longest is extended. */
  #isRepeat(parent: ParentRun, last: PerturbationCandidate | undefined, traceDigest: string): boolean {
    const { virtualMs, untimedDigest, timerSeqs } = parent;
    const digest = last ? `${candidatePositionKey(last)} ${untimedDigest} ${timerSeqs}` : traceDigest;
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
      if (seq < lastSeq || !canAppendPerturbation(perturbations, perturbation, seq === lastSeq)) continue;
      if (depth === 0) this.singles.push(perturbation);
      else if (candidate.isOnlyTriedAlone) continue;
      const reached = reachedAt[seq] as ReachedSetDigest;
      const isNearTransition = hasTransitionNear(run.events, seq);
      const distance = 1 - 8 / (8 + seq - lastSeq);
      // A departure is best added where the run has got furthest, and anything else near a transition.
      const place = isDeparture(perturbation) ? 16 / (4 + reached.size) : Number(!isNearTransition);
      const cost = depth === 0 ? 0 : (parent.hasNewMember ? 0 : 1) + distance + (1 + place + this.#random()) / 2;
      const groups = isDeparture(perturbation) ? this.#departures : this.#timing;
      groups.add({ parent, candidate, reached, isNearTransition, cost });
    }
  }

  /** Gives false if it need not be run: it would repeat a run, or has been seen to have nothing to race. */
  #markTried({ parent, candidate }: CandidateWithParent<ParentRun>): boolean {
    const set = `${parent.trial} ${[...parent.perturbations, candidate.perturbation].map((each) => JSON.stringify(each)).sort()}`;
    const isHarmless =
      addedDelayMsOf(candidate.perturbation) < (parent.harmlessWaitsMs.get(candidatePositionKey(candidate)) ?? 0);
    if (parent.depth > 0 && (parent.isSuperseded || isHarmless || this.#triedSets.has(set))) return false;
    this.#triedSets.add(set);
    return true;
  }
}

const candidatePositionKey = ({ kind, seq, race }: PerturbationCandidate): string => `${kind} ${seq} ${race}`;

/** A wait that no event or timer overtook had nothing to race, and neither has a shorter one. */
function noteHarmlessWait(parent: ParentRun, added: PerturbationCandidate, { steps, untimedDigest }: RunOutline): void {
  const waitMs = addedDelayMsOf(added.perturbation);
  const ownTimer = waitMs > 0 ? steps.findIndex(({ seq }) => seq === added.seq) : -1;
  if (ownTimer < 0) return;
  const otherTimerSeqs = steps.toSpliced(ownTimer, 1).map(({ seq }) => seq);
  if (`${otherTimerSeqs}` === `${parent.timerSeqs}` && untimedDigest === parent.untimedDigest)
    parent.harmlessWaitsMs.set(candidatePositionKey(added), waitMs);
}

function hasTransitionNear(events: readonly TraceEvent[], seq: number): boolean {
  return events
    .slice(Math.max(0, seq - NEAR_TRANSITION_EVENT_RADIUS), seq + NEAR_TRANSITION_EVENT_RADIUS)
    .some((event) => event.type === "transition" && event.kind !== "start" && event.kind !== "end");
}
