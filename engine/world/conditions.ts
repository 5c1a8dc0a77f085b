/** Lets code wait for a fact about shared state. Whoever changes that state calls `notify`. */
export class ConditionWaiters {
  #waiting: { holds(): boolean; resume(): void }[] = [];

  until(holds: () => boolean): Promise<void> | undefined {
    return holds() ? undefined : new Promise((resume) => this.#waiting.push({ holds, resume }));
  }

  notify(): void {
    if (this.#waiting.length === 0) return;
    this.#waiting = this.#waiting.filter((waiter) => {
      if (!waiter.holds()) return true;
      waiter.resume();
      return false;
    });
  }
}
