/** A run's state as JSON, to store beside its trace. It is no part of the digest. */
import { redact } from "../input/redact.ts";
import { currentSecrets } from "../input/secrets.ts";
import { jsonReplacer, parseTraceJson } from "./json.ts";

export interface StateSnapshot {
  /** The caller turn at whose end it was taken, or null for the end of the run. */
  turn: number | null;
  /** Null if the state was too large, or circular. */
  json: string | null;
  /** False if anything was left out or blanked. */
  whole: boolean;
}

/** Every run pays for its snapshot, so a state that holds a whole data set gets none. */
const MAX_SNAPSHOT_LENGTH = 32_000;
const SECRET_FIELD_NAME_PATTERN =
  /(api|access|private).?key|secret(?!ar)|passw(or)?d|passphrase|token$|authorization|credential|cookie/i;
const PLAIN_DATA_PROTOTYPES: readonly unknown[] = [
  null,
  Object.prototype,
  Array.prototype,
  Map.prototype,
  Set.prototype,
];

/** It calls none of the user's getters or `toJSON` methods, which could change the state before it is graded. */
export function snapshotState(state: unknown, turn: number | null): StateSnapshot {
  // Every run ends with a snapshot, so this also brings `cachedSecrets` up to date for its result.
  currentSecrets();
  let [length, whole] = [0, true];
  const instead = (text: string): string => {
    whole = false;
    return text;
  };
  const blanked = (text: string): string => {
    const rest = redact(text, []);
    return rest === text ? text : instead(rest);
  };
  const copy = (key: string, given: unknown): unknown => {
    length += key.length + (typeof given === "string" ? given.length : 0) + 6;
    if (length > MAX_SNAPSHOT_LENGTH) throw new RangeError("The state is too large.");
    // `tokens` is a count if it is a number.
    const isSecret = SECRET_FIELD_NAME_PATTERN.test(typeof given === "number" ? key : key.replace(/s$/, ""));
    if (isSecret && given && given !== true) return instead("[redacted]");
    if (typeof given === "string") return blanked(given);
    if (typeof given === "number" && !Number.isFinite(given)) return instead(`[${given}]`);
    if (typeof given === "function") return instead("[function]");
    if (typeof given !== "object" || given === null) return jsonReplacer(key, given);
    if (given instanceof Date) return new Date(given);
    if (!PLAIN_DATA_PROTOTYPES.includes(Object.getPrototypeOf(given))) {
      // An instance of a class may be a client that holds keys. If it is the state itself, its public fields are kept.
      const name = instead(`[${given.constructor?.name}]`);
      if (given !== state) return name;
    }
    if (given instanceof Map && [...given.keys()].some((each) => Object(each) === each)) return instead("[Map]");
    const value = jsonReplacer(key, given) as object;
    if (Array.isArray(value)) return value.map((item) => copy(key, item));
    const fields = Object.keys(value).map((name) => {
      const field = Object.getOwnPropertyDescriptor(value, name);
      return [blanked(name), field?.get ? instead("[getter]") : copy(name, field?.value)];
    });
    return Object.fromEntries(fields);
  };
  try {
    const json = JSON.stringify(copy("", state)) ?? null;
    // SQLite could not read a value that is nested too deep.
    if (json) parseTraceJson(json);
    return { turn, json, whole: whole && json !== null };
  } catch {
    return { turn, json: null, whole: false };
  }
}
