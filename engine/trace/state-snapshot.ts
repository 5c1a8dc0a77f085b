/** A run's state as JSON, to store beside its trace. It is no part of the digest. */
import { restoreSecrets } from "../input/placeholders.ts";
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
  /** For each value that is not what its JSON says. An object's comes after those of its fields. */
  types?: ValueTypeAnnotation[];
}

/** The keys that lead to a value in the JSON. */
export type StatePath = readonly (string | number)[];

/** "instance" is a state that is of a class, and has only its public fields. A "lost" value cannot be restored. */
type SimpleValueType =
  "undefined" | "bigint" | "number" | "Date" | "Set" | "null-prototype" | "blanked" | "instance" | "lost";

export type ValueTypeAnnotation =
  | [path: StatePath, type: SimpleValueType]
  | [path: StatePath, type: "Map", keys: (string | number)[]]
  | [path: StatePath, type: "same", objectAt: StatePath];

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
  const path: (string | number)[] = [];
  const types: ValueTypeAnnotation[] = [];
  const pathsByObject = new Map<object, StatePath>();
  const typed = <Value>(value: Value, type: SimpleValueType): Value => {
    types.push([[...path], type]);
    return value;
  };
  const instead = <Value>(value: Value, type: SimpleValueType = "lost"): Value => {
    whole = false;
    return typed(value, type);
  };
  const at = (key: string | number, copyValue: () => unknown): unknown => {
    path.push(key);
    const value = copyValue();
    path.pop();
    return value;
  };
  const copy = (key: string, given: unknown): unknown => {
    length += key.length + (typeof given === "string" ? given.length : 0) + 6;
    if (length > MAX_SNAPSHOT_LENGTH) throw new RangeError("The state is too large.");
    // `tokens` is a count if it is a number.
    const isSecret = SECRET_FIELD_NAME_PATTERN.test(typeof given === "number" ? key : key.replace(/s$/, ""));
    if (isSecret && given && given !== true) return instead("[redacted]");
    if (typeof given === "string") {
      const text = redact(given, []);
      return text === given ? text : instead(text, restoreSecrets(text) === given ? "blanked" : "lost");
    }
    if (typeof given === "number" && !Number.isFinite(given)) return instead(`[${given}]`, "number");
    if (typeof given === "function" || typeof given === "symbol") return instead(`[${typeof given}]`);
    if (typeof given === "bigint") return typed(String(given), "bigint");
    if (given === undefined) return typed(given, "undefined");
    if (typeof given !== "object" || given === null) return given;
    if (given instanceof Date) return typed(new Date(given), "Date");
    // An instance of a class may be a client that holds keys. If it is the state itself, its public fields are kept.
    const isPlain = PLAIN_DATA_PROTOTYPES.includes(Object.getPrototypeOf(given));
    if (!isPlain && given !== state) return instead(`[${given.constructor?.name}]`);
    if (given instanceof Map && [...given.keys()].some((each) => Object(each) === each)) return instead("[Map]");
    const earlier = pathsByObject.get(given);
    if (!earlier) pathsByObject.set(given, [...path]);
    const value = copyContents(key, given, isPlain);
    if (earlier) types.push([[...path], "same", earlier]);
    return value;
  };
  const copyContents = (key: string, given: object, isPlain: boolean): object => {
    const value = jsonReplacer(key, given) as object;
    if (Array.isArray(value)) {
      const items = value.map((item, index) => at(index, () => copy(key, item)));
      return isPlain ? (given instanceof Set ? typed(items, "Set") : items) : instead(items);
    }
    const names = Object.keys(value);
    const fields = names.map((name): [string, unknown] => {
      const [field, blanked] = [Object.getOwnPropertyDescriptor(value, name), redact(name, [])];
      return [blanked, at(blanked, () => (field?.get ? instead("[getter]") : copy(name, field?.value)))];
    });
    const object = Object.fromEntries(fields);
    if (fields.some(([blanked], index) => blanked !== names[index])) return instead(object);
    if (!isPlain) return instead(object, value === given ? "instance" : "lost");
    if (given instanceof Map) {
      const keys = [...given.keys()];
      if (keys.length !== names.length || !keys.every(isTextOrFiniteNumber)) return typed(object, "lost");
      types.push([[...path], "Map", keys]);
    } else if (Reflect.ownKeys(given).length > names.length) return typed(object, "lost");
    return Object.getPrototypeOf(given) === null ? typed(object, "null-prototype") : object;
  };
  try {
    const json = JSON.stringify(copy("", state)) ?? null;
    // SQLite could not read a value that is nested too deep.
    if (json) parseTraceJson(json);
    return { turn, json, whole: whole && json !== null, types: types.length > 0 ? types : undefined };
  } catch {
    return { turn, json: null, whole: false };
  }
}

const isTextOrFiniteNumber = (key: unknown): boolean => typeof key === "string" || Number.isFinite(key);
