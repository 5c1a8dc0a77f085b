/** Whether and when to retry a provider's error, and how to describe it without credentials. */

import { messageOf } from "../../engine/input/errors.ts";
import { redact } from "../../engine/input/redact.ts";
import { BrokenStream } from "./stream.ts";

/** The fields of the AI SDK's `APICallError`, which each provider package has its own copy of. */
interface CallError {
  statusCode?: number;
  isRetryable?: boolean;
  responseHeaders?: Record<string, string>;
  responseBody?: string;
  cause?: unknown;
}

const FIRST_PAUSE_MS = 250;
const LONGEST_PAUSE_MS = 30_000;
const LONGEST_ASKED_MS = 300_000;
/** A response with Retry-After is a rate limit, so it gets this many times the retries. */
const RATE_LIMIT_RETRY_FACTOR = 4;

/** How long to wait after attempt number `attempt` failed, or `undefined` to give up. */
export function pauseMsAfter(error: unknown, attempt: number, retries: number): number | undefined {
  const { isRetryable, responseHeaders }: CallError = Object(error);
  if (!isRetryable) return undefined;
  const askedMs = retryAfterMs(responseHeaders);
  if (askedMs !== undefined)
    return attempt <= retries * RATE_LIMIT_RETRY_FACTOR && askedMs <= LONGEST_ASKED_MS ? askedMs : undefined;
  if (attempt > retries) return undefined;
  // Jitter keeps the runs that failed together from coming back together.
  return Math.min(LONGEST_PAUSE_MS, FIRST_PAUSE_MS * 2 ** (attempt - 1)) * (0.5 + Math.random() / 2);
}

/** A provider bills for an answer that it began, though that broke off or came too late. */
export const mayBeBilled = (error: unknown): boolean =>
  error instanceof BrokenStream || (Object(error) as CallError).statusCode === 200;

function retryAfterMs(headers: Record<string, string> = {}): number | undefined {
  const { "retry-after-ms": milliseconds, "retry-after": after = "" } = headers;
  const forms = [Number(milliseconds), after ? Number(after) * 1000 : Number.NaN, Date.parse(after) - Date.now()];
  const waitMs = forms.find(Number.isFinite);
  return waitMs === undefined ? undefined : Math.max(0, waitMs);
}

const MAX_LENGTH = 600;

export function describeProviderError(error: unknown, secrets: readonly string[]): string {
  const { statusCode, responseHeaders, responseBody, cause }: CallError = Object(error);
  const message = messageOf(error);
  const detail = upstreamOf(responseBody) ?? (cause && messageOf(cause));
  const askedMs = retryAfterMs(responseHeaders);
  const parts = [
    statusCode && statusCode !== 200 && `HTTP ${statusCode}`,
    message,
    typeof detail === "string" && !message.includes(detail) && detail,
    askedMs && `it asks for a wait of ${Math.ceil(askedMs / 1000)} s`,
  ];
  return redact(parts.filter(Boolean).join(": "), secrets).slice(0, MAX_LENGTH);
}

/** OpenRouter's own message says only that the provider behind it failed. */
function upstreamOf(body = ""): unknown {
  try {
    return JSON.parse(body).error.metadata.raw;
  } catch {
    return undefined;
  }
}
