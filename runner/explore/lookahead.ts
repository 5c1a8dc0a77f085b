/**
 * The runs that a search has chosen and not yet reached. Other workers do the furthest of them ahead of time.
 *
 * The search never waits for one: it does any run whose outline has not come, in its turn. So other workers change only
 * how long it takes, and a run that fails, spins or kills its process does so in the search's own worker.
 */
import type { ChosenPerturbedTrial } from "./frontier.ts";
import type { RunOutline } from "./outline.ts";
import type { PerturbedTrial } from "./trial-runner.ts";

export interface NumberedTrial extends PerturbedTrial {
  id: number;
}

/** For each run that passed, its id and its outline as JSON, which is quick to pass on. */
export type PassedRunOutlines = [id: number, outlineJson: string][];

interface WaitingTrial {
  choice: ChosenPerturbedTrial;
  isClaimed?: boolean;
  outlineJson?: string;
}

const MAX_LOOKAHEAD = 128;
/** Early runs reveal the most, so few are chosen without their results. */
const RUNS_PER_LOOKAHEAD_SLOT = 16;

export class Lookahead {
  readonly #waiting = new Map<number, WaitingTrial>();
  readonly #claimants: (() => void)[] = [];
  #lastId = 0;

  /** It depends on the number of runs so far and never on the workers, so that any number of those gives one search. */
  hasRoom(runs: number): boolean {
    return this.#waiting.size < Math.min(MAX_LOOKAHEAD, 1 + Math.floor(runs / RUNS_PER_LOOKAHEAD_SLOT));
  }

  get size(): number {
    return this.#waiting.size;
  }

  push(choice: ChosenPerturbedTrial): void {
    this.#waiting.set(++this.#lastId, { choice });
    this.#claimants.shift()?.();
  }

  shift(): { choice: ChosenPerturbedTrial; outline?: RunOutline } | undefined {
    const [[id, first] = []] = this.#waiting;
    if (id === undefined || !first) return undefined;
    this.#waiting.delete(id);
    return { choice: first.choice, outline: first.outlineJson && JSON.parse(first.outlineJson) };
  }

  clear(): void {
    this.#waiting.clear();
  }

  /** Takes what one of `workers` can do before the search gets there, and waits until there is some. */
  async claim(workers: number): Promise<NumberedTrial[]> {
    for (;;) {
      const { size } = this.#waiting;
      const free = [...this.#waiting].slice(Math.ceil(size / 2)).filter(([, { isClaimed }]) => !isClaimed);
      const claimed = free.slice(-Math.ceil(size / (2 * workers)));
      for (const [, each] of claimed) each.isClaimed = true;
      if (claimed.length > 0)
        return claimed.map(([id, { choice }]) => ({ id, trial: choice.trial, perturbations: choice.perturbations }));
      await new Promise<void>((resolve) => this.#claimants.push(resolve));
    }
  }

  deliver(runs: PassedRunOutlines): void {
    for (const [id, outlineJson] of runs) {
      const waiting = this.#waiting.get(id);
      if (waiting) waiting.outlineJson = outlineJson;
    }
  }
}
