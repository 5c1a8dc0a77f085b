/**
 * Replaces the secrets of the environment with placeholders such as `[redacted:SHOP_KEY]`. A placeholder names the
 * variable and says nothing of its value, so blanked text is the same on every machine.
 */
import { escapeRegExp } from "./escape-regexp.ts";
import { readEnvFile } from "./project-file.ts";
import { nameSuggestsSecret, type SecretValue, secretsInVariable } from "./secret-variables.ts";

/** One way in which a secret may be written. */
interface EncodedSecret {
  label: string;
  text: string;
  /** The middle of a base64 text, whose ends depend on what was encoded with it. */
  isBase64?: true;
}

/** Told each placeholder's label, and the text that it replaces. */
export type SecretBlankedListener = (label: string, text: string) => void;

/** Text is searched for this much of each spelling. A secret that was cut off any sooner is not recognised. */
const SECRET_SEARCH_PREFIX_LENGTH = 8;
/** A shorter start of a secret may be a word, unless it has a digit. */
const MIN_DIGITLESS_PREFIX_LENGTH = 12;
const BASE64_CHARACTER_PATTERN = /[\w+/-]/;

export const secretPlaceholderOf = (label: string): string => `[redacted:${label}]`;

export class SecretBlanker {
  readonly #values: ReadonlyMap<string, string>;
  /** The longest first, so that a URL is blanked whole and not only its password. */
  readonly #spellings: EncodedSecret[];
  readonly #prefixes: RegExp | undefined;

  /** Of two secrets with one label or one value, the first counts. */
  constructor(secrets: readonly SecretValue[]) {
    this.#values = new Map(secrets.map(({ label, value }): [string, string] => [label, value]).reverse());
    this.#spellings = secrets.flatMap(encodedFormsOfSecret).sort((a, b) => b.text.length - a.text.length);
    const prefixes = this.#spellings.map(({ text }) => text.slice(0, SECRET_SEARCH_PREFIX_LENGTH));
    // With the escaped prefixes, a search of JSON finds whatever a search of its strings would.
    const patterns = [...new Set([...prefixes, ...prefixes.map(jsonEscaped)])].map(escapeRegExp);
    this.#prefixes = patterns.length > 0 ? new RegExp(patterns.join("|"), "g") : undefined;
  }

  valueOf(label: string): string | undefined {
    return this.#values.get(label);
  }

  /** A quick test of text or JSON. It may be true of one that holds no secret. */
  mayBeIn(text: string): boolean {
    return this.#prefixes !== undefined && text.search(this.#prefixes) >= 0;
  }

  /** Blanks text, or every string and key of plain data. It gives `value` itself if that holds no secret. */
  blank<Value>(value: Value, onBlank?: SecretBlankedListener): Value {
    return this.#prefixes ? mapStrings(value, (text) => this.#blankText(text, onBlank)) : value;
  }

  #blankText(text: string, onBlank?: SecretBlankedListener): string {
    const prefixes = this.#prefixes as RegExp;
    let [blanked, copied] = ["", 0];
    prefixes.lastIndex = 0;
    for (let hit = prefixes.exec(text); hit; hit = prefixes.exec(text)) {
      const found = this.#secretAt(text, hit.index, copied);
      prefixes.lastIndex = found?.end ?? hit.index + 1;
      if (!found) continue;
      onBlank?.(found.label, text.slice(found.start, found.end));
      blanked += text.slice(copied, found.start) + secretPlaceholderOf(found.label);
      copied = found.end;
    }
    return copied === 0 ? text : blanked + text.slice(copied);
  }

  /** The secret that is at `at`, whole or cut off. Its base64 may begin earlier, but not before `earliest`. */
  #secretAt(text: string, at: number, earliest: number): { label: string; start: number; end: number } | undefined {
    const whole = this.#spellings.find((spelling) => text.startsWith(spelling.text, at));
    if (whole) {
      let [start, end] = [at, at + whole.text.length];
      if (whole.isBase64) {
        while (start > earliest && BASE64_CHARACTER_PATTERN.test(text.charAt(start - 1))) start--;
        while (BASE64_CHARACTER_PATTERN.test(text.charAt(end))) end++;
        while (text[end] === "=") end++;
      }
      return { label: whole.label, start, end };
    }
    for (const { label, text: spelling } of this.#spellings) {
      let length = 0;
      while (length < spelling.length && text[at + length] === spelling[length]) length++;
      // Another key of the same kind starts alike, and then goes on differently.
      const isCutOff = length >= SECRET_SEARCH_PREFIX_LENGTH && !/[\w%-]/.test(text.charAt(at + length));
      if (isCutOff && isSensitivePrefix(spelling, length)) {
        return { label: `${label.split(".")[0]}.part`, start: at, end: at + length };
      }
    }
    return undefined;
  }
}

