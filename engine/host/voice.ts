/** How long speech takes. Text stands in for audio. */
export interface Voice {
  /** The pace of both the caller and the agents. */
  wordsPerMinute: number;
  /** From the caller's last word until the agents know that the turn is over. */
  detectionMs: number;
  /** From an agent having its words until the first is heard. */
  synthesisMs: number;
}

const DEFAULT_VOICE: Voice = { wordsPerMinute: 150, detectionMs: 500, synthesisMs: 200 };

export function resolveVoiceSettings(setting: boolean | Partial<Voice> | undefined): Voice | undefined {
  if (!setting) return undefined;
  if (setting === true) return DEFAULT_VOICE;
  return {
    wordsPerMinute: setting.wordsPerMinute ?? DEFAULT_VOICE.wordsPerMinute,
    detectionMs: setting.detectionMs ?? DEFAULT_VOICE.detectionMs,
    synthesisMs: setting.synthesisMs ?? DEFAULT_VOICE.synthesisMs,
  };
}

/** Chinese, Japanese and Thai put no space between words, so two of their characters count as one. */
const SPOKEN_WORD_PATTERN =
  /[\p{sc=Han}\p{sc=Hira}\p{sc=Kana}\p{sc=Thai}]{1,2}\p{P}*|[^\s\p{sc=Han}\p{sc=Hira}\p{sc=Kana}\p{sc=Thai}]+/gu;

export function speechDurationMs(text: string, voice: Voice): number {
  return Math.round(((text.match(SPOKEN_WORD_PATTERN)?.length ?? 0) * 60_000) / voice.wordsPerMinute);
}

/** The whole words of `text` that have been said after `elapsedMs`. */
export function textSpokenWithinMs(text: string, elapsedMs: number, voice: Voice): string {
  const last = [...text.matchAll(SPOKEN_WORD_PATTERN)]
    .slice(0, Math.floor((elapsedMs * voice.wordsPerMinute) / 60_000))
    .at(-1);
  return last ? text.slice(0, last.index + last[0].length) : "";
}
