/** Reads an error of any provider's package, from an HTTP response or from inside a stream, and describes it without credentials. */
import { errorMessageOf } from "../../engine/input/errors.ts";
import { redact } from "../../engine/input/redact.ts";
import { parseToolArgumentsOrText } from "../../engine/trace/json.ts";

/** The fields of the AI SDK's `APICallError`, which each provider package has its own copy of. */
export interface ApiCallErrorFields {
  statusCode?: number;
  isRetryable?: boolean;
  responseHeaders?: Record<string, string>;
  responseBody?: string;
  /** The body, if it had the shape that the package expects. */
  data?: unknown;
  cause?: unknown;
}

export interface ProviderErrorDetails {
  /** The HTTP status, or the one that an error inside a stream names. */
  status: number | undefined;
  /** The provider's `type` and `code`, such as "insufficient_quota". */
  codes: string;
  message: string;
  /** The provider's words, where `message` may lack them. */
  detail: string;
  retryAfterMs: number | undefined;
}

const MAX_ERROR_MESSAGE_LENGTH = 600;

export function providerErrorOf(error: unknown): ProviderErrorDetails {
  const { statusCode, responseHeaders, responseBody = "", data, cause }: ApiCallErrorFields = Object(error);
  // Gemini's compatible API puts its error in a list, and Mistral's has no `error` around its fields.
  const [body] = [responseBody ? parseToolArgumentsOrText(responseBody) : cause].flat();
  const fields = Object(Object(body).error ?? body);
  // OpenRouter's own message says only that the provider behind it failed.
  const texts = [fields.metadata?.raw, fields.message, cause && errorMessageOf(cause), data ? "" : responseBody];
  return {
    status: [statusCode, fields.statusCode, fields.code].map(Number).find((code) => code >= 300 && code < 600),
    codes: `${fields.type} ${fields.code}`,
    message: errorMessageOf(error),
    detail: texts.find((text) => typeof text === "string" && text !== "") ?? "",
    retryAfterMs: retryAfterMs(responseHeaders, fields.details),
  };
}

/** Google gives the wait among the body's `details`, as in `{ retryDelay: "34s" }`. */
function retryAfterMs(headers: Record<string, string> = {}, details: unknown): number | undefined {
  const { "retry-after-ms": milliseconds, "retry-after": after = "" } = headers;
  const forms = [
    Number(milliseconds),
    after ? Number(after) * 1000 : Number.NaN,
    Date.parse(after) - Date.now(),
    ...[details].flat().map((detail) => Number.parseFloat(Object(detail).retryDelay) * 1000),
  ];
  const waitMs = forms.find(Number.isFinite);
  return waitMs === undefined ? undefined : Math.max(0, waitMs);
}

export function describeProviderError(error: unknown, secrets: readonly string[]): string {
  const { status, message, detail, retryAfterMs: askedMs } = providerErrorOf(error);
  const parts = [
    status && `HTTP ${status}`,
    message,
    !message.includes(detail) && detail.replace(/\s+/g, " ").trim(),
    askedMs && `it asks for a wait of ${Math.ceil(askedMs / 1000)} s`,
  ];
  return redact(parts.filter(Boolean).join(": "), secrets).slice(0, MAX_ERROR_MESSAGE_LENGTH);
}
