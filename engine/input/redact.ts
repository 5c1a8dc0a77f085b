/** Anything shorter would blank ordinary words. */
const SHORTEST_SECRET = 6;
const KEY_LIKE = /\b(?:Bearer|Basic(?! [A-Z]?[a-z]+\b)) [\w.~+/=*-]{8,}|\b(?:sk|pk|gsk|xai)[-_][\w*-]{8,}/g;
const URL_PASSWORD = /(:\/\/[^\s:/@]*:)[^\s/?#"]+(?=@)/g;

/** Blanks `secrets`, and whatever looks like a key. A server's error may echo the request that it was sent. */
export function redact(text: string, secrets: readonly string[]): string {
  // A header holds its key after a word such as "Bearer".
  const words = secrets.flatMap((secret) => secret.split(/\s+/)).filter((word) => word.length >= SHORTEST_SECRET);
  const known = words.reduce((rest, word) => rest.replaceAll(word, "[redacted]"), text);
  return known.replace(KEY_LIKE, "[redacted]").replace(URL_PASSWORD, "$1[redacted]");
}
