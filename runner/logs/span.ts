import type { LogValue } from "./log-value.ts";

/** An OpenTelemetry span, or a Langfuse trace or observation. */
export interface LoggedSpan {
  source: LogValue;
  id: string;
  traceId: string;
  parentId: string | undefined;
  /** Set once all the spans of the file are known. */
  parent?: LoggedSpan;
  sessionId?: string;
  /** Names the conversation. */
  title?: string;
  kind: "model" | "tool" | "agent" | "other";
  startMs: number | undefined;
  endMs: number | undefined;
  agent?: string;
  /** A model's request and answer, or a tool's arguments and result. */
  input: LogValue;
  output: LogValue;
  instructions?: LogValue;
  error: string | undefined;
  toolName?: string;
  toolCallId?: string;
  /** Only Offbook's own spans have these three. `turn` counts the caller's turns before a model call. */
  turn?: number;
  isSubAgent?: boolean;
  isUnused?: boolean;
}
