import type { SpeechService } from "./middleware.ts";

/** How long speech takes. Text stands in for audio. */
export interface Voice {
  /** The pace of both the caller and the agents. */
  wordsPerMinute: number;
  /**
   * The silence after which the caller counts as having stopped. That ends the turn, unless the framework takes turns
   * by its own rules: then, if it is set, it replaces the silence that the app's voice detector waits for.
   */
  detectionMs: number;
  /** From a word being said until it is recognised. It runs during `detectionMs`. */
  recognitionMs: number;
  /** From an agent having its words until the first is heard. */
  synthesisMs: number;
}

/** Makes calls to a speech service late, or fails them. */
export type SpeechFault = {
  service: SpeechService;
  /** Only the calls with these numbers, counted from 1 in each run. */
  on?: number | number[];
  /** The chance that it applies to a call. */
  rate?: number;
} & ({ delayMs: number } | { error: string });

const DEFAULT_VOICE: Voice = { wordsPerMinute: 150, detectionMs: 500, recognitionMs: 150, synthesisMs: 200 };

export interface ResolvedVoice extends Voice {
  /** Whether `detectionMs` was given, and is not the default. */
  isDetectionSet?: boolean;
}

export function resolveVoiceSettings(setting: boolean | Partial<Voice> | undefined): ResolvedVoice | undefined {
  if (!setting) return undefined;
  if (setting === true) return DEFAULT_VOICE;
  const detectionMs = setting.detectionMs ?? DEFAULT_VOICE.detectionMs;
  return {
    wordsPerMinute: setting.wordsPerMinute ?? DEFAULT_VOICE.wordsPerMinute,
    detectionMs,
    isDetectionSet: setting.detectionMs !== undefined,
    recognitionMs: setting.recognitionMs ?? Math.min(DEFAULT_VOICE.recognitionMs, detectionMs),
    synthesisMs: setting.synthesisMs ?? DEFAULT_VOICE.synthesisMs,
  };
}

/** Chinese, Japanese and Thai put no space between words, so two of their characters count as one. */
const SPOKEN_WORD_PATTERN =
  /[\p{sc=Han}\p{sc=Hira}\p{sc=Kana}\p{sc=Thai}]{1,2}\p{P}*|[^\s\p{sc=Han}\p{sc=Hira}\p{sc=Kana}\p{sc=Thai}]+/gu;

export function speechDurationMs(text: string, voice: Voice): number {
  return Math.round(((text.match(SPOKEN_WORD_PATTERN)?.length ?? 0) * 60_000) / voice.wordsPerMinute);
}

/** The position in `text` after each of its words. */
export function wordEndsOf(text: string): number[] {
  return [...text.matchAll(SPOKEN_WORD_PATTERN)].map((word) => word.index + word[0].length);
}

/** The whole words of `text` that have been said after `elapsedMs`. */
export function textSpokenWithinMs(text: string, elapsedMs: number, voice: Voice): string {
  const count = Math.floor((elapsedMs * voice.wordsPerMinute) / 60_000);
  return text.slice(0, wordEndsOf(text).slice(0, count).at(-1) ?? 0);
}
