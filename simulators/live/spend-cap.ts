/** Keeps a spend cap while requests are in flight, by reserving for each what it may cost. */

/** What a request may cost, before it is sent. */
export interface CostEstimate {
  model: string;
  /** With an answer of ordinary length, or of `maxOutputTokens`. Null when the price is unknown. */
  usualUsd: number | null;
  /** More than any call costs. It holds until the model's first answer, since a provider may bill for unseen tokens. */
  highUsd: number | null;
}

export interface CallCost {
  model: string;
  /** Null when the price is unknown. */
  costUsd: number | null;
}

/** How an attempt ended: with an answer, broken off after the provider may have begun to bill, or refused. */
export type AttemptCharge = CallCost | "unreported" | null;

/** A conversation's calls grow with its history. */
const CALL_COST_GROWTH_FACTOR = 2;

export class SpendCap {
  readonly #unpriced = new Set<string>();
  /** By model, the highest cost of one call so far. */
  readonly #highestUsd = new Map<string, number>();
  #spentUsd = 0;

  charge(charge: AttemptCharge, estimate: CostEstimate | undefined): void {
    if (charge === "unreported") {
      if (estimate) this.#spentUsd += Math.max(estimate.usualUsd ?? 0, this.#highestUsd.get(estimate.model) ?? 0);
    } else if (charge?.costUsd === null) this.#unpriced.add(charge.model);
    else if (charge) {
      this.#spentUsd += charge.costUsd;
      this.#highestUsd.set(charge.model, Math.max(charge.costUsd, this.#highestUsd.get(charge.model) ?? 0));
    }
  }

  /** Why no more requests may be sent, if none may. */
  refusal(maxCostUsd: number): string | undefined {
    if (this.#spentUsd >= maxCostUsd) {
      return `The spend cap of $${maxCostUsd} is reached: $${this.#spentUsd.toFixed(4)} is spent.`;
    }
    if (this.#unpriced.size === 0) return undefined;
    return `The spend cap cannot be kept, because the price of ${[...this.#unpriced].join(", ")} is unknown. Give its liveModel() or appModel() a \`like\`, or \`free: true\`.`;
  }

  /** Whether the reservations of these requests all fit under the cap. */
  fits(maxCostUsd: number, estimates: readonly (CostEstimate | undefined)[]): boolean {
    const reservedUsd = estimates.reduce((sum, estimate) => sum + (estimate ? this.#reservationUsd(estimate) : 0), 0);
    return this.#spentUsd + reservedUsd <= maxCostUsd;
  }

  #reservationUsd({ model, usualUsd, highUsd }: CostEstimate): number {
    const highestUsd = this.#highestUsd.get(model);
    if (highestUsd === undefined) return highUsd ?? Number.POSITIVE_INFINITY;
    return Math.max(usualUsd ?? 0, CALL_COST_GROWTH_FACTOR * highestUsd);
  }
}
