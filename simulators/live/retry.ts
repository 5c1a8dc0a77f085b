/** Whether and when to retry a provider's error. */
import { type ApiCallErrorFields, type ProviderErrorDetails, providerErrorOf } from "./provider-error.ts";
import { BrokenStreamError } from "./stream.ts";

const INITIAL_BACKOFF_MS = 250;
const MAX_BACKOFF_MS = 30_000;
const MAX_RETRY_AFTER_MS = 300_000;
/** A response with Retry-After is a rate limit, so it gets this many times the retries. */
const RATE_LIMIT_RETRY_FACTOR = 4;
const RETRYABLE_CLIENT_STATUSES = [408, 409, 429];
/** OpenAI's empty account and Gemini's daily quota come as 429, though no pause mends them. */
const SPENT_QUOTA_PATTERN = /insufficient_quota|"quotaId":\s*"\w*PerDay/;
/** An error inside a stream may have only these to say that the request is at fault. */
const PERMANENT_CODE_PATTERN = /invalid_request|context_length|authentication|permission|not_found|billing/;

/** How long to wait after attempt number `attempt` failed, or `undefined` to give up. */
export function retryDelayMs(error: unknown, attempt: number, retries: number): number | undefined {
  const details = providerErrorOf(error);
  if (!isTransient(error, details)) return undefined;
  const askedMs = details.retryAfterMs;
  if (askedMs !== undefined)
    return attempt <= retries * RATE_LIMIT_RETRY_FACTOR && askedMs <= MAX_RETRY_AFTER_MS ? askedMs : undefined;
  if (attempt > retries) return undefined;
  // Jitter keeps the runs that failed together from coming back together.
  return Math.min(MAX_BACKOFF_MS, INITIAL_BACKOFF_MS * 2 ** (attempt - 1)) * (0.5 + Math.random() / 2);
}

function isTransient(error: unknown, { status, codes }: ProviderErrorDetails): boolean {
  const { isRetryable, responseBody }: ApiCallErrorFields = Object(error);
  if (SPENT_QUOTA_PATTERN.test(`${codes} ${responseBody}`)) return false;
  if (isRetryable) return true;
  if (status !== undefined && status < 500) return RETRYABLE_CLIENT_STATUSES.includes(status);
  return (status !== undefined || error instanceof BrokenStreamError) && !PERMANENT_CODE_PATTERN.test(codes);
}

/** A provider bills for an answer that it began, though that broke off or came too late. */
export const mayBeBilled = (error: unknown): boolean =>
  error instanceof BrokenStreamError || (Object(error) as ApiCallErrorFields).statusCode === 200;
