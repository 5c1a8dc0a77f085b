/**
 * Long values are stored once, in `texts`. In their place, stored JSON has a reference: a string of `\/` and the value's
 * hash. `JSON.stringify` never writes that escape, so nothing of a user's can be taken for a reference.
 */
import { hash } from "node:crypto";
import type Database from "better-sqlite3";

/** A shorter value would save too little to pay for its look-up. */
const MIN_DEDUPLICATED_LENGTH = 200;
const TEXT_REFERENCE_PREFIX = '"\\/';
const HASH_LENGTH = 22;
const TEXT_REFERENCE_PATTERN = /"\\\/([\w-]{22})"/g;
/** Lists and objects under these keys are stored whole. Elsewhere only strings are. */
const STORED_WHOLE_KEY_PATTERN = /"(?:toolSpecs|parts|state|input|output|result)":(?=[[{])/y;
/** Skips what needs no closer look: all up to such a key, or a string that is long or has an escape. */
const SHORT_JSON_VALUES_PATTERN = new RegExp(
  `(?:[^"]*(?!${STORED_WHOLE_KEY_PATTERN.source})"[^"\\\\]{0,${MIN_DEDUPLICATED_LENGTH - 3}}"){0,1000}[^"]*`,
  "y",
);
/** A view copies an event once for each reference in it, so further values of one event stay in place. */
const MAX_REFERENCES_PER_EVENT = 32;
/** Every event and every state has one of these keys. */
const EVENT_OR_STATE_KEY_PATTERN = /"(?:atMs|whole)":/;

/** SQL for the JSON of `column` with its references replaced, in nothing but SQLite's built-in functions. */
export const expandTextReferencesSql = (column: string): string => `iif(instr(${column}, '${TEXT_REFERENCE_PREFIX}'), (
  WITH RECURSIVE step(json) AS (
    SELECT ${column} UNION ALL
    SELECT replace(json, substr(json, instr(json, '${TEXT_REFERENCE_PREFIX}'), ${TEXT_REFERENCE_PREFIX.length + HASH_LENGTH + 1}), (
      SELECT value FROM texts WHERE hash = substr(json, instr(json, '${TEXT_REFERENCE_PREFIX}') + ${TEXT_REFERENCE_PREFIX.length}, ${HASH_LENGTH})
    )) FROM step WHERE instr(json, '${TEXT_REFERENCE_PREFIX}')
  ) SELECT json FROM step WHERE NOT instr(json, '${TEXT_REFERENCE_PREFIX}')
), ${column})`;

/** Makes a function that moves the long values out of JSON. Use it within one transaction. */
export function createTextDeduplicator(database: Database.Database): (json: string) => string {
  const insert = database.prepare("INSERT OR IGNORE INTO texts (hash, value) VALUES (?, ?)");
  const written = new Set<string>();
  return (json) => {
    /** Where the match of `pattern` at `from` ends, or 0. */
    const endOf = (pattern: RegExp, from: number): number => {
      pattern.lastIndex = from;
      return pattern.test(json) ? pattern.lastIndex : 0;
    };
    let [packed, copied, lastEnd, references] = ["", 0, 0, 0];
    for (let at = endOf(SHORT_JSON_VALUES_PATTERN, 0); at < json.length; at = endOf(SHORT_JSON_VALUES_PATTERN, at)) {
      const start = endOf(STORED_WHOLE_KEY_PATTERN, at) || at;
      at = start === at ? endOfJsonString(json, start) : endOfJsonArrayOrObject(json, start);
      if (at - start < MIN_DEDUPLICATED_LENGTH) continue;
      references = EVENT_OR_STATE_KEY_PATTERN.test(json.slice(lastEnd, start)) ? 1 : references + 1;
      lastEnd = at;
      if (references > MAX_REFERENCES_PER_EVENT) continue;
      const value = json.slice(start, at);
      const id = hash("sha256", value, "base64url").slice(0, HASH_LENGTH);
      if (!written.has(id)) insert.run(id, value);
      written.add(id);
      packed += `${json.slice(copied, start)}${TEXT_REFERENCE_PREFIX}${id}"`;
      copied = at;
    }
    return packed + json.slice(copied);
  };
}

export function createTextReferenceExpander(database: Database.Database): (packed: string) => string {
  const select = database.prepare<[string], string>("SELECT value FROM texts WHERE hash = ?").pluck();
  return (packed) => packed.replace(TEXT_REFERENCE_PATTERN, (_, id: string) => select.get(id) as string);
}

export function removeUnusedTexts(database: Database.Database): void {
  const unused = new Set(database.prepare<[], string>("SELECT hash FROM texts").pluck().all());
  const all = database.prepare<[], string>("SELECT events FROM traces UNION ALL SELECT states FROM runs").pluck();
  for (const packed of all.iterate())
    for (const [, id = ""] of packed.matchAll(TEXT_REFERENCE_PATTERN)) unused.delete(id);
  const remove = database.prepare("DELETE FROM texts WHERE hash = ?");
  for (const id of unused) remove.run(id);
}

function endOfJsonString(json: string, start: number): number {
  for (let end = json.indexOf('"', start + 1); ; end = json.indexOf('"', end + 1)) {
    let backslashes = 0;
    while (json[end - 1 - backslashes] === "\\") backslashes++;
    if (backslashes % 2 === 0) return end + 1 || json.length;
  }
}

function endOfJsonArrayOrObject(json: string, start: number): number {
  let [at, depth] = [start, 0];
  do {
    const mark = json[at];
    if (mark === "[" || mark === "{") depth++;
    else if (mark === "]" || mark === "}") depth--;
    at = mark === '"' ? endOfJsonString(json, at) : at + 1;
  } while (depth > 0 && at < json.length);
  return at;
}
