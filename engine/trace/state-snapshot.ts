/** A run's state as JSON, to store beside its trace. It is no part of the digest. */
import { redact } from "../input/redact.ts";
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
const MAX_LENGTH = 32_000;
const SECRET_KEY = /(api.?key|secret|passw(or)?d|token|authorization|credentials?)$/i;
const DATA_PROTOTYPES: readonly unknown[] = [null, Object.prototype, Array.prototype, Map.prototype, Set.prototype];

export function snapshotState(state: unknown, turn: number | null): StateSnapshot {
  let [length, whole] = [0, true];
  const instead = (text: string): string => {
    whole = false;
    return text;
  };
  const replacer = (key: string, value: unknown): unknown => {
    length += key.length + (typeof value === "string" ? value.length : 0) + 6;
    if (length > MAX_LENGTH) throw new RangeError("The state is too large.");
    if (typeof value === "string") {
      const blanked = SECRET_KEY.test(key) ? "[redacted]" : redact(value, []);
      return blanked === value ? value : instead(blanked);
    }
    if (typeof value === "function") return instead("[function]");
    if (typeof value === "object" && value !== null && !DATA_PROTOTYPES.includes(Object.getPrototypeOf(value))) {
      // An instance of a class may be a client that holds keys. If it is the state itself, its public fields are kept.
      const name = instead(`[${value.constructor?.name}]`);
      if (value !== state) return name;
    }
    return jsonReplacer(key, value);
  };
  try {
    const json = JSON.stringify(state, replacer) ?? null;
    // SQLite could not read a value that is nested too deep.
    if (json) parseTraceJson(json);
    return { turn, json, whole: whole && json !== null };
  } catch {
    return { turn, json: null, whole: false };
  }
}
