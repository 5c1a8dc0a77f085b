import { MIN_SECRET_LENGTH } from "./secret-variables.ts";
import { cachedSecrets, currentSecrets } from "./secrets.ts";

const API_KEY_PATTERN = /\b(?:Bearer|Basic(?! [A-Z]?[a-z]+\b)) [\w.~+/=*-]{8,}|\b(?:sk|pk|gsk|xai)[-_][\w*-]{8,}/g;
const URL_PASSWORD_PATTERN = /(:\/\/[^\s:/@]*:)[^\s/?#"]+(?=@)/g;

/** Blanks the environment's secrets, `secrets`, and whatever looks like a key. A server's error may echo the request that it was sent. */
export function redact(text: string, secrets: readonly string[]): string {
  // A header holds its key after a word such as "Bearer".
  const words = secrets.flatMap((secret) => secret.split(/\s+/)).filter((word) => word.length >= MIN_SECRET_LENGTH);
  const known = words.reduce((rest, word) => rest.replaceAll(word, "[redacted]"), cachedSecrets().blank(text));
  return known.replace(API_KEY_PATTERN, "[redacted]").replace(URL_PASSWORD_PATTERN, "$1[redacted]");
}

const EXCERPT_LENGTH = 200;

/** The start of `text`, for a message. Secrets are blanked first, since the first few characters of one are not recognised. */
export const redactedExcerptOf = (text: string): string => currentSecrets().blank(text).slice(0, EXCERPT_LENGTH);
