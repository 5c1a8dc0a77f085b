import type { PlannedCase } from "../../engine/store/record.ts";
import type { Shard } from "../../engine/store/store.ts";

/** One run of a batch: a position in its plan, and a trial. */
export type Slot = readonly [entry: number, trial: number];

export interface Slots {
  readonly remaining: number;
  take(count: number): Slot[];
}

/** The runs that a batch has yet to do, in order, at a byte for each. */
export class Schedule implements Slots {
  remaining = 0;
  /** For each entry of the plan, how many of its trials are this batch's. */
  readonly trials: number[];
  /** For each entry, a 1 for each trial that is still without a result. */
  readonly #owed: Uint8Array[];
  #entry = 0;
  #trial = 0;

  /** Runs are dealt to the shards in turn, so that each gets a like share of every scenario. */
  constructor(plan: readonly Pick<PlannedCase, "trials">[], { index, count }: Shard = { index: 1, count: 1 }) {
    let dealt = 0;
    this.#owed = plan.map(({ trials }) => new Uint8Array(trials).map(() => (dealt++ % count === index - 1 ? 1 : 0)));
    this.trials = this.#owed.map((owed) => owed.reduce((sum, one) => sum + one, 0));
    this.remaining = this.trials.reduce((sum, trials) => sum + trials, 0);
  }

  /** Notes that a slot has its result, and says whether it was still owed one. */
  settle([entry, trial]: Slot): boolean {
    const owed = this.#owed[entry];
    if (!owed?.[trial - 1]) return false;
    owed[trial - 1] = 0;
    if (entry > this.#entry || (entry === this.#entry && trial > this.#trial)) this.remaining--;
    return true;
  }

  take(count: number): Slot[] {
    const slots: Slot[] = [];
    for (let owed = this.#owed[this.#entry]; owed && slots.length < count; owed = this.#owed[this.#entry]) {
      if (this.#trial === owed.length) [this.#entry, this.#trial] = [this.#entry + 1, 0];
      else if (owed[this.#trial++]) slots.push([this.#entry, this.#trial]);
    }
    this.remaining -= slots.length;
    return slots;
  }
}

export function slotsFrom(list: readonly Slot[]): Slots {
  const left = [...list];
  return {
    get remaining() {
      return left.length;
    },
    take: (count) => left.splice(0, count),
  };
}
