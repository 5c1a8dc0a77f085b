/**
 * The guard at the socket, which TLS, HTTP clients, WebSockets and database drivers all go through. Each connection and
 * each write is judged for the code that makes it, so a pooled connection is no way around `allowHosts`.
 */
import { AsyncResource } from "node:async_hooks";
import type { ChildProcess } from "node:child_process";
import type { Socket as UdpSocket } from "node:dgram";
import type { ClientHttp2Session, ClientHttp2Stream } from "node:http2";
import net, { type Socket } from "node:net";
import { PassThrough } from "node:stream";
import { wrapMethod } from "../../engine/world/replace.ts";
import { owningWorld, runOutsideWorld } from "../../engine/world/world.ts";
import type { Address } from "./allow-hosts.ts";

export interface SocketGuard {
  /** Set if `address` cannot be judged yet. It resolves when it can. */
  undecided?(address: Address): Promise<void> | undefined;
  /** Nothing, if data may go to `address`. Otherwise the guard has reported the refusal, and this is the client's error. */
  refusal(address: Address): Error | undefined;
}

/** A property, not a WeakMap, since an HTTP/2 session gives out only a proxy of its socket. */
const REMOTE_ADDRESS_KEY = Symbol("address");

type NodeSocket = Socket & {
  [REMOTE_ADDRESS_KEY]?: Address;
  /** Set on the accepting side. */
  server?: unknown;
  _isStdio?: boolean;
  /** The socket under a TLS one. */
  _parent?: NodeSocket | null;
  /** The name that was looked up. */
  _host?: string | null;
};

/** Node's private helper, which turns the forms of `connect`'s arguments into `[options, callback]`. */
const { _normalizeArgs } = net as unknown as { _normalizeArgs(args: unknown[]): unknown[] };
const nodeInternals = process as unknown as { moduleLoadList: string[]; _getActiveHandles(): object[] };

let getCurrentSocketGuard: () => SocketGuard | undefined;
/** Those of the connections that are undecided or refused, and so not open. Node buffers what is written to them. */
const blockedOrPendingAddresses = new WeakSet<Address>();

/** From then on a refused client gets no error, since a retry loop would never yield. */
export const hasRunEnded = (): boolean => owningWorld()?.halt !== undefined;

export function guardSockets(guardOfRunningCode: () => SocketGuard | undefined): void {
  getCurrentSocketGuard = guardOfRunningCode;
  markOpenUnixSockets();
  guardConnect();
  guardWrites();
  guardHttp2();
  guardUdp();
}

function guardConnect(): void {
  wrapMethod<NodeSocket>(net.Socket.prototype, "connect", (socket, args, connect) => {
    const [options] = Array.isArray(args[0]) ? args[0] : _normalizeArgs(args);
    const { path, host, port } = options as { path?: string; host?: string; port?: number | string };
    if (!path && port === undefined) return connect();
    const address = path ? { path } : { host: host || "localhost", port: Number(port) };
    socket[REMOTE_ADDRESS_KEY] = address;
    guardHttp2();
    const guard = getCurrentSocketGuard();
    if (!guard) return connect();

    const connectIfAllowed = (): unknown => {
      const hadEnded = hasRunEnded();
      const error = guard.refusal(address);
      if (!error) return connect();
      blockedOrPendingAddresses.add(address);
      if (!hadEnded) process.nextTick(() => socket.destroy(error));
      return Object.assign(socket, { connecting: true });
    };
    const undecided = guard.undecided?.(address);
    if (!undecided) return connectIfAllowed();
    blockedOrPendingAddresses.add(address);
    void undecided.then(() => blockedOrPendingAddresses.delete(address) && !socket.destroyed && connectIfAllowed());
    return Object.assign(socket, { connecting: true });
  });
}

function guardWrites(): void {
  for (const method of ["write", "end"]) {
    wrapMethod<NodeSocket>(net.Socket.prototype, method, (socket, [data], write) => {
      return writeIfAllowed(socket, socket, data, write) ?? (method === "end" && socket);
    });
  }
}

/** Gives what `write` gave, or nothing if it was refused or has to wait. */
function writeIfAllowed(
  socket: NodeSocket | undefined,
  stream: Socket | ClientHttp2Stream,
  data: unknown,
  write: () => unknown,
): unknown {
  if (!socket || data == null || typeof data === "function") return write();
  const address = remoteAddressOf(socket);
  const undecided = address && !blockedOrPendingAddresses.has(address) && getCurrentSocketGuard()?.undecided?.(address);
  if (undecided) return void undecided.then(() => writeIfAllowed(socket, stream, data, write));
  return refuseWriteIfDisallowed(socket, stream) ? undefined : write();
}

