/**
 * A run is one row in `runs`. Runs with the same digest share a row in `traces`, and long values are in `texts`. All else
 * that SQL users see is a view.
 */
import { expandTextReferencesSql } from "./texts.ts";

/** "OFBK", which tells an Offbook database from any other. */
export const SQLITE_APPLICATION_ID = 0x4f46424b;
export const SCHEMA_VERSION = 2;

export const CREATE_TRACE_TABLES_SQL = `
CREATE TABLE traces (digest TEXT PRIMARY KEY, events TEXT NOT NULL);
CREATE TABLE texts (hash TEXT PRIMARY KEY, value TEXT NOT NULL);
`;

export const CREATE_TABLES_SQL = `
CREATE TABLE batches (
  id INTEGER PRIMARY KEY AUTOINCREMENT,
  started_at TEXT NOT NULL,
  directory TEXT NOT NULL,
  options TEXT NOT NULL,
  fingerprint TEXT,
  parts TEXT NOT NULL,
  label TEXT,
  git_commit TEXT
);

CREATE TABLE plans (
  batch INTEGER NOT NULL REFERENCES batches ON DELETE CASCADE,
  position INTEGER NOT NULL,
  scenario TEXT NOT NULL,
  variant TEXT NOT NULL,
  file TEXT,
  trials INTEGER NOT NULL,
  facts TEXT NOT NULL,
  PRIMARY KEY (batch, scenario, variant)
);

CREATE TABLE runs (
  id INTEGER PRIMARY KEY AUTOINCREMENT,
  batch INTEGER NOT NULL REFERENCES batches ON DELETE CASCADE,
  scenario TEXT NOT NULL,
  variant TEXT NOT NULL,
  trial INTEGER NOT NULL,
  seed INTEGER NOT NULL,
  verdict TEXT NOT NULL,
  reason TEXT,
  digest TEXT NOT NULL,
  virtual_ms NUMERIC NOT NULL,
  file TEXT,
  summary TEXT NOT NULL,
  states TEXT NOT NULL DEFAULT '[]',
  UNIQUE (batch, scenario, variant, trial)
);

-- Gives a batch's runs in the order of their ids, with no sort.
CREATE INDEX runs_by_batch ON runs (batch);
${CREATE_TRACE_TABLES_SQL}`;

export const CREATE_VIEWS_SQL = `
CREATE VIEW packed_events AS
SELECT runs.id AS run_id, key AS seq, value ->> 'atMs' AS at_ms, value ->> 'type' AS type, value AS event
FROM runs JOIN traces USING (digest), json_each(traces.events);

CREATE VIEW events AS
SELECT run_id, seq, at_ms, type, ${expandTextReferencesSql("event")} AS event FROM packed_events;

CREATE VIEW transitions AS
SELECT run_id, seq, at_ms, event ->> 'session' AS session, event ->> 'kind' AS kind,
  event ->> 'from' AS from_agent, event ->> 'to' AS to_agent, event ->> 'stack' AS stack,
  event ->> 'cause' AS cause, event -> 'result' AS result, event ->> 'error' AS error
FROM events WHERE type = 'transition';

-- The views below join an event to its sequel by grouping, which takes one pass over a trace.
CREATE VIEW messages AS
SELECT run_id, min(seq) AS seq,
  max(iif(type = 'delivery', NULL, at_ms - coalesce(event ->> 'durationMs', 0))) AS at_ms,
  max(iif(type = 'speech', 'assistant', 'user')) AS role,
  max(event ->> 'agent') AS agent, max(event ->> 'text') AS text, max(event ->> 'unheard') AS unheard
FROM events
WHERE type IN ('caller_turn', 'delivery') OR (type = 'speech' AND event ->> 'text' <> '')
GROUP BY run_id, coalesce(-(event ->> 'turn'), events.seq)
ORDER BY run_id, 2;

CREATE VIEW tool_calls AS
SELECT run_id, min(seq) AS seq, min(at_ms) AS at_ms, max(at_ms) - min(at_ms) AS duration_ms,
  max(event ->> 'session') AS session, max(event ->> 'agent') AS agent, max(event ->> 'name') AS name,
  max(event ->> 'input') AS input,
  max(iif(json_type(event, '$.output') = 'text', event ->> 'output', event -> 'output')) AS output,
  max(iif(event ->> 'cancelled', 'cancelled', event ->> 'error')) AS error
FROM events WHERE type IN ('tool_call', 'tool_result')
GROUP BY run_id, event ->> 'id';

CREATE VIEW model_calls AS
SELECT run_id, min(seq) AS seq, min(at_ms) AS at_ms, max(at_ms) - min(at_ms) AS duration_ms,
  max(event ->> 'session') AS session, max(event ->> 'agent') AS agent,
  max(event ->> '$.usage.model') AS model, max(event ->> '$.usage.inputTokens') AS input_tokens,
  max(event ->> '$.usage.cachedTokens') AS cached_tokens, max(event ->> '$.usage.outputTokens') AS output_tokens,
  max(event ->> '$.usage.costUsd') AS cost_usd, max(event ->> '$.usage.source') AS source,
  max(iif(event ->> 'cancelled', 'cancelled', event ->> 'error')) AS error,
  max(event ->> 'firstTokenMs') AS first_token_ms, max(event ->> 'finishReason') AS finish_reason
FROM events WHERE type IN ('model_request', 'model_response')
GROUP BY run_id, event ->> 'id';

CREATE VIEW turns AS
SELECT runs.id AS run_id, key + 1 AS turn, value ->> 'latencyMs' AS latency_ms,
  value ->> '$.parts.detectionMs' AS detection_ms, value ->> '$.parts.modelMs' AS model_ms,
  value ->> '$.parts.toolMs' AS tool_ms, value ->> '$.parts.synthesisMs' AS synthesis_ms,
  value ->> '$.parts.otherMs' AS other_ms, value ->> 'deadAirMs' AS dead_air_ms
FROM runs, json_each(summary, '$.turns');

CREATE VIEW scores AS
SELECT runs.id AS run_id, value ->> 'name' AS name, value ->> 'value' AS value, value ->> 'pass' AS pass,
  value ->> 'reason' AS reason
FROM runs, json_each(summary, '$.scores');

CREATE VIEW states AS
SELECT run_id, item ->> 'turn' AS turn, nullif(item -> 'state', 'null') AS state, item ->> 'whole' AS whole
FROM (SELECT runs.id AS run_id, ${expandTextReferencesSql("each.value")} AS item FROM runs, json_each(states) AS each);
`;
