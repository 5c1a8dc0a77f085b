import { randomUUID } from "node:crypto";
import type Database from "better-sqlite3";
import { InputError } from "../input/errors.ts";
import type { TraceEvent } from "../trace/events.ts";
import { translateCorruptionError } from "./damage.ts";
import { type OpenOptions, openDatabase, translateWriteError } from "./database.ts";
import { currentCommit } from "./git.ts";
import type { PlannedCase, RunRecord, StoredRunSummary } from "./record.ts";
import type { Selection } from "./selection.ts";
import { createTextDeduplicator, createTextReferenceExpander, removeUnusedTexts } from "./texts.ts";

/** One of `count` shares of a batch, counting from 1. */
export interface Shard {
  index: number;
  count: number;
}

/** A share as one command ran it. Its id goes with it into every merge, so that it is never added twice. */
export interface ExecutedShard extends Shard {
  id: string;
}

/** A scenario file that called `skipFile`. */
export interface SkippedFile {
  file: string;
  reason: string;
}

/** What a batch was asked to do. */
export interface BatchOptions {
  paths: string[];
  /** Set by `explore`, for which a path may name an agent in place of scenarios. */
  agentFiles?: true;
  seed: number;
  trials?: number;
  variants?: string[];
  /** Left out when every scenario in `paths` was run. */
  selection?: Selection;
  /** With a `selection`, whose own traces cannot tell: a message for each name that it uses and the whole suite lacks. */
  unknownNames?: string[];
  shard?: Shard;
  /** Left out when no file in `paths` was skipped. */
  skipped?: SkippedFile[];
  /** Set by `--live`. */
  withoutTapes?: true;
  /** Of all the suite's tapes, in a shard that only replays them. */
  tapesHash?: string;
  /** Set by `offbook regrade`: the batch whose runs it graded. Null if a merge did not bring that batch. */
  regradeOf?: number | null;
  /** Set when the runs are tests of that Vitest process. */
  vitest?: { process: string; timeZone: string };
}

export interface Batch {
  id: number;
  startedAt: string;
  /** Where the command ran. */
  directory: string;
  options: BatchOptions;
  /** Equal for batches of the same scenarios, code, trials and seed. Null where that is not known. */
  fingerprint: string | null;
  parts: ExecutedShard[];
  label: string | null;
  /** The commit that was checked out in `directory`, if it is in a git repository. */
  gitCommit: string | null;
}

/** Its runs are findings. Only such a batch, and one of Vitest's, has no fingerprint. */
export const isExploreBatch = ({ fingerprint, options }: Batch): boolean => fingerprint === null && !options.vitest;

const RUN_COLUMNS =
  "id, batch, scenario, variant, trial, seed, file, verdict, reason, digest, virtual_ms AS virtualMs, summary";

type RawRunRow = Omit<StoredRunSummary, "summary"> & { summary: string };

const parseRunRow = (row: RawRunRow): StoredRunSummary => ({ ...row, summary: JSON.parse(row.summary) });

const BATCH_COLUMNS =
  "id, started_at AS startedAt, directory, options, fingerprint, parts, label, git_commit AS gitCommit";

type RawBatchRow = Omit<Batch, "options" | "parts"> & { options: string; parts: string };

const parseBatchRow = (row: RawBatchRow): Batch => ({
  ...row,
  options: JSON.parse(row.options),
  parts: JSON.parse(row.parts),
});

export class Store {
  readonly path: string;
  readonly #database: Database.Database;

  constructor(path: string, options: OpenOptions) {
    this.path = path;
    this.#database = openDatabase(path, options);
  }

  /** Makes all the changes of `work`, or none. */
  atomically<T>(work: () => T): T {
    try {
      return this.#database.transaction(work).immediate();
    } catch (error) {
      throw translateWriteError(error, this.path);
    }
  }

