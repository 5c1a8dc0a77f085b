import { SHORTEST_SECRET } from "./secret-variables.ts";
import { currentSecrets, knownSecrets } from "./secrets.ts";

const KEY_LIKE = /\b(?:Bearer|Basic(?! [A-Z]?[a-z]+\b)) [\w.~+/=*-]{8,}|\b(?:sk|pk|gsk|xai)[-_][\w*-]{8,}/g;
const URL_PASSWORD = /(:\/\/[^\s:/@]*:)[^\s/?#"]+(?=@)/g;

/** Blanks the environment's secrets, `secrets`, and whatever looks like a key. A server's error may echo the request that it was sent. */
export function redact(text: string, secrets: readonly string[]): string {
  // A header holds its key after a word such as "Bearer".
  const words = secrets.flatMap((secret) => secret.split(/\s+/)).filter((word) => word.length >= SHORTEST_SECRET);
  const known = words.reduce((rest, word) => rest.replaceAll(word, "[redacted]"), knownSecrets().blank(text));
  return known.replace(KEY_LIKE, "[redacted]").replace(URL_PASSWORD, "$1[redacted]");
}

const EXCERPT_LENGTH = 200;

/** The start of `text`, for a message. Secrets are blanked first, since the first few characters of one are not recognised. */
export const excerptOf = (text: string): string => currentSecrets().blank(text).slice(0, EXCERPT_LENGTH);