/** A URL, a PEM block, JSON and a header's value start with public text. Their secret parts have spellings of their own. */
function isSensitivePrefix(spelling: string, length: number): boolean {
  if (/^\W|^[\w+:]+(?::\/\/|%3A%2F%2F)|^\w+(?:[ +=]|%20|%3D)/.test(spelling)) return false;
  return length >= MIN_DIGITLESS_PREFIX_LENGTH || /\d/.test(spelling.slice(0, length));
}

function encodedFormsOfSecret({ label, value }: SecretValue): EncodedSecret[] {
  const bytes = Buffer.from(value);
  const wellFormed = bytes.toString();
  const texts = new Set([
    value,
    // A key of many lines is often kept on one, and unescaped by the code.
    value.replaceAll("\\n", "\n"),
    jsonEscaped(value),
    jsonEscaped(jsonEscaped(value)),
    encodeURIComponent(wellFormed),
    encodeURI(wellFormed),
    new URLSearchParams({ "": value }).toString().slice(1),
    Object.assign(new URL("http://host"), { password: value }).password,
    Object.assign(new URL("http://host"), { search: `=${value}` }).search.slice(2),
  ]);
  // Base64 encodes three bytes at a time, so there is one spelling for each length of what comes before the secret.
  const middles = [0, 1, 2].map((skipped) =>
    bytes.subarray(skipped, bytes.length - ((bytes.length - skipped) % 3)).toString("base64"),
  );
  return [
    ...[...texts].map((text) => ({ label, text })),
    ...middles
      .filter((text) => text.length >= SECRET_SEARCH_PREFIX_LENGTH)
      .map((text): EncodedSecret => ({ label: `${label.split(".")[0]}.base64`, text, isBase64: true })),
  ];
}

const jsonEscaped = (text: string): string => JSON.stringify(text).slice(1, -1);

/** Applies `change` to every string and key of plain data, and copies only what changes. */
export function mapStrings<Value>(value: Value, change: (text: string) => string): Value {
  if (typeof value === "string") return change(value) as Value;
  if (typeof value !== "object" || value === null) return value;
  if (Array.isArray(value)) {
    const items = value.map((item) => mapStrings(item, change));
    return items.every((item, index) => item === value[index]) ? value : (items as Value);
  }
  const before = Object.entries(value);
  const after = mapStrings(before, change);
  return after === before ? value : (Object.fromEntries(after) as Value);
}

let secretsCache: { secrets: SecretBlanker; watched: string[]; fingerprint: string } | undefined;

/** Reading every value would take a sixth as long as a run. */
const environmentFingerprint = (watched: readonly string[]): string =>
  `${process.cwd()}\0${Reflect.ownKeys(process.env).join()}\0${watched.map((name) => process.env[name]).join("\0")}`;

/** The secrets of the environment as it is now, since users' code may load or stub variables at any time. */
export function currentSecrets(): SecretBlanker {
  if (secretsCache && secretsCache.fingerprint === environmentFingerprint(secretsCache.watched))
    return secretsCache.secrets;
  const file = envFileIfReadable();
  const variables = [process.env, file].flatMap((source) => Object.entries(source).sort());
  const secrets = variables.flatMap(([name, value = ""]) => secretsInVariable(name, value, Object.hasOwn(file, name)));
  const watched = Object.keys(process.env).filter((name) => Object.hasOwn(file, name) || nameSuggestsSecret(name));
  secretsCache = { secrets: new SecretBlanker(secrets), watched, fingerprint: environmentFingerprint(watched) };
  return secretsCache.secrets;
}

/** What `currentSecrets` last gave, which costs nothing to look up. */
export const cachedSecrets = (): SecretBlanker => secretsCache?.secrets ?? currentSecrets();

/** The command line has reported a bad file already, and nothing else needs one. */
function envFileIfReadable(): Record<string, string> {
  try {
    return readEnvFile();
  } catch {
    return {};
  }
}
