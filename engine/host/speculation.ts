export type SpeculationOutcome = "used" | "discarded";

/** Goes with a request whose answer the framework may throw away, such as one made before the caller's turn has ended. */
export class Speculation {
  outcome: SpeculationOutcome | undefined;
  readonly #listeners: ((outcome: SpeculationOutcome) => void)[] = [];

  /** `listener` is called at once if the outcome is known already. */
  onOutcome(listener: (outcome: SpeculationOutcome) => void): void {
    if (this.outcome) listener(this.outcome);
    else this.#listeners.push(listener);
  }

  onDiscard(listener: () => void): void {
    this.onOutcome((outcome) => outcome === "discarded" && listener());
  }

  settle(outcome: SpeculationOutcome): void {
    this.outcome ??= outcome;
    for (const listener of this.#listeners.splice(0)) listener(outcome);
  }
}
