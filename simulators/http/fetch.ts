/** `fetch` inside a run or a session. It follows redirects itself, so that every hop goes through the handlers and `allowHosts`. */
import type { HttpRequest } from "../../engine/host/middleware.ts";
import { type RequestRouter, RunNetwork } from "./network.ts";

const MAX_REDIRECTS = 20;
const REDIRECT_STATUSES = [301, 302, 303, 307, 308];
const BODY_HEADERS = ["content-type", "content-length", "content-encoding", "content-language", "content-location"];
const SAME_ORIGIN_ONLY_HEADERS = ["authorization", "proxy-authorization", "cookie", "host"];

const fetchError = (cause: string): TypeError => new TypeError("fetch failed", { cause: new Error(cause) });

export async function fetchThroughRouter(
  network: RequestRouter,
  realFetch: typeof fetch,
  ...[input, init]: Parameters<typeof fetch>
): Promise<Response> {
  let hop = parsePlainTextPost(input, init) ?? (await readRequest(input, init));
  const { signal } = hop;
  if (!isHttpUrl(hop.url)) return realFetch(input, init);
  const redirect = init?.redirect ?? (input instanceof Request ? input.redirect : "follow");

  const send = async (request: HttpRequest): Promise<Response> => {
    const answer = await network.answer(request);
    if (answer?.type === "error") throw fetchError("The handler answered with a network error.");
    if (answer) return answer;
    return network.pass(request.method, [request.url], async () => {
      const response = await realFetch(request.url, { ...init, ...request, redirect: "manual" });
      // Reading a clone buffers the whole body while virtual time is paused.
      if (network instanceof RunNetwork) await response.clone().arrayBuffer();
      return response;
    });
  };

  for (let redirects = 0; ; redirects++) {
    signal?.throwIfAborted();
    const response = await rejectOnAbort(send(hop), signal);
    const location = REDIRECT_STATUSES.includes(response.status) ? response.headers.get("location") : null;
    if (location === null || redirect === "manual") return asFetchResponse(response, hop, redirects > 0);
    if (redirect === "error") throw fetchError("unexpected redirect");
    if (redirects === MAX_REDIRECTS) throw fetchError("redirect count exceeded");
    hop = buildRedirectRequest(hop, response.status, new URL(location, hop.url));
  }
}

/** What model clients send, read without making a `Request`. It gives nothing for any other request. */
function parsePlainTextPost(...[input, init]: Parameters<typeof fetch>): HttpRequest | undefined {
  if (typeof input !== "string" || init?.method !== "POST" || typeof init.body !== "string") return undefined;
  const headers = new Headers(init.headers);
  const url = URL.parse(input);
  if (!url || url.username || url.password || !headers.has("content-type")) return undefined;
  return { url, method: "POST", headers, body: Buffer.from(init.body), signal: init.signal ?? undefined };
}

async function readRequest(...[input, init]: Parameters<typeof fetch>): Promise<HttpRequest> {
  const request = new Request(input, init);
  // A `Request`'s signal stops following the one passed to it once the request is garbage collected.
  const signal = init?.signal ?? (input instanceof Request ? input.signal : undefined);
  const body = request.body ? Buffer.from(await request.arrayBuffer()) : undefined;
  return { url: new URL(request.url), method: request.method, headers: request.headers, body, signal };
}

const isHttpUrl = ({ protocol }: URL): boolean => protocol === "http:" || protocol === "https:";

/** The Fetch standard's "HTTP-redirect fetch". */
function buildRedirectRequest(from: HttpRequest, status: number, url: URL): HttpRequest {
  if (!isHttpUrl(url)) throw fetchError("URL scheme must be a HTTP(S) scheme");
  const becomesGet = status === 303 ? from.method !== "HEAD" : status < 303 && from.method === "POST";
  const headers = new Headers(from.headers);
  if (becomesGet) for (const name of BODY_HEADERS) headers.delete(name);
  if (url.origin !== from.url.origin) for (const name of SAME_ORIGIN_ONLY_HEADERS) headers.delete(name);
  return becomesGet ? { ...from, url, method: "GET", headers, body: undefined } : { ...from, url, headers };
}

function rejectOnAbort(response: Promise<Response>, signal: AbortSignal | undefined): Promise<Response> {
  if (!signal) return response;
  return new Promise((resolve, reject) => {
    const abort = (): void => reject(signal.reason);
    signal.addEventListener("abort", abort, { once: true });
    const forget = (): void => signal.removeEventListener("abort", abort);
    response.then(resolve, reject);
    response.then(forget, forget);
  });
}

/** A response as `fetch` gives it: it knows where it came from, and an abort breaks off a streamed body. */
function asFetchResponse(response: Response, { url, signal }: HttpRequest, wasRedirected: boolean): Response {
  const isStreamed = !response.headers.has("content-length");
  const body = signal && isStreamed && response.body?.pipeThrough(new TransformStream(), { signal });
  return Object.defineProperties(body ? new Response(body, response) : response, {
    url: { value: url.href.split("#")[0], configurable: true },
    redirected: { value: wasRedirected, configurable: true },
  });
}
