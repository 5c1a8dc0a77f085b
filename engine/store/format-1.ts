/** Opens what the first format stored. */
import type Database from "better-sqlite3";
import { MEASURE_FUNCTIONS, MEASURE_NAMES } from "../scoring/measures.ts";
import type { TraceEvent } from "../trace/events.ts";
import type { Failure } from "../trace/failure.ts";
import { totalSpend } from "../trace/spend.ts";
import type { RunSummary } from "./record.ts";
import { CREATE_TRACE_TABLES_SQL, CREATE_VIEWS_SQL } from "./schema.ts";
import { createTextDeduplicator } from "./texts.ts";

const RUNS_PER_MIGRATION_CHUNK = 200;
const FORMAT_1_VIEW_NAMES = ["turns", "model_calls", "tool_calls", "messages", "transitions", "events"];

/** Call it within a transaction, so that a process which is killed half-way leaves format 1 as it was. */
export function migrateFromFormat1(database: Database.Database): void {
  // Renaming a table checks every view, and a user's own may depend on those that are dropped here.
  database.pragma("legacy_alter_table = ON");
  database.exec(`
    ${FORMAT_1_VIEW_NAMES.map((view) => `DROP VIEW ${view};`).join(" ")}
    ALTER TABLE traces RENAME TO old_traces;
    ALTER TABLE batches ADD label TEXT;
    ALTER TABLE batches ADD git_commit TEXT;
    ALTER TABLE runs ADD states TEXT NOT NULL DEFAULT '[]';
    ${CREATE_TRACE_TABLES_SQL}
  `);
  const select = database.prepare<[number], { id: number; digest: string; summary: string; events: string }>(
    `SELECT id, digest, summary, events FROM runs JOIN old_traces ON run_id = id WHERE id > ? ORDER BY id LIMIT ${RUNS_PER_MIGRATION_CHUNK}`,
  );
  const update = database.prepare("UPDATE runs SET summary = ? WHERE id = ?");
  const insert = database.prepare("INSERT OR IGNORE INTO traces (digest, events) VALUES (?, ?)");
  const pack = createTextDeduplicator(database);
  for (let rows = select.all(0); rows.length > 0; rows = select.all(rows.at(-1)?.id as number)) {
    for (const { id, digest, summary, events } of rows) {
      update.run(JSON.stringify(migrateSummary(JSON.parse(summary))), id);
      insert.run(digest, pack(events));
    }
  }
  database.exec(`DROP TABLE old_traces; ${CREATE_VIEWS_SQL}`);
}

/** Which scorers passed was not stored, so a run gets only the scores that measure. */
function migrateSummary(old: RunSummary): RunSummary {
  const spend = totalSpend(old.spend.agents);
  const scores = MEASURE_NAMES.map((name) => ({ name, value: MEASURE_FUNCTIONS[name](old.turns, spend) })).filter(
    ({ value }) => value !== null,
  );
  const failures = old.failures.map((each): Failure => ({ ...each, code: `${each.kind}.unknown` }));
  return { ...old, failures, scores, traceFormat: 1 };
}

/** What a trace of format 1 and one of today can both hold, so that the two can be compared. */
export function reduceEventsToFormat1(events: readonly TraceEvent[]): TraceEvent[] {
  return events.flatMap((event): TraceEvent | [] => {
    if (event.type === "model_request") return { ...event, toolSpecs: undefined, settings: undefined };
    if (event.type === "model_response" && event.cancelled) return { ...event, usage: undefined, heard: undefined };
    if (event.type === "model_response") return { ...event, parts: undefined, finishReason: undefined };
    if (event.type === "tool_result") return { ...event, errorKind: undefined, scripted: undefined };
    if (event.type === "step_cap") return [];
    return event.type === "bench_usage" && event.by === "judge" ? [] : event;
  });
}
