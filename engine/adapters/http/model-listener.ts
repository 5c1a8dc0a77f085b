/** The HTTP server on loopback that one run's agent takes for its model providers, and for its HTTP proxy. */

import { randomBytes, randomInt } from "node:crypto";
import { once } from "node:events";
import type { IncomingMessage, Server, ServerResponse } from "node:http";
import { buffer } from "node:stream/consumers";
import type { HttpRequest } from "../../host/middleware.ts";
import { runOutsideWorld } from "../../world/world.ts";
import type { ServerSynchronizer } from "./server-synchronizer.ts";

// An import would read all of the module's lazy exports, and so load a WebSocket client.
const { createServer } = process.getBuiltinModule("node:http");

/** Below the ports that Linux, macOS and Windows give out by themselves. */
const FIRST_PORT = 20_000;
const PORT_PAIR_COUNT = 6000;
const MAX_PORT_ATTEMPTS = 100;
/** Room for the report of `python/sitecustomize.py`. */
const MAX_HEADER_BYTES = 2 ** 20;
/** These describe one connection, or how a body is carried over it. */
const TRANSPORT_HEADER_PATTERN =
  /^(?:host|connection|keep-alive|expect|upgrade|transfer-encoding|content-length|(?:accept|content)-encoding)$/;

type RequestHandler = (request: HttpRequest) => Promise<Response>;

export class ModelListener {
  readonly #synchronizer: ServerSynchronizer;
  readonly #providerBaseUrls: ReadonlyMap<string, string>;
  readonly #handle: RequestHandler;
  readonly #token = runOutsideWorld(() => randomBytes(16).toString("hex"));
  /** It keeps no process alive, since a call that `start()` opened may never be ended. */
  readonly #server = runOutsideWorld(() =>
    createServer({ maxHeaderSize: MAX_HEADER_BYTES }, (...exchange) => void this.#receive(...exchange))
      .on("connection", (socket) => socket.unref())
      .on("connect", ({ url }, socket) => {
        socket.on("error", () => {});
        if (!this.#reportsProxied("CONNECT", `https://${url}`)) socket.destroy();
      })
      .unref(),
  );
  #port = 0;
  /** Called in the run for a request that came by way of `proxyUrl`. It is neither sent nor answered. */
  onProxied: ((method: string, url: URL) => void) | undefined;

  /** `handle` is called in the run, with a request that is addressed to one of `providerBaseUrls`. */
  constructor(synchronizer: ServerSynchronizer, providerBaseUrls: ReadonlyMap<string, string>, handle: RequestHandler) {
    this.#synchronizer = synchronizer;
    this.#providerBaseUrls = providerBaseUrls;
    this.#handle = handle;
  }

  get proxyUrl(): string {
    return `http://127.0.0.1:${this.#port}`;
  }

  /** What stands in for each of `providerBaseUrls`, under the same key. */
  get baseUrls(): Record<string, string> {
    const root = `${this.proxyUrl}/${this.#token}`;
    return Object.fromEntries([...this.#providerBaseUrls.keys()].map((key) => [key, `${root}/${key}`]));
  }

  /**
   * Listens on an even port, and gives the free port after it for the agent's server. Holding the first keeps every
   * other run from choosing the second while that server starts.
   */
  async listen(): Promise<number> {
    for (let attempt = 0; attempt < MAX_PORT_ATTEMPTS; attempt++) {
      this.#port = FIRST_PORT + 2 * randomInt(PORT_PAIR_COUNT);
      if (!(await tryListen(this.#server, this.#port))) continue;
      const probe = createServer();
      const isFree = await tryListen(probe, this.#port + 1);
      await once((isFree ? probe : this.#server).close(), "close");
      if (isFree) return this.#port + 1;
    }
    throw new Error(`No free port was found on 127.0.0.1, from ${FIRST_PORT} up.`);
  }

  close(): void {
    this.#server.close().closeAllConnections();
  }

  /** Only a request to a proxy has an absolute URL. */
  #reportsProxied(method: string, target: string): boolean {
    if (!this.onProxied || !URL.canParse(target)) return false;
    this.#synchronizer.deliver(() => this.onProxied?.(method, new URL(target)));
    return true;
  }

  async #receive(incoming: IncomingMessage, outgoing: ServerResponse): Promise<void> {
    if (this.#reportsProxied(incoming.method ?? "GET", incoming.url ?? "")) return;
    const [, token, key = "", rest = ""] = /^\/(\w+)\/(\w+)([/?].*)?$/.exec(incoming.url ?? "") ?? [];
    const baseUrl = token === this.#token ? this.#providerBaseUrls.get(key) : undefined;
    if (baseUrl === undefined) return void outgoing.writeHead(404).end();
    const synchronizer = this.#synchronizer;
    synchronizer.noteActivity();
    const body = await buffer(incoming).catch(() => undefined);
    if (!body) return;

    let withdraw: (() => void) | undefined;
    let wasWithdrawn = false;
    outgoing.once("close", () => {
      if (outgoing.writableEnded || outgoing.errored) return;
      wasWithdrawn = true;
      synchronizer.deliver(() => withdraw?.());
    });
    const enter = (): void => {
      const controller = new AbortController();
      const { signal } = controller;
      withdraw = () => controller.abort();
      const headers = new Headers(withoutTransportHeaders(Object.entries(incoming.headers)));
      const init = { method: incoming.method ?? "GET", headers, body: body.length > 0 ? body : undefined, signal };
      const respond = async (): Promise<void> =>
        send(await this.#handle({ url: providerUrl(baseUrl, rest), ...init }), outgoing);
      synchronizer.openRequests++;
      void Promise.race([respond(), once(signal, "abort")])
        // The client sees a connection that breaks, after what was written so far.
        .catch(() => runOutsideWorld(() => outgoing.socket?.end()))
        .then(() => {
          synchronizer.openRequests--;
          synchronizer.noteActivity();
        });
      if (wasWithdrawn) withdraw();
    };
    synchronizer.deliver(enter, `${key}${rest}\n${body}`);
  }
}

/** The AI SDK adds the version to Anthropic's own base URL, and to no other. */
const providerUrl = (baseUrl: string, path: string): URL =>
  new URL(
    baseUrl === "https://api.anthropic.com" && !path.startsWith("/v1/") ? `${baseUrl}/v1${path}` : baseUrl + path,
  );

const withoutTransportHeaders = (headers: Iterable<[string, unknown]>): [string, string][] =>
  [...headers].flatMap(([name, value]) => (TRANSPORT_HEADER_PATTERN.test(name) ? [] : [[name, String(value)]]));

async function send({ status, headers, body }: Response, outgoing: ServerResponse): Promise<void> {
  runOutsideWorld(() => outgoing.writeHead(status, withoutTransportHeaders(headers).flat()).flushHeaders());
  for await (const chunk of body ?? []) runOutsideWorld(() => outgoing.write(chunk));
  runOutsideWorld(() => outgoing.end());
}

const tryListen = (server: Server, port: number): Promise<boolean> =>
  once(server.listen({ port, host: "127.0.0.1", exclusive: true }), "listening").then(
    () => true,
    () => false,
  );
