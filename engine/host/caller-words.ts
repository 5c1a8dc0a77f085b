import type { Trace } from "../trace/trace.ts";
import { type CallerSound, groupByTurn, textOfPhrases } from "./caller-sound.ts";

/**
 * Records what becomes of the caller's words. A turn is accounted for once each of its phrases has been delivered or
 * dropped, and a turn that is not fails the run. A phrase that is reported again is skipped.
 */
export class CallerDeliveryLog {
  readonly #trace: Trace;
  /** By turn, its phrases that have been neither delivered nor dropped. */
  readonly #unreported = new Map<number, Set<CallerSound>>();
  readonly #reported = new WeakSet<CallerSound>();
  /** The sounds that have been dropped, and not delivered since. */
  readonly #dropped = new WeakSet<CallerSound>();
  /** By turn, the phrases of each `Connection.hear` whose delivery is still to come. */
  readonly #handedOver = new Map<number, CallerSound[][]>();

  constructor(trace: Trace) {
    this.#trace = trace;
  }

  /** The framework has decided that the caller's turn is over, rightly or not. */
  endTurn(): void {
    this.#trace.record({ type: "turn_detected" });
  }

  /** The words of `sounds` have entered the history of `agent`. They may be part of a turn, or span several. */
  deliver(sounds: readonly CallerSound[], agent: string): void {
    for (const [turn, kept] of groupByTurn(sounds.filter((sound) => this.#dropped.delete(sound)))) {
      this.#trace.record({ type: "late_delivery", turn, text: textOfPhrases(kept), agent });
    }
    for (const { turn, text, isComplete } of this.#report(sounds)) {
      if (turn !== undefined && isComplete) this.#trace.record({ type: "delivery", turn, agent });
      else this.#trace.record({ type: "partial_delivery", turn, text, agent });
    }
  }

  /** The words of `sounds` make no turn, because the app asked for that. `reason` is shown in transcripts. */
  drop(sounds: readonly CallerSound[], reason: string): void {
    for (const sound of sounds) if (!this.#reported.has(sound)) this.#dropped.add(sound);
    this.#recordDrop(sounds, reason);
  }

  /** For the line: an injected fault has lost the words of `sound`. */
  lose(sound: CallerSound, error: string): void {
    this.#recordDrop([sound], `recognition failed: ${error}`, true);
  }

  #recordDrop(sounds: readonly CallerSound[], reason: string, injected?: true): void {
    for (const { turn, text, isComplete } of this.#report(sounds)) {
      const partial = (turn !== undefined && !isComplete) || undefined;
      this.#trace.record({ type: "words_dropped", turn, text, reason, partial, injected });
    }
  }

  /** For the line: the caller begins a turn of these phrases. */
  expect(turn: number, phrases: readonly CallerSound[]): void {
    this.#unreported.set(turn, new Set(phrases));
  }

  /** For the line: the next `deliverTurn` of `turn` stands for these phrases. */
  handOver(turn: number, phrases: CallerSound[]): void {
    this.#handedOver.set(turn, [...(this.#handedOver.get(turn) ?? []), phrases]);
  }

  /** For the stack: what one `Connection.hear` gave has entered the history of `agent`. */
  deliverTurn(turn: number, agent: string): void {
    const phrases = this.#handedOver.get(turn)?.shift();
    if (phrases) this.deliver(phrases, agent);
    else this.#trace.record({ type: "delivery", turn, agent });
  }

  #report(sounds: readonly CallerSound[]): { turn?: number; text: string; isComplete: boolean }[] {
    const fresh = sounds.filter(
      (sound) => (sound.text !== "" || sound.turn !== undefined) && !this.#reported.has(sound),
    );
    for (const sound of fresh) this.#reported.add(sound);
    return [...groupByTurn(fresh)].map(([turn, phrases]) => {
      const unreported = turn === undefined ? undefined : this.#unreported.get(turn);
      // A piece of a phrase completes no turn. One that was typed or pressed has no phrases.
      const known = phrases.filter((phrase) => unreported?.delete(phrase));
      return {
        turn,
        text: textOfPhrases(phrases),
        isComplete: !unreported || (known.length > 0 && unreported.size === 0),
      };
    });
  }
}
