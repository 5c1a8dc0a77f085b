/**
 * Blocks requests that bypass the handlers: a `fetch` saved before the bench loaded, the undici package and the global
 * WebSocket. All of them publish each request on a diagnostics channel before they write it.
 */
import { subscribe } from "node:diagnostics_channel";
import type { Socket } from "node:net";
import { currentNetwork } from "./network.ts";

interface RequestMessage {
  request: { origin: string | URL; method: string; path: string };
  socket: Socket;
}

const UNDICI_ADVICE = "It was made with undici, or with a fetch kept from before Offbook loaded. Call the global fetch";

export function guardUndici(): void {
  const refused = new WeakSet<object>();
  subscribe("undici:request:create", (message) => {
    const { request } = message as RequestMessage;
    const network = currentNetwork();
    if (!network) return;
    const url = new URL(request.origin);
    url.pathname = request.path.split("?")[0] as string;
    if (network.allows(url)) return;
    refused.add(request);
    network.refuse(request.method, url, UNDICI_ADVICE).catch(() => {});
  });
  subscribe("undici:client:sendHeaders", (message) => {
    const { request, socket } = message as RequestMessage;
    if (refused.has(request)) socket.destroy(new Error("The request was not sent."));
  });
}
