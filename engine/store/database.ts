import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import type Database from "better-sqlite3";
import { errorMessageOf, InputError } from "../input/errors.ts";
import { DEFAULT_DATABASE } from "../scenario/defaults.ts";
import { translateBindingError } from "./binding.ts";
import { refuseDamagedDatabase, refuseTruncatedDatabase, translateCorruptionError } from "./damage.ts";
import { migrateFromFormat1 } from "./format-1.ts";
import { CREATE_TABLES_SQL, CREATE_VIEWS_SQL, SCHEMA_VERSION, SQLITE_APPLICATION_ID } from "./schema.ts";
import { sqlite } from "./sqlite.ts";

const BUSY_TIMEOUT_MS = 60_000;
/** A worker that waits longer would be taken for one whose tool is spinning. */
const WORKER_BUSY_TIMEOUT_MS = 500;

export interface OpenOptions {
  create: boolean;
  /** For a worker: its parent process has checked the database, and keeps it open. */
  isOpenInParent?: true;
}

/** Git ignores the default folder from the start, since a database holds transcripts. */
function createDatabaseFolder(folder: string): void {
  const isNew = mkdirSync(folder, { recursive: true }) !== undefined;
  if (isNew && basename(folder) === dirname(DEFAULT_DATABASE)) writeFileSync(join(folder, ".gitignore"), "*\n");
}

/** Opens an Offbook database. Any other file is refused before anything is written to it. */
export function openDatabase(path: string, { create, isOpenInParent }: OpenOptions): Database.Database {
  if (isOpenInParent)
    return new (sqlite())(path, { timeout: WORKER_BUSY_TIMEOUT_MS, fileMustExist: true }).exec(
      "PRAGMA synchronous = NORMAL",
    );
  if (!create && !existsSync(path)) throw new InputError(`There is no database at ${path}. \`offbook run\` makes one.`);
  let database: Database.Database | undefined;
  try {
    refuseTruncatedDatabase(path);
    if (create) createDatabaseFolder(dirname(path));
    database = new (sqlite())(path, { timeout: BUSY_TIMEOUT_MS });
    try {
      initialiseOrMigrate(database, path, create);
    } catch (error) {
      if (create || !isReadOnlyError(error)) throw error;
      return migratedInMemoryCopy(database, path);
    }
    return database;
  } catch (thrown) {
    database?.close();
    const error = translateCorruptionError(translateBindingError(thrown), path);
    throw error instanceof InputError ? error : new InputError(`Cannot open ${path}: ${errorMessageOf(error)}.`);
  }
}

/** The first database that a process opens takes twice as long as any later one. */
export function preloadSqlite(): void {
  try {
    new (sqlite())(":memory:").exec(CREATE_TABLES_SQL).close();
  } catch {
    // Opening the real database reports it.
  }
}

const isReadOnlyError = (error: unknown): boolean =>
  error instanceof sqlite().SqliteError && error.code === "SQLITE_READONLY";

/** A read-only file in an older format is migrated in memory. */
function migratedInMemoryCopy(source: Database.Database, path: string): Database.Database {
  // Bytes 18 and 19 of the header select WAL mode, which a database in memory cannot have.
  const copy = new (sqlite())(source.serialize().fill(1, 18, 20));
  source.close();
  initialiseOrMigrate(copy, path, false);
  copy.pragma("query_only = ON");
  return copy;
}

function initialiseOrMigrate(database: Database.Database, path: string, create: boolean): void {
  const pragma = (name: string): unknown => database.pragma(name, { simple: true });
  const isEmpty = (): boolean =>
    database.prepare("SELECT 1 FROM sqlite_schema").get() === undefined && pragma("application_id") === 0;
  const initialise = database.transaction(() => {
    // Another process may have got here first.
    if (!isEmpty()) return;
    database.exec(CREATE_TABLES_SQL + CREATE_VIEWS_SQL);
    pragma(`application_id = ${SQLITE_APPLICATION_ID}`);
    pragma(`user_version = ${SCHEMA_VERSION}`);
  });
  pragma("synchronous = NORMAL");
  if (create && isEmpty()) {
    // Large pages waste less space, and take fewer writes.
    pragma("page_size = 32768");
    pragma("auto_vacuum = INCREMENTAL");
    initialise.immediate();
  }
  if (pragma("application_id") !== SQLITE_APPLICATION_ID)
    throw new InputError(`${path} is not an Offbook database. Name another file with --db.`);
  const version = pragma("user_version") as number;
  if (version > SCHEMA_VERSION) {
    throw new InputError(
      `${path} has format ${version}, and this Offbook reads up to ${SCHEMA_VERSION}. Upgrade Offbook.`,
    );
  }
  refuseDamagedDatabase(database, path, version);
  if (version < SCHEMA_VERSION) {
    const migrate = database.transaction(() => {
      if (pragma("user_version") === 1) migrateFromFormat1(database);
      pragma(`user_version = ${SCHEMA_VERSION}`);
    });
    migrate.immediate();
    database.exec("PRAGMA incremental_vacuum");
  }
  if (create) pragma("journal_mode = WAL");
  // In KB. The default was worked out for small pages, and would hold eight times as much of these.
  pragma("cache_size = -8000");
}

/** A disk error is reported as an `InputError`, without a stack. */
export function translateWriteError(error: unknown, path: string): unknown {
  if (!(error instanceof sqlite().SqliteError) || !/^SQLITE_(FULL|IOERR|READONLY|BUSY|CANTOPEN)/.test(error.code))
    return error instanceof SyntaxError ? error : translateCorruptionError(error, path);
  const hint = error.code.startsWith("SQLITE_IOERR") ? " (is the disk full?)" : "";
  return new InputError(`Cannot write to ${path}: ${error.message}${hint}. What was stored before is unchanged.`);
}