  #read<T>(work: () => T): T {
    try {
      return work();
    } catch (error) {
      throw translateCorruptionError(error, this.path);
    }
  }

  *#readEach<Item, T>(rows: Iterable<Item>, shape: (row: Item) => T): Generator<T> {
    try {
      for (const row of rows) yield shape(row);
    } catch (error) {
      throw translateCorruptionError(error, this.path);
    }
  }

  beginBatch(
    options: BatchOptions,
    plan: readonly PlannedCase[] = [],
    { fingerprint = null, label = null, gitCommit = currentCommit() }: Partial<Batch> = {},
  ): number {
    const parts = [{ id: randomUUID(), index: 1, count: 1, ...options.shard }];
    const [startedAt, directory] = [new Date().toISOString(), process.cwd()];
    return this.atomically(() => {
      const batch = this.insertBatch({ startedAt, directory, options, fingerprint, parts, label, gitCommit });
      this.addPlan(batch, plan);
      return batch;
    });
  }

  insertBatch(batch: Omit<Batch, "id">): number {
    const insert = this.#database.prepare(
      `INSERT INTO batches (started_at, directory, options, fingerprint, parts, label, git_commit)
       VALUES (@startedAt, @directory, @options, @fingerprint, @parts, @label, @gitCommit)`,
    );
    const row = { ...batch, options: JSON.stringify(batch.options), parts: JSON.stringify(batch.parts) };
    return Number(this.atomically(() => insert.run(row)).lastInsertRowid);
  }

  addParts(batch: number, parts: readonly ExecutedShard[]): void {
    const all = new Map([...this.batch(batch).parts, ...parts].map((part) => [part.id, part]));
    this.#database.prepare("UPDATE batches SET parts = ? WHERE id = ?").run(JSON.stringify([...all.values()]), batch);
  }

  setUnknownNames(batch: number, messages: readonly string[]): void {
    const sql = "UPDATE batches SET options = json_set(options, '$.unknownNames', json(?)) WHERE id = ?";
    this.atomically(() => this.#database.prepare(sql).run(JSON.stringify(messages), batch));
  }

  /** Adds to what a batch means to run. */
  addPlan(batch: number, rows: readonly PlannedCase[]): void {
    const insert = this.#database.prepare(
      `INSERT OR IGNORE INTO plans (batch, position, scenario, variant, file, trials, facts)
       VALUES (@batch, (SELECT coalesce(max(rowid), 0) FROM plans), @scenario, @variant, @file, @trials, @facts)`,
    );
    const add = (row: PlannedCase): unknown => insert.run({ ...row, batch, facts: JSON.stringify(row.facts) });
    this.atomically(() => rows.map(add));
  }

  /** What a batch meant to run, in order. One that was interrupted, or is a shard, has fewer runs than this. */
  plan(batch: number): PlannedCase[] {
    const select = this.#database.prepare<[number], Omit<PlannedCase, "facts"> & { facts: string }>(
      "SELECT scenario, variant, file, trials, facts FROM plans WHERE batch = ? ORDER BY position",
    );
    return this.#read(() => select.all(batch).map((row) => ({ ...row, facts: JSON.parse(row.facts) })));
  }

  /** Which file a batch has this scenario and variant from, if it has them. */
  planned(batch: number, { scenario, variant }: PlannedCase): Pick<PlannedCase, "file"> | undefined {
    const sql = "SELECT file FROM plans WHERE batch = ? AND scenario = ? AND variant = ?";
    return this.#database.prepare<unknown[], Pick<PlannedCase, "file">>(sql).get(batch, scenario, variant);
  }

  /** Stores all of `records` or none, and gives their ids. A run that the batch already has stays as it is. */
  add(
    batch: number,
    records: readonly RunRecord[],
    summaryJsons: readonly string[] = records.map(({ summary }) => JSON.stringify(summary)),
  ): number[] {
    const insertRun = this.#database.prepare(
      `INSERT INTO runs (batch, scenario, variant, trial, seed, file, verdict, reason, digest, virtual_ms, summary, states)
       VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO NOTHING`,
    );
    const hasTrace = this.#database.prepare("SELECT 1 FROM traces WHERE digest = ?").pluck();
    const insertTrace = this.#database.prepare("INSERT INTO traces (digest, events) VALUES (?, ?)");
    const pack = createTextDeduplicator(this.#database);
    const selectId = this.#database
      .prepare("SELECT id FROM runs WHERE batch = ? AND scenario = ? AND variant = ? AND trial = ?")
      .pluck();
    const insert = (record: RunRecord, index: number): number => {
      const { scenario, variant, trial, seed, file, verdict, reason, digest, virtualMs } = record;
      const outcome = [verdict, reason, digest, virtualMs, summaryJsons[index], pack(record.statesJson)];
      const row = insertRun.run(batch, scenario, variant, trial, seed, file, outcome);
      if (row.changes === 0) return selectId.get(batch, scenario, variant, trial) as number;
      if (hasTrace.get(digest)) return Number(row.lastInsertRowid);
      if (!record.eventsJson) throw new InputError(`The runs being regraded were pruned from ${this.path} meanwhile.`);
      insertTrace.run(digest, pack(record.eventsJson));
      return Number(row.lastInsertRowid);
    };
    return this.atomically(() => records.map(insert));
  }

  /** Deletes the batch's passing runs that have the scenario, variant and trial of one of `records`. */
  removePasses(batch: number, records: readonly RunRecord[]): void {
    const remove = this.#database.prepare(
      "DELETE FROM runs WHERE batch = ? AND scenario = ? AND variant = ? AND trial = ? AND verdict = 'pass'",
    );
    for (const { scenario, variant, trial } of records) remove.run(batch, scenario, variant, trial);
  }

  /** Deletes batches with all their runs, and gives the space back. */
  remove(batches: readonly number[]): void {
    const remove = this.#database.prepare("DELETE FROM batches WHERE id = ?");
    this.atomically(() => {
      for (const id of batches) remove.run(id);
      this.#database.exec("DELETE FROM traces WHERE digest NOT IN (SELECT digest FROM runs)");
      removeUnusedTexts(this.#database);
    });
    this.#database.exec("PRAGMA incremental_vacuum");
  }

  /** Oldest first. */
  batches(): Batch[] {
    const select = this.#database.prepare<[], RawBatchRow>(`SELECT ${BATCH_COLUMNS} FROM batches ORDER BY id`);
    return this.#read(() => select.all().map(parseBatchRow));
  }

  /** The batch with that id, or the latest. */
  batch(id?: number): Batch {
    const select = this.#database.prepare<[number | null], RawBatchRow>(
      `SELECT ${BATCH_COLUMNS} FROM batches WHERE id = coalesce(?, (SELECT max(id) FROM batches))`,
    );
    const row = this.#read(() => select.get(id ?? null));
    if (!row) throw new InputError(`${this.path} has no ${id === undefined ? "runs yet" : `batch ${id}`}.`);
    return this.#read(() => parseBatchRow(row));
  }

  countRuns(batch: number): number {
    const select = this.#database.prepare("SELECT count(*) FROM runs WHERE batch = ?").pluck();
    return this.#read(() => select.get(batch) as number);
  }

  hasFailedRun(batch: number): boolean {
    const select = this.#database.prepare("SELECT 1 FROM runs WHERE batch = ? AND verdict <> 'pass'");
    return this.#read(() => select.get(batch) !== undefined);
  }

  /** Like `runs`, with their traces. */
  *records(batch: number): Generator<RunRecord> {
    const select = this.#database.prepare<[number], RawRunRow & { events: string; states: string }>(
      `SELECT ${RUN_COLUMNS}, events, states FROM runs JOIN traces USING (digest) WHERE batch = ? ORDER BY id`,
    );
    const expand = createTextReferenceExpander(this.#database);
    yield* this.#readEach(select.iterate(batch), ({ events, states, ...row }) => ({
      ...parseRunRow(row),
      eventsJson: expand(events),
      statesJson: expand(states),
    }));
  }

  /** A batch's runs, one at a time. Nothing can be written until they have all been read. */
  *runs(batch: number): Generator<StoredRunSummary> {
    const select = this.#database.prepare<[number], RawRunRow>(
      `SELECT ${RUN_COLUMNS} FROM runs WHERE batch = ? ORDER BY id`,
    );
    yield* this.#readEach(select.iterate(batch), parseRunRow);
  }

  /** The run with that id; or of the latest batch, the first that did not pass, or else the first. */
  run(id?: number): StoredRunSummary {
    const where = id === undefined ? "batch = ? ORDER BY verdict = 'pass', id LIMIT 1" : "id = ?";
    const select = this.#database.prepare<[number], RawRunRow>(`SELECT ${RUN_COLUMNS} FROM runs WHERE ${where}`);
    const row = this.#read(() => select.get(id ?? this.batch().id));
    if (!row)
      throw new InputError(`${this.path} has no ${id === undefined ? "runs in its latest batch" : `run ${id}`}.`);
    return this.#read(() => parseRunRow(row));
  }

  events(runId: number): TraceEvent[] {
    const select = this.#database
      .prepare<[number], string>("SELECT events FROM runs JOIN traces USING (digest) WHERE id = ?")
      .pluck();
    return this.#read(() => JSON.parse(createTextReferenceExpander(this.#database)(select.get(runId) ?? "[]")));
  }

  [Symbol.dispose](): void {
    this.#database.close();
  }
}
