import type { PlannedCase, RunRecord } from "../../engine/store/record.ts";
import type { Shard } from "../../engine/store/store.ts";

/** One run of a batch: a position in its plan, and a trial. */
export type RunSlot = readonly [entry: number, trial: number];

export interface SlotResult {
  slot: RunSlot;
  record: RunRecord;
  /** Set if the worker has stored the run. */
  id?: number;
}

/** Where a batch's runs are stored. */
export interface BatchLocation {
  /** An absolute path. */
  db: string;
  batch: number;
}

export interface RunSlotQueue {
  readonly remaining: number;
  take(count: number): RunSlot[];
}

/** The runs that a batch has yet to do, in order, at a byte for each. */
export class RunSchedule implements RunSlotQueue {
  remaining = 0;
  /** For each entry of the plan, how many of its trials are this batch's. */
  readonly trials: number[];
  /** For each entry, a 1 for each trial that is still without a result. */
  readonly #unfinished: Uint8Array[];
  #entry = 0;
  #trial = 0;

  /** Runs go to the shards round-robin, so that each gets an equal share of every scenario. */
  constructor(plan: readonly Pick<PlannedCase, "trials">[], { index, count }: Shard = { index: 1, count: 1 }) {
    let dealt = 0;
    this.#unfinished = plan.map(({ trials }) =>
      new Uint8Array(trials).map(() => (dealt++ % count === index - 1 ? 1 : 0)),
    );
    this.trials = this.#unfinished.map((unfinished) => unfinished.reduce((sum, one) => sum + one, 0));
    this.remaining = this.trials.reduce((sum, trials) => sum + trials, 0);
  }

  /** Marks a slot as finished, and says whether it was unfinished before. */
  settle([entry, trial]: RunSlot): boolean {
    const unfinished = this.#unfinished[entry];
    if (!unfinished?.[trial - 1]) return false;
    unfinished[trial - 1] = 0;
    if (entry > this.#entry || (entry === this.#entry && trial > this.#trial)) this.remaining--;
    return true;
  }

  take(count: number): RunSlot[] {
    const slots: RunSlot[] = [];
    for (
      let unfinished = this.#unfinished[this.#entry];
      unfinished && slots.length < count;
      unfinished = this.#unfinished[this.#entry]
    ) {
      if (this.#trial === unfinished.length) [this.#entry, this.#trial] = [this.#entry + 1, 0];
      else if (unfinished[this.#trial++]) slots.push([this.#entry, this.#trial]);
    }
    this.remaining -= slots.length;
    return slots;
  }
}

export function slotQueueFromList(list: readonly RunSlot[]): RunSlotQueue {
  const left = [...list];
  return {
    get remaining() {
      return left.length;
    },
    take: (count) => left.splice(0, count),
  };
}
