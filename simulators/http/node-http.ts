/**
 * `node:http` and `node:https` inside a run. A request gets a socket in memory in place of a real one, with one of
 * Node's own servers at its other end. The hooks are on prototypes, so it does not matter when a client was loaded.
 */
import type { Agent, ClientRequest, IncomingMessage, RequestOptions, ServerResponse } from "node:http";
import type { Socket } from "node:net";
import { type Duplex, duplexPair } from "node:stream";
import { buffer } from "node:stream/consumers";
import { pipeline } from "node:stream/promises";
import { currentRequestRouter, type RequestRouter, RunNetwork } from "./network.ts";

// An import would read all of the module's lazy exports, and so load a WebSocket client.
const http = process.getBuiltinModule("node:http");

type OutgoingRequest = ClientRequest & { timeout?: number; agent?: NodeHttpAgent };
type NodeHttpAgent = Agent & { addRequest(request: OutgoingRequest, options: RequestOptions): void };

export function interceptNodeHttp(): void {
  const { prototype } = http.ClientRequest;

  // A request sets its agent and then asks it for a socket. Agents share no base class, so this setter is the hook.
  Object.defineProperty(prototype, "agent", {
    configurable: true,
    set(this: OutgoingRequest, agent: NodeHttpAgent | undefined) {
      const network = currentRequestRouter();
      const value = agent && network ? interceptingAgent(agent, network) : agent;
      Object.defineProperty(this, "agent", { value, writable: true, enumerable: true, configurable: true });
    },
  });
}

function interceptingAgent(agent: NodeHttpAgent, network: RequestRouter): NodeHttpAgent {
  const addRequest: NodeHttpAgent["addRequest"] = (request, options) => {
    request.agent = agent;
    const urls = requestAndServerUrls(request, options.port);
    // A WebSocket is a raw socket once it is open, so to an allowed host it goes untouched.
    const isAllowed =
      !(network instanceof RunNetwork) || options.socketPath || urls.every((url) => network.allows(url));
    const isRaw = request.hasHeader("upgrade") && isAllowed;
    if (isRaw || !network.intercepts(request.method, urls[0])) agent.addRequest(request, options);
    else request.onSocket(connectInMemorySocket(request, network, urls, { ...options, agent }));
  };
  return new Proxy(agent, { get: (_, key) => (key === "addRequest" ? addRequest : Reflect.get(agent, key)) });
}

/** The URL that is asked for, and then the server that is connected to, which differs if it is a proxy. */
function requestAndServerUrls({ protocol, host, path }: ClientRequest, port: RequestOptions["port"]): [URL, URL] {
  const server = new URL(`${protocol}//${/^[^[].*:|^:/.test(host) ? `[${host}]` : host}:${port ?? ""}`);
  return [new URL(/^https?:\/\//.test(path) ? path : `${server.origin}/${path.replace(/^\//, "")}`), server];
}

function connectInMemorySocket(
  request: OutgoingRequest,
  network: RequestRouter,
  urls: [URL, URL],
  options: RequestOptions,
): Socket {
  const [near, far] = duplexPair();
  near.once("close", () => far.destroy());
  const serve = (incoming: IncomingMessage, outgoing: ServerResponse): void => {
    outgoing.sendDate = false;
    serveInterceptedRequest(incoming, outgoing, network, urls, options).catch((error: Error) => near.destroy(error));
  };
  const tunnel = (): void => {
    if (!(network instanceof RunNetwork)) near.destroy();
    else
      network.refuse("CONNECT", urls[1], "Tunnels are not served. Use no proxy.").catch((error) => near.destroy(error));
  };
  http.createServer({ requireHostHeader: false }, serve).on("connect", tunnel).emit("connection", far);
  return withSocketMethods(near).setTimeout(request.timeout ?? 0);
}

async function serveInterceptedRequest(
  incoming: IncomingMessage,
  outgoing: ServerResponse,
  network: RequestRouter,
  urls: [URL, URL],
  options: RequestOptions,
): Promise<void> {
  const { method = "GET", rawHeaders, headersDistinct } = incoming;
  const body = await buffer(incoming);
  const headers = Object.entries(headersDistinct).flatMap(([name, values = []]) =>
    values.map((value) => [name, value]),
  );
  const hasBody = method !== "GET" && method !== "HEAD" && body.length > 0;
  const withdrawal = new AbortController();
  outgoing.once("close", () => outgoing.writableFinished || withdrawal.abort());
  const { signal } = withdrawal;
  const answer = await network.answer({
    url: urls[0],
    method,
    headers: new Headers(headers),
    body: hasBody ? body : undefined,
    signal,
  });
  if (answer?.type === "error") throw Object.assign(new Error("socket hang up"), { code: "ECONNRESET" });
  if (answer) {
    outgoing.writeHead(answer.status, answer.statusText || undefined, [...answer.headers].flat());
    return pipeline(answer.body ?? [], outgoing);
  }
  const send = async (): Promise<{ response: IncomingMessage; body: Buffer }> => {
    const response = await new Promise<IncomingMessage>((resolve, reject) => {
      const again = { ...options, method, path: incoming.url, headers: rawHeaders, timeout: undefined };
      const { request } = urls[1].protocol === "https:" ? process.getBuiltinModule("node:https") : http;
      request(again, resolve).on("error", reject).end(body);
    });
    return { response, body: await buffer(response) };
  };
  const real = await network.pass(method, urls, send, options.socketPath);
  const { statusCode = 0, statusMessage } = real.response;
  outgoing.writeHead(statusCode, statusMessage, real.response.rawHeaders).end(real.body);
}

/** Adds what clients call on a socket. Its idle timeout runs on the caller's clock. */
function withSocketMethods(stream: Duplex): Socket {
  let idle: NodeJS.Timeout | undefined;
  const push = stream.push.bind(stream);
  const nothing = (): Duplex => stream;
  stream.once("close", () => clearTimeout(idle));
  return Object.assign(stream, {
    connecting: false,
    setNoDelay: nothing,
    setKeepAlive: nothing,
    ref: nothing,
    unref: nothing,
    push(chunk: unknown) {
      idle?.refresh();
      return push(chunk);
    },
    setTimeout(delayMs: number, callback?: () => void) {
      clearTimeout(idle);
      idle = delayMs > 0 ? setTimeout(() => stream.emit("timeout"), delayMs) : undefined;
      return callback ? stream.once("timeout", callback) : stream;
    },
  }) as unknown as Socket;
}
