/** `fetch` inside a run. It follows redirects itself, so that every hop goes through the handlers and `allowHosts`. */
import type { Network } from "./network.ts";

const MAX_REDIRECTS = 20;
const REDIRECT_STATUSES = [301, 302, 303, 307, 308];
const BODY_HEADERS = ["content-type", "content-length", "content-encoding", "content-language", "content-location"];
const ORIGIN_HEADERS = ["authorization", "proxy-authorization", "cookie", "host"];

interface Hop {
  url: URL;
  method: string;
  headers: Headers;
  body: ArrayBuffer | undefined;
}

const fetchError = (cause: string): TypeError => new TypeError("fetch failed", { cause: new Error(cause) });

export async function fetchThrough(
  network: Network,
  realFetch: typeof fetch,
  ...[input, init]: Parameters<typeof fetch>
): Promise<Response> {
  const request = new Request(input, init);
  if (!isHttp(new URL(request.url))) return realFetch(request);
  // A `Request`'s signal stops following the one passed to it once the request is garbage collected.
  const signal = init?.signal ?? (input instanceof Request ? input.signal : undefined);
  const { method, headers, redirect } = request;
  let hop: Hop = {
    url: new URL(request.url),
    method,
    headers,
    body: request.body ? await request.arrayBuffer() : undefined,
  };

  const send = async ({ url, ...parts }: Hop): Promise<Response> => {
    const sent = new Request(url, { ...init, ...parts, signal, redirect: "manual" });
    const answer = await network.answer(sent);
    if (answer?.type === "error") throw fetchError("The handler answered with a network error.");
    if (answer) return answer;
    return network.pass(parts.method, [url], async () => {
      const response = await realFetch(sent);
      // Reading a clone buffers the whole body while virtual time is paused.
      await response.clone().arrayBuffer();
      return response;
    });
  };

  for (let redirects = 0; ; redirects++) {
    signal?.throwIfAborted();
    const response = await unlessAborted(send(hop), signal);
    const location = REDIRECT_STATUSES.includes(response.status) ? response.headers.get("location") : null;
    if (location === null || redirect === "manual") return asFetchResponse(response, hop, redirects > 0, signal);
    if (redirect === "error") throw fetchError("unexpected redirect");
    if (redirects === MAX_REDIRECTS) throw fetchError("redirect count exceeded");
    hop = redirected(hop, response.status, new URL(location, hop.url));
  }
}

const isHttp = ({ protocol }: URL): boolean => protocol === "http:" || protocol === "https:";

/** The Fetch standard's "HTTP-redirect fetch". */
function redirected(from: Hop, status: number, url: URL): Hop {
  if (!isHttp(url)) throw fetchError("URL scheme must be a HTTP(S) scheme");
  const becomesGet = status === 303 ? from.method !== "HEAD" : status < 303 && from.method === "POST";
  const headers = new Headers(from.headers);
  if (becomesGet) for (const name of BODY_HEADERS) headers.delete(name);
  if (url.origin !== from.url.origin) for (const name of ORIGIN_HEADERS) headers.delete(name);
  return becomesGet ? { url, method: "GET", headers, body: undefined } : { ...from, url, headers };
}

function unlessAborted(response: Promise<Response>, signal: AbortSignal | undefined): Promise<Response> {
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
  hop: Hop,
  wasRedirected: boolean,
  signal: AbortSignal | undefined,
): Response {
  const body = signal && response.body?.pipeThrough(new TransformStream(), { signal });
  return Object.defineProperties(body ? new Response(body, response) : response, {
    url: { value: hop.url.href.split("#")[0], configurable: true },
    redirected: { value: wasRedirected, configurable: true },
  });
}
