/** Decides which environment variables, and which parts of their values, are secrets. */

export interface SecretValue {
  /** The variable's name. A part of its value has a suffix, as in `DATABASE_URL.password`. */
  label: string;
  value: string;
}

/** Anything shorter would blank ordinary words. */
export const MIN_SECRET_LENGTH = 6;

const SECRET_KEYWORD_SOURCE =
  "(?:(?:^|_|API|ACCESS|SECRET|PRIVATE)KEYS?|TOKEN|SECRETS?|PASSW(?:OR)?D|PASSPHRASE|CREDENTIALS?|_(?:PASS|PWD|PW|PAT|SALT))";
const SECRET_NAME_PATTERN = new RegExp(
  `${SECRET_KEYWORD_SOURCE}(?:_|\\d|$)|_TOKENS$|(?:^|_)(?:AUTH|AUTHORIZATION|COOKIE)(?:_HEADER)?$`,
);
const SECRET_NAME_SUFFIX_PATTERN = new RegExp(`${SECRET_KEYWORD_SOURCE}$`);
/** These name a setting, even beside a secret word: `API_KEY_HEADER`, `TOKEN_URL`. */
const NON_SECRET_SETTING_PATTERN =
  /(?:^|_)(?:MODEL|DEPLOYMENT|VERSION|SHA|COMMIT|ENV|HOST|REGION|BUCKET|NAME|USER|USERNAME|EMAIL|FILE|PATH|DIR|HEADER|PREFIX|TYPE|MODE|ENCODING|ALGORITHM|TTL|LIMIT|EXPIRY|ID|URL|URI|ENDPOINT|PROMPT|INSTRUCTIONS|MESSAGE)$/;
const NON_SECRET_KEY_NAME_PATTERN =
  /(?:^|_)(?:SORT|PARTITION|PRIMARY|FOREIGN|RANGE|ROUTING|CACHE|STORAGE|PROJECT)_KEY$/;
/** Defaults such as `postgres` and `changeme` are also words of prompts and traces. */
const ORDINARY_WORD_PATTERN = /^(?:[A-Za-z][a-z]{0,7}|assistant|placeholder|undefined|development|production)$/;
const FILE_PATH_PATTERN = /^[.~]?\/[\w.-]+\/[\w./-]+$/;
const URL_SCHEME_PATTERN = /^[a-z][\w+.:-]*:\/\//i;
const UUID_PATTERN = /[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}/i;
const URL_USER_INFO_PATTERN = /:\/\/([^\s:/@]*)(?::([^\s/]+))?@/;
/** As in a query or a connection string: `?api_key=...`, `Password=...;`. */
const SECRET_PARAMETER_PATTERN = /(?:^|[?&; ])[\w-]*(?:key|token|secret|password|pwd|sig)=([^&;\s]+)/gi;

const upperSnakeCase = (name: string): string => name.replace(/([a-z])([A-Z])|\W/g, "$1_$2").toUpperCase();

/** Whether a later value of this variable is likely to hold a secret, whatever it holds now. */
export const nameSuggestsSecret = (name: string): boolean =>
  SECRET_NAME_PATTERN.test(upperSnakeCase(name)) || /(?:URL|URI|DSN)$/i.test(name);

/** A variable of `.env` needs no telling name, if its value looks generated. */
export function secretsInVariable(variable: string, given: string, inEnvFile: boolean): SecretValue[] {
  const [label, value] = [variable.replace(/\W/g, "_"), given.trim()];
  const credentials = credentialsIn(value).filter(isPlausibleSecretValue);
  const found = credentials.map((each, index) => ({ label: `${label}.password${index || ""}`, value: each }));
  const name = upperSnakeCase(variable);
  if (credentials.length === 0 && !isSecret(name, value, inEnvFile)) return [];
  // A list of keys, a header's value, or a key of many lines may be shown a piece at a time.
  const pieces = URL_SCHEME_PATTERN.test(value) ? [] : value.split(/\\n|[\s,"]+/).filter((piece) => piece !== value);
  const parts = pieces
    .filter((piece) => looksRandomlyGenerated(piece, 10))
    .map((piece, index) => ({ label: `${label}.part${index + 1}`, value: piece }));
  // Were a prompt or a JSON setting blanked whole for an id in it, a tape would still match after it had changed.
  const isWhole = pieces.length === 0 || SECRET_NAME_PATTERN.test(name);
  return [...(isWhole ? [{ label, value }] : []), ...found, ...parts];
}

function isSecret(name: string, value: string, inEnvFile: boolean): boolean {
  if (!isPlausibleSecretValue(value)) return false;
  const isNamedSecret = SECRET_NAME_PATTERN.test(name);
  if (!isNamedSecret && !inEnvFile) return false;
  // A webhook has its key in the path.
  if (URL_SCHEME_PATTERN.test(value)) return looksRandomlyGenerated(value.replace(/^.*?:\/\/[^/?]*/, ""), 16);
  if (NON_SECRET_SETTING_PATTERN.test(name)) return isNamedSecret && looksRandomlyGenerated(value, 16);
  if (/^[\d.]+$/.test(value)) return value.length >= 8 && SECRET_NAME_SUFFIX_PATTERN.test(name);
  if (FILE_PATH_PATTERN.test(value) && !/[A-Z].*[A-Z].*[A-Z]/.test(value)) return false;
  return (isNamedSecret && !NON_SECRET_KEY_NAME_PATTERN.test(name)) || looksRandomlyGenerated(value, 10);
}

const isPlausibleSecretValue = (value: string): boolean =>
  value.length >= MIN_SECRET_LENGTH && !ORDINARY_WORD_PATTERN.test(value);

/** Whether `text` has a UUID, or `length` letters and digits in a row that are no word. Models' names have neither. */
function looksRandomlyGenerated(text: string, length: number): boolean {
  const isRandom = (run: string): boolean =>
    run.length >= length && (/\d/.test(run) ? /[a-z]/i.test(run) : /(?:[a-z][A-Z].*){5}/.test(run.slice(0, 40)));
  return UUID_PATTERN.test(text) || /^[sr]k[-_]\S{8}/.test(text) || text.split(/[^a-z\d]/i).some(isRandom);
}

function credentialsIn(value: string): string[] {
  const [, user = "", password] = URL_USER_INFO_PATTERN.exec(value) ?? [];
  const parameters = [...value.matchAll(SECRET_PARAMETER_PATTERN)].map(([, parameter = ""]) => parameter);
  return [password ?? (looksRandomlyGenerated(user, 16) ? user : ""), ...parameters].map(percentDecoded);
}

function percentDecoded(text: string): string {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}
