/** Sends an app's own HTTP request to its provider, and reads the response as it arrives. */
import { errorMessageOf } from "../../input/errors.ts";
import { redact } from "../../input/redact.ts";
import { realTimers } from "../../world/real.ts";
import { missingKeyProblem } from "./missing-key.ts";
import { fetchWithResend } from "./resending-fetch.ts";

export interface ProviderRequest {
  url: URL;
  method: string;
  headers: Headers;
  body: Uint8Array | undefined;
}

/** A piece of a body, which the app is given `afterMs` after its request. */
export type BodyChunk = readonly [afterMs: number, text: string];

export interface ResponseHead {
  /** 0 if no response came. */
  status: number;
  headers: Record<string, string>;
}

export interface ProviderResponse extends ResponseHead {
  latencyMs: number;
  /** Why the connection broke, before the response or in its body. */
  connectionError?: string;
}

/** These describe one connection or one encoding of a body, so `fetch` sets its own. */
const CONNECTION_HEADER_PATTERN =
  /^(host|connection|keep-alive|expect|transfer-encoding|content-length|accept-encoding)$/;
const DROPPED_RESPONSE_HEADER_PATTERN = /^(set-cookie|content-encoding|location)$/;
export const CREDENTIAL_NAME_PATTERN = /auth|key|token|secret|cookie|\bsig|credential|password|^code$/i;
const MAX_REDIRECTS = 5;
const MAX_ERROR_MESSAGE_LENGTH = 600;

type BodyListener = (bytes: Uint8Array, afterMs: number, head: ResponseHead) => void;

/** It throws only for a key that is missing, and for a redirect that it does not follow. */
export async function sendToProvider(
  request: ProviderRequest,
  signal: AbortSignal,
  onBytes: BodyListener,
): Promise<ProviderResponse> {
  const requireKey = (status?: number): void => {
    const problem = missingKeyProblem(request.url, credentialsOf(request), status);
    if (problem) throw new Error(problem);
  };
  requireKey();
  const response = await fetchWithinOrigin(request, signal, onBytes);
  requireKey(response.status);
  return response;
}

async function fetchWithinOrigin(
  request: ProviderRequest,
  signal: AbortSignal,
  onBytes: BodyListener,
): Promise<ProviderResponse> {
  const { method, body } = request;
  const headers = [...request.headers].filter(([name]) => !CONNECTION_HEADER_PATTERN.test(name));
  const startMs = realTimers.nowMs();
  const elapsedMs = (): number => Math.round(realTimers.nowMs() - startMs);
  let head: ResponseHead = { status: 0, headers: {} };
  let { url } = request;
  for (let redirects = 0; redirects <= MAX_REDIRECTS; redirects++) {
    try {
      const response = await fetchWithResend(url, { method, headers, body, signal, redirect: "manual" });
      const { status } = response;
      const location = status >= 300 && status < 400 && response.headers.get("location");
      if (location) {
        await response.body?.cancel();
        url = new URL(location, url);
        if (url.origin === request.url.origin && (status === 307 || status === 308)) continue;
        break;
      }
      const kept = [...response.headers].filter(
        ([name]) => !CONNECTION_HEADER_PATTERN.test(name) && !DROPPED_RESPONSE_HEADER_PATTERN.test(name),
      );
      head = { status, headers: Object.fromEntries(kept) };
      for await (const bytes of response.body ?? []) onBytes(bytes, elapsedMs(), head);
      return { ...head, latencyMs: elapsedMs() };
    } catch (error) {
      return { ...head, latencyMs: elapsedMs(), connectionError: errorMessageOf(Object(error).cause ?? error) };
    }
  }
  throw new Error(
    `The provider at ${request.url.origin} redirects to ${url.origin}${url.pathname}, where the app's key is not sent. Give the app the final base URL.`,
  );
}

/** The values whose names suggest a credential, without a scheme such as "Bearer". */
export const credentialValuesOf = (fields: readonly [name: string, value: unknown][]): string[] =>
  fields.flatMap(([name, value]) =>
    typeof value === "string" && CREDENTIAL_NAME_PATTERN.test(name) ? value.replace(/^[A-Za-z]+ /, "") : [],
  );

export const credentialsOf = ({ url, headers }: Pick<ProviderRequest, "url" | "headers">): string[] =>
  credentialValuesOf([...headers, ...url.searchParams]);

/** Why `response` is no success, if it is not. */
export function describeHttpFailure(
  { status, connectionError }: ProviderResponse,
  body: string,
  request: ProviderRequest,
): string | undefined {
  if (status >= 200 && status < 300 && connectionError === undefined) return undefined;
  const text =
    connectionError === undefined
      ? `HTTP ${status}: ${errorMessageInBody(body)}`
      : `${status === 0 ? "No response came" : "The response broke off"}: ${connectionError}`;
  return redact(text, credentialsOf(request)).slice(0, MAX_ERROR_MESSAGE_LENGTH);
}

function errorMessageInBody(body: string): string {
  try {
    const [{ error }] = [JSON.parse(body)].flat();
    // OpenRouter's own message says only that the provider behind it failed.
    return [error.message, error.metadata?.raw].filter((part) => typeof part === "string").join(": ") || body;
  } catch {
    return body;
  }
}
