/**
 * Candidates that do the same thing are a group, such as one call with its arguments, or a hang-up between the same two
 * events. The search takes the group that has been tried least, at the place least like those where it has been tried.
 */
import type { Random } from "../../engine/world/random.ts";
import type { PerturbationCandidate } from "./candidates.ts";
import type { ReachedSetDigest } from "./reach.ts";

type HasDepth = { depth: number };

/** A candidate, and the run that it would be added to. */
export interface CandidateWithParent<Parent> {
  parent: Parent;
  candidate: PerturbationCandidate;
  reached: ReachedSetDigest;
  isNearTransition: boolean;
  /** The part of its cost that does not change. The cheapest of a group is tried first. */
  cost: number;
}

interface Group<Parent> {
  extensions: CandidateWithParent<Parent>[];
  tries: number;
  /** By the hash of what the run had reached. */
  triesByReached: Map<number, number>;
  /** Shared by the groups of one kind. */
  kind: { tries: number; refusals: number };
  /** Multiplies its cost. It is that of its most promising extension. */
  weight: number;
  hasSingle: boolean;
}

const MINOR_COST_FACTOR = 2.5;
const FAR_FROM_TRANSITION_COST_FACTOR = 1.5;
/** A tool that has only ever refused may wait for another to succeed, and more of the flow may lie behind it. */
const ALWAYS_REFUSED_COST_FACTOR = 0.3;
/** It keeps memory flat however long the conversation or the search. */
const MAX_COMBINATIONS_PER_GROUP = 300;

export class CandidateGroups<Parent extends HasDepth> {
  /** Whether a full group has left out some combination. */
  hasOverflowed = false;
  readonly #random: Random;
  readonly #groups = new Map<string, Group<Parent>>();
  readonly #kinds = new Map<string, Group<Parent>["kind"]>();

  constructor(random: Random) {
    this.#random = random;
  }

  add(extension: CandidateWithParent<Parent>): void {
    const group = this.#groupOf(extension.candidate);
    const { extensions } = group;
    group.weight = Math.min(group.weight, costFactorOf(extension));
    group.hasSingle ||= isSinglePerturbation(extension);
    if (extensions.length < MAX_COMBINATIONS_PER_GROUP || isSinglePerturbation(extension))
      return void extensions.push(extension);
    this.hasOverflowed = true;
    const at = Math.floor(this.#random() * extensions.length);
    if ((extensions[at] as CandidateWithParent<Parent>).cost > extension.cost) extensions[at] = extension;
  }

  /** The tool that it called has refused. */
  countRefusal(candidate: PerturbationCandidate): void {
    this.#groupOf(candidate).kind.refusals++;
  }

  /** Removes the cheapest extensions until `accept` takes one, which counts as a try of its group. */
  take(
    onlySingles: boolean,
    accept: (extension: CandidateWithParent<Parent>) => boolean,
  ): CandidateWithParent<Parent> | undefined {
    for (let group = this.#cheapest(onlySingles); group; group = this.#cheapest(onlySingles)) {
      const { extensions, triesByReached } = group;
      const triesAt = ({ reached }: CandidateWithParent<Parent>): number => triesByReached.get(reached.hash) ?? 0;
      const costOf = (each: CandidateWithParent<Parent>): number =>
        each.cost + (onlySingles ? 0 : 3 - 3 / (1 + triesAt(each)));
      const extension = extensions.reduce((best, each) => (costOf(each) < costOf(best) ? each : best));
      extensions.splice(extensions.indexOf(extension), 1);
      group.weight = Math.min(...extensions.map(costFactorOf));
      group.hasSingle = extensions.some(isSinglePerturbation);
      if (!accept(extension)) continue;
      triesByReached.set(extension.reached.hash, triesAt(extension) + 1);
      group.tries++;
      group.kind.tries++;
      return extension;
    }
    return undefined;
  }

  #groupOf({ kind: name, target }: PerturbationCandidate): Group<Parent> {
    const key = `${name} ${target}`;
    const known = this.#groups.get(key);
    if (known) return known;
    const kind = this.#kinds.get(name) ?? { tries: 0, refusals: 0 };
    const group = { extensions: [], tries: 0, triesByReached: new Map(), kind, weight: Infinity, hasSingle: false };
    this.#kinds.set(name, kind);
    this.#groups.set(key, group);
    return group;
  }

  #cheapest(onlySingles: boolean): Group<Parent> | undefined {
    let best: Group<Parent> | undefined;
    for (const group of this.#groups.values()) {
      const isOpen = onlySingles ? group.hasSingle : group.extensions.length > 0;
      if (isOpen && (!best || groupCost(group) < groupCost(best))) best = group;
    }
    return best;
  }
}

const isSinglePerturbation = ({ parent }: CandidateWithParent<HasDepth>): boolean => parent.depth === 0;

const costFactorOf = ({ candidate, isNearTransition }: CandidateWithParent<unknown>): number =>
  (candidate.isMinor ? MINOR_COST_FACTOR : 1) * (isNearTransition ? 1 : FAR_FROM_TRANSITION_COST_FACTOR);

/** Its own tries count most. The rest, which adds up to less than one try, spreads the first runs over the kinds. */
const groupCost = ({ tries, kind, weight, hasSingle }: Group<unknown>): number =>
  weight *
  (kind.tries > 0 && kind.refusals >= kind.tries ? ALWAYS_REFUSED_COST_FACTOR : 1) *
  (tries + 0.7 - 2.4 / (4 + kind.tries) + (hasSingle ? 0 : 0.3));
