/**
 * Intercepts undici's dispatchers. That covers the `undici` package, and Node's own `fetch` where a client took it
 * before the global was wrapped. A request that gets no answer goes on untouched, to the socket guard.
 */
import { stringify } from "node:querystring";
import { commonJsExportsFinder } from "../../engine/world/commonjs-files.ts";
import { replaceFunction } from "../../engine/world/replace.ts";
import { currentRequestRouter, type RequestRouter } from "./network.ts";
import { deliverResponse, type UndiciHandler } from "./undici-handler.ts";

const GLOBAL_DISPATCHER_KEYS = [1, 2].map((version) => Symbol.for(`undici.globalDispatcher.${version}`));
const DISPATCHER_BASE_FILE_PATTERN = /[\\/]undici[^\\/]*[\\/]lib[\\/](?:dispatcher[\\/])?dispatcher-base\.js$/;
/** An Agent dispatches to a Pool, and that to a Client. This marks the options of a request that has been routed. */
const ROUTED_KEY = Symbol("routed");

type HeaderValue = string | string[] | undefined;

interface DispatchOptions {
  origin?: string | URL;
  path: string;
  method: string;
  query?: Record<string, string>;
  headers?: string[] | Iterable<[string, HeaderValue]> | Record<string, HeaderValue> | null;
  body?: unknown;
  upgrade?: unknown;
  [ROUTED_KEY]?: true;
}

const loadedDispatcherBases = commonJsExportsFinder(DISPATCHER_BASE_FILE_PATTERN);
const interceptedPrototypes = new WeakSet<object>();

/** It covers every dispatcher from the same copy of undici as the global one. */
export function interceptGlobalDispatcher(): void {
  for (const key of GLOBAL_DISPATCHER_KEYS) interceptDispatchOf(Reflect.get(globalThis, key));
}

/** Slower, since it loads Node's own copy and searches the loaded modules for others. */
export function interceptAllDispatchers(): void {
  // Node loads its copy, which sets the global dispatcher, on the first use of any part of fetch.
  new Headers();
  interceptGlobalDispatcher();
  for (const base of loadedDispatcherBases()) interceptDispatchOf(Object(base).prototype);
}

function interceptDispatchOf(dispatcher: object | null | undefined): void {
  if (!dispatcher || interceptedPrototypes.has(dispatcher)) return;
  interceptedPrototypes.add(dispatcher);
  interceptDispatchOf(Object.getPrototypeOf(dispatcher));
  if (!Object.hasOwn(dispatcher, "dispatch")) return;
  replaceFunction(
    dispatcher,
    "dispatch",
    (original) =>
      function (this: object, ...args) {
        const [options, handler] = args as [DispatchOptions, UndiciHandler];
        const router = currentRequestRouter();
        const url = router && options && !options[ROUTED_KEY] && urlOf(this, options);
        if (!url || !router.intercepts(options.method, url)) return original.apply(this, args);
        void route(router, url, options, handler, (passed) => original.call(this, passed, handler));
        return true;
      },
  );
}

/** Unset for a tunnel or a WebSocket, and for options that undici will refuse. */
function urlOf(dispatcher: object, { origin, path, query, method, upgrade }: DispatchOptions): URL | undefined {
  if (upgrade || method === "CONNECT" || method === "TRACE") return undefined;
  // A Client or a Pool has one origin, under a private symbol.
  const ownUrlKey = Object.getOwnPropertySymbols(dispatcher).find(({ description }) => description === "url");
  const server = String(origin ?? (ownUrlKey && Reflect.get(dispatcher, ownUrlKey)));
  if (!URL.canParse(server) || !path?.startsWith?.("/")) return undefined;
  return new URL(`${new URL(server).origin}${path}${query ? `?${stringify(query)}` : ""}`);
}

function route(
  router: RequestRouter,
  url: URL,
  options: DispatchOptions,
  handler: UndiciHandler,
  dispatch: (options: DispatchOptions) => void,
): Promise<void> {
  return deliverResponse(handler, async (signal) => {
    const { method } = options;
    const headers = headersOf(options);
    // A Response reads every kind of body, and gives a form its boundary.
    const content = options.body == null ? undefined : new Response(asBodyInit(options.body));
    const body = content && Buffer.from(await content.arrayBuffer());
    const type = typeof options.body === "string" ? undefined : content?.headers.get("content-type");
    if (type && !headers.has("content-type")) headers.set("content-type", type);
    const hasBody = method !== "GET" && method !== "HEAD";
    const answer = await router.answer({ url, method, headers, body: hasBody ? body : undefined, signal });
    if (answer?.type === "error") throw Object.assign(new Error("other side closed"), { code: "UND_ERR_SOCKET" });
    if (!answer && !signal.aborted)
      dispatch({ ...options, body, ...(type && { headers: [...headers].flat() }), [ROUTED_KEY]: true });
    return answer;
  });
}

const asBodyInit = (body: unknown): ConstructorParameters<typeof Response>[0] =>
  typeof body === "object" && Object(body)[Symbol.toStringTag] === "Generator"
    ? new Blob([...(body as Iterable<string>)])
    : (body as string);

function headersOf({ headers }: DispatchOptions): Headers {
  const given = Object(headers ?? {});
  const entries: [string, HeaderValue][] =
    Array.isArray(given) && !Array.isArray(given[0])
      ? given.flatMap((name, index): [string, HeaderValue][] => (index % 2 ? [] : [[name, given[index + 1]]]))
      : Symbol.iterator in given
        ? [...given]
        : Object.entries(given);
  return new Headers(entries.flatMap(([name, values]) => [values ?? []].flat().map((value) => [name, value])));
}
