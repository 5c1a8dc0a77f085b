/** Finds a damaged database, and says what to do about it. */
import { statSync } from "node:fs";
import { resolve } from "node:path";
import type Database from "better-sqlite3";
import { InputError } from "../input/errors.ts";
import { sqlite } from "./sqlite.ts";

/** The check takes over a millisecond for each MB. Damage to a larger file is found when it is read. */
const MAX_INTEGRITY_CHECK_BYTES = 128_000_000;
const MIN_SQLITE_PAGE_BYTES = 512;
const JSON_COLUMNS = ["batches.options", "batches.parts", "plans.facts", "runs.summary", "traces.events"];
const JSON_COLUMNS_SINCE_FORMAT_2 = ["runs.states", "texts.value"];

/** Vitest opens the database for each test. */
const integrityCheckedPaths = new Set<string>();

const damagedDatabaseError = (path: string, detail: string): InputError =>
  new InputError(
    `${path} is damaged, or is not a database (${detail}). Restore it from a copy, or move it away with its -wal ` +
      "and -shm files: `offbook run` then starts a new one. --db names another file.",
  );

/** The error to throw in place of one that reading `path` threw. */
export function translateCorruptionError(error: unknown, path: string): unknown {
  if (error instanceof SyntaxError) return damagedDatabaseError(path, "a stored value is not JSON");
  const isDamage = error instanceof sqlite().SqliteError && /^SQLITE_(CORRUPT|NOTADB)/.test(error.code);
  return isDamage ? damagedDatabaseError(path, error.message) : error;
}

/** SQLite would take a file of one byte for an empty database, and overwrite it. */
export function refuseTruncatedDatabase(path: string): void {
  const stats = statSync(path, { throwIfNoEntry: false });
  if (stats?.isFile() && stats.size > 0 && stats.size < MIN_SQLITE_PAGE_BYTES)
    throw damagedDatabaseError(path, "it is too short");
}

/** Reads the whole file, once in a process, so that no command writes to it or reports from the part that is left. */
export function refuseDamagedDatabase(database: Database.Database, path: string, version: number): void {
  if (database.memory || integrityCheckedPaths.has(resolve(path)) || statSync(path).size > MAX_INTEGRITY_CHECK_BYTES)
    return;
  if (database.pragma("integrity_check(1)", { simple: true }) !== "ok")
    throw damagedDatabaseError(path, "it fails SQLite's check");
  // SQLite checks its own structures, and not the values in them.
  for (const column of [...JSON_COLUMNS, ...(version > 1 ? JSON_COLUMNS_SINCE_FORMAT_2 : [])]) {
    const sql = `SELECT ${column} FROM ${column.split(".")[0]} WHERE NOT json_valid(${column})`;
    // `json_valid` also refuses what is only deeply nested.
    for (const text of database.prepare<[], string>(sql).pluck().iterate()) JSON.parse(text);
  }
  integrityCheckedPaths.add(resolve(path));
}