/** If the running code may not write to `socket`, this destroys `stream`, which is the socket or a part of it. */
function refuseWriteIfDisallowed(socket: NodeSocket, stream: Socket | ClientHttp2Stream): Error | undefined {
  const guard = getCurrentSocketGuard();
  if (!guard) return undefined;
  const address = remoteAddressOf(socket);
  if (!address && socket.connecting && socket === stream)
    socket.prependOnceListener(
      "connect",
      AsyncResource.bind(() => refuseWriteIfDisallowed(socket, stream)),
    );
  const error = address && !blockedOrPendingAddresses.has(address) ? guard.refusal(address) : undefined;
  if (!error) return undefined;
  // A client may reconnect and send again. Its listeners run as the refused code, so that this is refused too.
  const [world, emit] = [owningWorld(), stream.emit.bind(stream) as (...args: unknown[]) => boolean];
  if (world) stream.emit = (...args: unknown[]) => world.enter(() => emit(...args));
  stream.destroy(error);
  return error;
}

/** Unset for stdio, a child process's pipe and the accepting side of a connection. */
function remoteAddressOf(socket: NodeSocket): Address | undefined {
  if (socket[REMOTE_ADDRESS_KEY]) return socket[REMOTE_ADDRESS_KEY];
  if (socket.server || socket._isStdio) return undefined;
  if (socket._parent) return remoteAddressOf(socket._parent);
  // It connected before the guard was installed.
  const { remoteAddress, remotePort = 0, _host } = socket;
  return remoteAddress ? { host: _host ?? remoteAddress, port: remotePort } : undefined;
}

/** Only now, at the start, can a Unix socket that was opened earlier be told from the pipe of a child process. */
function markOpenUnixSockets(): void {
  const handles = nodeInternals._getActiveHandles();
  const childPipes = new Set<unknown>(handles.flatMap((handle) => (handle as ChildProcess).stdio ?? []));
  for (const socket of handles as (NodeSocket & { _handle?: object })[]) {
    const isPipe = socket instanceof net.Socket && socket._handle?.constructor.name === "Pipe";
    if (isPipe && socket.readable && !socket.server && !socket._isStdio && !childPipes.has(socket))
      socket[REMOTE_ADDRESS_KEY] = { path: null };
  }
}

let isHttp2Guarded = false;

/** An HTTP/2 session writes to its socket from native code. The module is slow to load, so this waits until it has been. */
function guardHttp2(): void {
  if (isHttp2Guarded || !nodeInternals.moduleLoadList.includes("NativeModule http2")) return;
  isHttp2Guarded = true;
  // The classes are not exported, so they are taken from a session in memory.
  const { session, stream } = runOutsideWorld(() => {
    const createConnection = (): PassThrough => new PassThrough();
    const session = process.getBuiltinModule("node:http2").connect("http://localhost", { createConnection });
    const stream = session.on("error", () => {}).request();
    stream.on("error", () => {});
    session.destroy();
    return { session, stream };
  });
  wrapMethod<ClientHttp2Session>(Object.getPrototypeOf(session), "request", ({ socket }, _, request) => {
    const address = socket && remoteAddressOf(socket);
    const error = address && !blockedOrPendingAddresses.has(address) && getCurrentSocketGuard()?.refusal(address);
    if (error) throw error;
    return request();
  });
  for (const method of ["write", "end"]) {
    wrapMethod<ClientHttp2Stream>(Object.getPrototypeOf(stream), method, (open, [data], write) => {
      return writeIfAllowed(open.session?.socket, open, data, write) ?? (method === "end" && open);
    });
  }
}

function guardUdp(): void {
  wrapMethod<UdpSocket>(process.getBuiltinModule("node:dgram").Socket.prototype, "send", (socket, args, send) => {
    const guard = getCurrentSocketGuard();
    if (!guard) return send();
    const address = datagramAddressOf(socket, args);
    const sendIfAllowed = (): void => {
      const callback = hasRunEnded() ? undefined : args.at(-1);
      const error = guard.refusal(address);
      if (!error) send();
      else if (typeof callback === "function") process.nextTick(callback, error);
    };
    const undecided = guard.undecided?.(address);
    // `send` throws if the socket has been closed meanwhile.
    if (undecided) undecided.then(sendIfAllowed).catch(() => {});
    else sendIfAllowed();
    return undefined;
  });
}

/** The arguments are `message, [offset, length], [port], [host], [callback]`. A connected socket gets no port. */
function datagramAddressOf(socket: UdpSocket & { type?: string }, args: unknown[]): Address {
  try {
    const { address, port } = socket.remoteAddress();
    return { host: address, port };
  } catch {
    const [port, host] = args.slice(typeof args[2] === "number" ? 3 : 1);
    const loopback = socket.type === "udp6" ? "::1" : "127.0.0.1";
    return { host: typeof host === "string" && host ? host : loopback, port: Number(port) };
  }
}
