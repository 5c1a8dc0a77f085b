/** Langfuse's traces and observations, as its API, its download button and its batch exports give them. */
import type { LogValue } from "./log-value.ts";
import type { LoggedSpan } from "./span.ts";

const KINDS_BY_TYPE = new Map<string, LoggedSpan["kind"]>([
  ["GENERATION", "model"],
  ["TOOL", "tool"],
  ["AGENT", "agent"],
]);
const OBSERVATION_TYPE_PATTERN = /^(GENERATION|TOOL|AGENT|SPAN|EVENT|CHAIN|RETRIEVER|EVALUATOR|EMBEDDING|GUARDRAIL)$/;

/** Unset for any other record. `fallbackId` stands for ids that were left out. */
export function readLangfuseSpans(record: LogValue, fallbackId: string): LoggedSpan[] | undefined {
  if (OBSERVATION_TYPE_PATTERN.test(record.get("type").text ?? ""))
    return [readObservation(record, fallbackId, fallbackId)];
  const trace = record.get("trace").exists ? record.get("trace") : record;
  const observations = (record.get("observations").isList ? record : trace).get("observations");
  if (!observations.isList) return undefined;
  const traceId = trace.get("id").asText || fallbackId;
  const listed = observations.items().map((each, index) => {
    if (each.text !== undefined)
      each.refuse("This is only an observation's id. Export the trace with its observations.");
    return readObservation(each, traceId, `${fallbackId}.${index}`);
  });
  return [{ ...readObservation(trace, traceId, ""), id: "trace", title: trace.get("name").text }, ...listed];
}

const epochMsOfDate = (date: LogValue): number | undefined => Date.parse(date.text ?? "") || undefined;

function readObservation(observation: LogValue, traceId: string, fallbackId: string): LoggedSpan {
  const kind = KINDS_BY_TYPE.get(observation.get("type").asText) ?? "other";
  const name = observation.get("name").text;
  const hasFailed = observation.fields.level === "ERROR";
  return {
    source: observation,
    id: observation.get("id").asText || fallbackId,
    traceId: observation.get("traceId", "trace_id").text ?? traceId,
    parentId: observation.get("parentObservationId", "parent_observation_id").text,
    sessionId: observation.get("sessionId", "session_id").text,
    kind,
    startMs: epochMsOfDate(observation.get("startTime", "start_time", "timestamp")),
    endMs: epochMsOfDate(observation.get("endTime", "end_time")),
    agent: kind === "agent" ? name?.replace(/^invoke_agent |^agent_run \[(.*)\]$/, "$1") : undefined,
    input: observation.get("input"),
    output: observation.get("output"),
    error: hasFailed ? observation.get("statusMessage", "status_message", "output").asText || "It failed." : undefined,
    toolName: name,
  };
}
