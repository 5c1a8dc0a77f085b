/** The answers that the variants of a scenario have been given or are waiting for, so that each request is sent once. */
import { realTimers } from "../../engine/world/real.ts";
import type { TapedResponse } from "../tapes/format.ts";

export interface AnswerClaim {
  /** Equal for the requests that may share an answer. */
  key: string;
  variant: string;
  /** The process that asks. */
  holder: string;
}

interface AnswerWaiter {
  claim: AnswerClaim;
  resolve(answer: TapedResponse | null): void;
}

interface PendingAnswer {
  holder: string;
  lease: NodeJS.Timeout;
  waiting: AnswerWaiter[];
}

/** A holder that died unnoticed keeps the others waiting this long. If it is only slow, the request is sent twice. */
const CLAIM_LEASE_MS = 15 * 60_000;

export class SharedAnswers {
  readonly #pending = new Map<string, PendingAnswer>();
  readonly #answers = new Map<string, { answer: TapedResponse; variants: Set<string> }>();

  /** Gives another variant's answer. Null means that the claimant must send the request, and then call `settle`. */
  claim(claim: AnswerClaim): Promise<TapedResponse | null> {
    return new Promise((resolve) => this.#serve({ claim, resolve }));
  }

  /** With no answer, the next variant that waits sends the request itself. */
  settle({ key, variant }: Pick<AnswerClaim, "key" | "variant">, answer: TapedResponse | null): void {
    if (answer) this.#answers.set(key, { answer, variants: new Set([variant]) });
    this.#release(key);
  }

  evict(holder: string): void {
    for (const [key, pending] of [...this.#pending]) {
      pending.waiting = pending.waiting.filter(({ claim }) => claim.holder !== holder);
      if (pending.holder === holder) this.#release(key);
    }
  }

  #serve(waiter: AnswerWaiter): void {
    const { key, variant, holder } = waiter.claim;
    const known = this.#answers.get(key);
    const pending = this.#pending.get(key);
    if (pending) pending.waiting.push(waiter);
    // A variant that is run again in one process wants a new sample.
    else if (known && !known.variants.has(variant)) {
      known.variants.add(variant);
      waiter.resolve(known.answer);
    } else {
      const lease = realTimers.setTimeout(() => this.#release(key), CLAIM_LEASE_MS).unref();
      this.#answers.delete(key);
      this.#pending.set(key, { holder, lease, waiting: [] });
      waiter.resolve(null);
    }
  }

  #release(key: string): void {
    const { lease, waiting = [] } = this.#pending.get(key) ?? {};
    realTimers.clearTimeout(lease);
    this.#pending.delete(key);
    for (const waiter of waiting) this.#serve(waiter);
  }
}
