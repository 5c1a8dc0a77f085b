/** The caller's speech, in the pieces in which a voice detector and a recogniser meet it. */

/** A part of a turn that is said without a pause. */
export interface Phrase {
  /** As recognised. */
  readonly text: string;
  /** As said, if it is misheard. */
  readonly said?: string;
  /** The silence before the next phrase. */
  readonly pauseMs?: number;
}

export const textOfPhrases = (phrases: readonly Pick<Phrase, "text">[]): string =>
  phrases.map(({ text }) => text).join(" ");

/** What a caller utters that is no turn and needs no answer. */
export type NonTurnSound = { readonly backchannel: string } | { readonly noiseMs: number };

/** An unbroken stretch of the caller's audio: a phrase of a turn, a backchannel or a noise. */
export interface CallerSound {
  /** As recognised. A noise has none. */
  readonly text: string;
  readonly durationMs: number;
  /** Unset for a backchannel or a noise. */
  readonly turn?: number;
  /** Whether the caller has more of the turn to say after it. Only a stand-in for a turn detector may read this. */
  readonly isUnfinished: boolean;
}

/**
 * A connection that has one decides, under `voice`, when a turn ends and what interrupts. The line then neither waits
 * `detectionMs` nor stops the speaker, never calls `interrupt`, and calls `hear` only for keys. After each call here the
 * agents count as busy until `host.setBusy(false)`. None comes after `close`.
 */
export interface CallerAudioListener {
  soundStarted(sound: CallerSound): void;
  /** The true end of the audio. A voice detector reports it `voice.detectionMs` later, unless another sound starts. */
  soundStopped(sound: CallerSound): void;
  /** The words of `sound` so far, `voice.recognitionMs` after each is said. The last call is final. A noise gets none. */
  recognised(sound: CallerSound, text: string, isFinal: boolean): void;
  /** In place of every `recognised` of `sound`. The line has recorded its words as lost; a turn still needs an answer. */
  recognitionFailed(sound: CallerSound, error: Error): void;
}

/** In the order in which each turn first appears. */
export function groupByTurn<Item extends { turn?: number }>(items: readonly Item[]): Map<Item["turn"], Item[]> {
  const groups = new Map<Item["turn"], Item[]>();
  for (const item of items) {
    if (!groups.get(item.turn)?.push(item)) groups.set(item.turn, [item]);
  }
  return groups;
}
