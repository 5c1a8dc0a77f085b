import type { Json } from "../trace/json.ts";

const ERROR_CODES: Record<number, string> = { 401: "invalid_api_key", 429: "rate_limit_exceeded" };

export function writeOpenAiError(status: number, message: string): Json {
  const type = status >= 500 ? "server_error" : status === 429 ? "requests" : "invalid_request_error";
  return { error: { message, type, param: null, code: ERROR_CODES[status] ?? null } };
}
