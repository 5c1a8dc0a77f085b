/**
 * The runs that a worker has been sent. Their results are held until the modules' large data has been compared, and a
 * run that may have read another run's change is done again.
 */
import type { RunRecord } from "../../engine/store/record.ts";
import { runAsUnownedUserCode } from "../../engine/world/world.ts";
import { largeDataChangeDetector as largeData } from "../load/modules/file-modules.ts";
import type { RunSlot, SlotResult } from "./schedule.ts";

export interface RunQueueOptions {
  /** How many runs may be in flight, this one included. More than one means that it may call a provider or an agent. */
  maxInFlight(slot: RunSlot): number;
  /** `mayHaveSideEffect` is asked before the run's first. If it gives false, the run must stop there. */
  run(slot: RunSlot, mayHaveSideEffect: () => boolean): Promise<RunRecord>;
  report(results: SlotResult[]): void;
}

interface HeldResult extends SlotResult {
  /** `largeData.changeCount` when the run began. Unset if the run cannot be done again. */
  changeCount: number | undefined;
}

/** This many times as long goes on runs as on comparing large data. */
const RUN_TO_DATA_CHECK_TIME_RATIO = 20;
const RESULT_FLUSH_DELAY_MS = 100;

export class RunQueue {
  readonly #options: RunQueueOptions;
  readonly #waiting: RunSlot[] = [];
  readonly #held: HeldResult[] = [];
  #inFlight = 0;
  #flushTimer: NodeJS.Timeout | undefined;

  constructor(options: RunQueueOptions) {
    this.#options = options;
  }

  add(slots: readonly RunSlot[]): void {
    for (const slot of slots) this.#waiting.push(slot);
    this.#startRuns();
  }

  #startRuns(): void {
    for (let [slot] = this.#waiting; slot; [slot] = this.#waiting) {
      const maxInFlight = this.#options.maxInFlight(slot);
      if (this.#inFlight >= maxInFlight) return;
      this.#waiting.shift();
      void this.#run(slot, maxInFlight === 1);
    }
    if (this.#inFlight === 0) this.#flush();
  }

  /** A run that is `repeatable` stays so until its first side effect. */
  async #run(slot: RunSlot, repeatable: boolean): Promise<void> {
    this.#inFlight++;
    if (!repeatable) largeData.check();
    let changeCount = repeatable ? largeData.changeCount : undefined;
    let hadSideEffect = false;
    const record = await this.#options.run(slot, () => {
      // A run that may have read changed data is stopped while it can still be done again.
      if (changeCount === largeData.changeCount) runAsUnownedUserCode(() => largeData.check());
      if (changeCount !== undefined && changeCount !== largeData.changeCount) return false;
      changeCount = undefined;
      hadSideEffect = true;
      return true;
    });
    this.#held.push({ slot, record, changeCount });
    this.#inFlight--;
    // The run is not tried again, so the next one must not take its result with it in a crash.
    if (hadSideEffect) this.#flush();
    const waitMs = Math.max(RESULT_FLUSH_DELAY_MS, RUN_TO_DATA_CHECK_TIME_RATIO * largeData.checkMs);
    this.#flushTimer ??= setTimeout(() => this.#flush(), waitMs);
    this.#startRuns();
  }

  #flush(): void {
    clearTimeout(this.#flushTimer);
    this.#flushTimer = undefined;
    if (this.#held.length === 0) return;
    largeData.check();
    const [results, stale]: [SlotResult[], RunSlot[]] = [[], []];
    for (const { slot, record, changeCount = largeData.changeCount } of this.#held.splice(0)) {
      if (changeCount === largeData.changeCount) results.push({ slot, record });
      else stale.push(slot);
    }
    if (results.length > 0) this.#options.report(results);
    if (stale.length > 0) this.add(stale);
  }
}
