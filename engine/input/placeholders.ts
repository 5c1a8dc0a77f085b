/** Compares text that was blanked on one machine with text from another, where a secret may be unset. */
import { cachedSecrets, type SecretBlanker, secretPlaceholderOf } from "./secrets.ts";

export const SECRET_PLACEHOLDER_PATTERN = /\[redacted:([\w.]+)\]/g;
const LEADING_PLACEHOLDER_PATTERN = new RegExp(`^${SECRET_PLACEHOLDER_PATTERN.source}`);
/** What an unset variable leaves: "undefined", nothing, or a default. */
const UNSET_SECRET_VALUE_PATTERN = /^[^\s"\\]*$/;
/** A field of JSON, or of JSON within a string, with one of its commas. */
const PLACEHOLDER_FIELD_SOURCE = `\\\\*"[^"\\\\]+\\\\*":\\\\*"${SECRET_PLACEHOLDER_PATTERN.source}\\\\*"`;
const PLACEHOLDER_FIELD_PATTERN = new RegExp(`,${PLACEHOLDER_FIELD_SOURCE}|${PLACEHOLDER_FIELD_SOURCE},?`, "g");

/** Whether any string or key of plain data has a placeholder. */
export function hasSecretPlaceholder(value: unknown): boolean {
  if (typeof value === "string") return value.search(SECRET_PLACEHOLDER_PATTERN) >= 0;
  if (Array.isArray(value)) return value.some(hasSecretPlaceholder);
  if (typeof value !== "object") return false;
  for (const key in value)
    if (hasSecretPlaceholder(key) || hasSecretPlaceholder(value[key as keyof object])) return true;
  return false;
}

/** A placeholder stays if the environment has no value for it. */
export const restoreSecrets = (text: string): string =>
  text.replace(SECRET_PLACEHOLDER_PATTERN, (placeholder, label) => cachedSecrets().valueOf(label) ?? placeholder);

/**
 * If `local` differs from `stored` only where that has the placeholder of a secret which is unset here, this gives what
 * `local` has for each label. Both are blanked JSON.
 */
export function matchSecretPlaceholders(
  stored: string,
  local: string,
  secrets: SecretBlanker,
): Map<string, string> | undefined {
  const isUnset = (label: string): boolean => {
    const [name = "", suffix] = label.split(".");
    return (
      suffix === "part" ||
      process.env[name] === undefined ||
      secrets.valueOf(suffix === "base64" ? name : label) === undefined
    );
  };
  // JSON leaves out a field that is undefined.
  const withoutUnsetFields = (): string =>
    stored.replace(PLACEHOLDER_FIELD_PATTERN, (field, first, second) => (isUnset(first ?? second) ? "" : field));
  return (
    extractPlaceholderValues(stored, local, isUnset) ?? extractPlaceholderValues(withoutUnsetFields(), local, isUnset)
  );
}

function extractPlaceholderValues(
  stored: string,
  local: string,
  isUnset: (label: string) => boolean,
): Map<string, string> | undefined {
  const [start = "", ...rest] = stored.split(SECRET_PLACEHOLDER_PATTERN);
  if (!local.startsWith(start)) return undefined;
  const found = new Map<string, string>();
  let at = start.length;
  for (let index = 0; index < rest.length; index += 2) {
    const [label, literal] = rest.slice(index, index + 2) as [string, string];
    // Variables that have one value here share a placeholder.
    const placeholder = LEADING_PLACEHOLDER_PATTERN.exec(local.slice(at))?.[0];
    const isLast = index + 2 === rest.length;
    const end = isLast ? local.length - literal.length : local.indexOf(literal, at + (placeholder?.length ?? 0));
    if (end < at || !local.startsWith(literal, end)) return undefined;
    const text = local.slice(at, end);
    if (text !== secretPlaceholderOf(label)) {
      if (isUnset(label) ? !UNSET_SECRET_VALUE_PATTERN.test(text) : text !== placeholder) return undefined;
      found.set(label, text);
    }
    at = end + literal.length;
  }
  return at === local.length ? found : undefined;
}
