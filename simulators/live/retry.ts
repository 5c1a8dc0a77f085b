/** Whether and when to retry a provider's error, and how to describe it without credentials. */

import { errorMessageOf } from "../../engine/input/errors.ts";
import { redact } from "../../engine/input/redact.ts";
import { BrokenStreamError } from "./stream.ts";

/** The fields of the AI SDK's `APICallError`, which each provider package has its own copy of. */
interface ApiCallErrorFields {
  statusCode?: number;
  isRetryable?: boolean;
  responseHeaders?: Record<string, string>;
  responseBody?: string;
  cause?: unknown;
}

const INITIAL_BACKOFF_MS = 250;
const MAX_BACKOFF_MS = 30_000;
const MAX_RETRY_AFTER_MS = 300_000;
/** A response with Retry-After is a rate limit, so it gets this many times the retries. */
const RATE_LIMIT_RETRY_FACTOR = 4;

/** How long to wait after attempt number `attempt` failed, or `undefined` to give up. */
export function retryDelayMs(error: unknown, attempt: number, retries: number): number | undefined {
  const { isRetryable, responseHeaders }: ApiCallErrorFields = Object(error);
  if (!isRetryable) return undefined;
  const askedMs = retryAfterMs(responseHeaders);
  if (askedMs !== undefined)
    return attempt <= retries * RATE_LIMIT_RETRY_FACTOR && askedMs <= MAX_RETRY_AFTER_MS ? askedMs : undefined;
  if (attempt > retries) return undefined;
  // Jitter keeps the runs that failed together from coming back together.
  return Math.min(MAX_BACKOFF_MS, INITIAL_BACKOFF_MS * 2 ** (attempt - 1)) * (0.5 + Math.random() / 2);
}

/** A provider bills for an answer that it began, though that broke off or came too late. */
export const mayBeBilled = (error: unknown): boolean =>
  error instanceof BrokenStreamError || (Object(error) as ApiCallErrorFields).statusCode === 200;

function retryAfterMs(headers: Record<string, string> = {}): number | undefined {
  const { "retry-after-ms": milliseconds, "retry-after": after = "" } = headers;
  const forms = [Number(milliseconds), after ? Number(after) * 1000 : Number.NaN, Date.parse(after) - Date.now()];
  const waitMs = forms.find(Number.isFinite);
  return waitMs === undefined ? undefined : Math.max(0, waitMs);
}

const MAX_ERROR_MESSAGE_LENGTH = 600;

export function describeProviderError(error: unknown, secrets: readonly string[]): string {
  const { statusCode, responseHeaders, responseBody, cause }: ApiCallErrorFields = Object(error);
  const message = errorMessageOf(error);
  const detail = openRouterUpstreamError(responseBody) ?? (cause && errorMessageOf(cause));
  const askedMs = retryAfterMs(responseHeaders);
  const parts = [
    statusCode && statusCode !== 200 && `HTTP ${statusCode}`,
    message,
    typeof detail === "string" && !message.includes(detail) && detail,
    askedMs && `it asks for a wait of ${Math.ceil(askedMs / 1000)} s`,
  ];
  return redact(parts.filter(Boolean).join(": "), secrets).slice(0, MAX_ERROR_MESSAGE_LENGTH);
}

/** OpenRouter's own message says only that the provider behind it failed. */
function openRouterUpstreamError(body = ""): unknown {
  try {
    return JSON.parse(body).error.metadata.raw;
  } catch {
    return undefined;
  }
}
