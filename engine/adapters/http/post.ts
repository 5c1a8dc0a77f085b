import { errorMessageOf } from "../../input/errors.ts";
import type { TurnRequest } from "./protocol.ts";

const MAX_REPLY_BYTES = 4 * 2 ** 20;

export interface AgentEndpoint {
  url: string;
  headers: Readonly<Record<string, string>>;
  timeoutMs?: number;
}

export interface TurnResponse {
  status: number;
  body: string;
  tookMs: number;
}

/** One real request, timed until the last byte. It is never repeated, since a turn may have had effects. */
export async function postTurnRequest(
  { url, headers, timeoutMs }: AgentEndpoint,
  request: TurnRequest,
): Promise<TurnResponse> {
  const signal = timeoutMs === undefined ? undefined : AbortSignal.timeout(timeoutMs);
  // A redirect would take the headers to a place that the user never named.
  const init = { method: "POST", headers, body: JSON.stringify(request), redirect: "manual", signal } as const;
  const prepared = new Request(url, init);
  prepared.headers.set("content-type", "application/json");
  const startMs = performance.now();
  try {
    const response = await fetch(prepared);
    const body = await readBody(response);
    return { status: response.status, body, tookMs: Math.round(performance.now() - startMs) };
  } catch (error) {
    if (signal?.aborted) throw new Error(`It did not answer within ${timeoutMs} ms.`);
    const cause = (error as { cause?: { code?: string } }).cause;
    throw cause ? new Error(`It cannot be reached: ${cause.code ?? errorMessageOf(cause)}.`) : error;
  }
}

async function readBody({ body }: Response): Promise<string> {
  const chunks: Uint8Array[] = [];
  let bytes = 0;
  for await (const chunk of body ?? []) {
    bytes += chunk.length;
    if (bytes > MAX_REPLY_BYTES) throw new Error(`Its reply is over ${MAX_REPLY_BYTES / 2 ** 20} MB.`);
    chunks.push(chunk);
  }
  return new TextDecoder().decode(Buffer.concat(chunks));
}
