/** `fetch` inside a run or a session. It follows redirects itself, so that every hop goes through the handlers and `allowHosts`. */
import { type RequestRouter, RunNetwork } from "./network.ts";

const MAX_REDIRECTS = 20;
const REDIRECT_STATUSES = [301, 302, 303, 307, 308];
const BODY_HEADERS = ["content-type", "content-length", "content-encoding", "content-language", "content-location"];
const SAME_ORIGIN_ONLY_HEADERS = ["authorization", "proxy-authorization", "cookie", "host"];

interface RequestHop {
  url: URL;
  method: string;
  headers: Headers;
  body: ArrayBuffer | undefined;
}

const fetchError = (cause: string): TypeError => new TypeError("fetch failed", { cause: new Error(cause) });

export async function fetchThroughRouter(
  network: RequestRouter,
  realFetch: typeof fetch,
  ...[input, init]: Parameters<typeof fetch>
): Promise<Response> {
  const request = new Request(input, init);
  if (!isHttpUrl(new URL(request.url))) return realFetch(request);
  // A `Request`'s signal stops following the one passed to it once the request is garbage collected.
  const signal = init?.signal ?? (input instanceof Request ? input.signal : undefined);
  const { method, headers, redirect } = request;
  let hop: RequestHop = {
    url: new URL(request.url),
    method,
    headers,
    body: request.body ? await request.arrayBuffer() : undefined,
  };

  const send = async ({ url, ...parts }: RequestHop): Promise<Response> => {
    const sent = new Request(url, { ...init, ...parts, signal, redirect: "manual" });
    const answer = await network.answer(sent);
    if (answer?.type === "error") throw fetchError("The handler answered with a network error.");
    if (answer) return answer;
    return network.pass(parts.method, [url], async () => {
      const response = await realFetch(sent);
      // Reading a clone buffers the whole body while virtual time is paused.
      if (network instanceof RunNetwork) await response.clone().arrayBuffer();
      return response;
    });
  };

  for (let redirects = 0; ; redirects++) {
    signal?.throwIfAborted();
    const response = await rejectOnAbort(send(hop), signal);
    const location = REDIRECT_STATUSES.includes(response.status) ? response.headers.get("location") : null;
    if (location === null || redirect === "manual") return asFetchResponse(response, hop, redirects > 0, signal);
    if (redirect === "error") throw fetchError("unexpected redirect");
    if (redirects === MAX_REDIRECTS) throw fetchError("redirect count exceeded");
    hop = buildRedirectRequest(hop, response.status, new URL(location, hop.url));
  }
}

const isHttpUrl = ({ protocol }: URL): boolean => protocol === "http:" || protocol === "https:";

/** The Fetch standard's "HTTP-redirect fetch". */
function buildRedirectRequest(from: RequestHop, status: number, url: URL): RequestHop {
  if (!isHttpUrl(url)) throw fetchError("URL scheme must be a HTTP(S) scheme");
  const becomesGet = status === 303 ? from.method !== "HEAD" : status < 303 && from.method === "POST";
  const headers = new Headers(from.headers);
  if (becomesGet) for (const name of BODY_HEADERS) headers.delete(name);
  if (url.origin !== from.url.origin) for (const name of SAME_ORIGIN_ONLY_HEADERS) headers.delete(name);
  return becomesGet ? { url, method: "GET", headers, body: undefined } : { ...from, url, headers };
}

function rejectOnAbort(response: Promise<Response>, signal: AbortSignal | undefined): Promise<Response> {
  if (!signal) return response;
  return new Promise((resolve, reject) => {
    const abort = (): void => reject(signal.reason);
    signal.addEventListener("abort", abort, { once: true });
    response.then(resolve, reject).finally(() => signal.removeEventListener("abort", abort));
  });
}

/** A response as `fetch` gives it: it knows where it came from, and an abort breaks off its body. */
function asFetchResponse(
  response: Response,
  hop: RequestHop,
  wasRedirected: boolean,
  signal: AbortSignal | undefined,
): Response {
  const body = signal && response.body?.pipeThrough(new TransformStream(), { signal });
  return Object.defineProperties(body ? new Response(body, response) : response, {
    url: { value: hop.url.href.split("#")[0], configurable: true },
    redirected: { value: wasRedirected, configurable: true },
  });
}
