/** Notices the real I/O that a world's code starts, so that virtual time can wait for it. */
import { createHook } from "node:async_hooks";
import type { ChildProcess } from "node:child_process";
import { subscribe } from "node:diagnostics_channel";
import { Socket } from "node:net";
import type { Readable } from "node:stream";
import { real } from "./real.ts";
import { replace } from "./replace.ts";
import { currentWorld, type World } from "./world.ts";

interface Wait {
  world: World;
  what: string;
  sinceMs: number;
  pending(): boolean;
}

/** Keyed by async id, socket or child process. */
const waits = new Map<unknown, Wait>();

function waitFor(key: unknown, world: World, what: string, pending: () => boolean): void {
  if (!world.halt) waits.set(key, { world, what, sinceMs: real.nowMs(), pending });
}

/** Vitest serves an `import()` by a message to its main process, which no hook sees. It does list those in flight. */
const vitest = globalThis as { __vitest_worker__?: { resolvingModules?: Set<string> } };

export function isRealIoPending(world: World): boolean {
  if (vitest.__vitest_worker__?.resolvingModules?.size) return true;
  if (waits.size === 0) return false;
  for (const [key, wait] of waits) {
    if (wait.world !== world) continue;
    if (wait.pending()) {
      if (real.nowMs() - wait.sinceMs > world.options.ioLimitMs) world.stop({ kind: "unanswered", what: wait.what });
      return true;
    }
    waits.delete(key);
  }
  if (waits.size === 0) callbacks.disable();
  return false;
}

export function forgetRealIo(world: World): void {
  for (const [key, wait] of waits) if (wait.world === world) waits.delete(key);
}

export function watchRealIo(): void {
  watchRequests();
  watchChildren();
  watchSockets();
  watchCompilation();
}

/** Requests that call back exactly once: files, name look-ups and thread-pool cryptography. */
const FILE_OR_NAME = /^(FSREQ|FILEHANDLECLOSEREQ|GET\w+REQWRAP|QUERYWRAP)/;
const CRYPTO_JOB = /^(?!HTTP)\w+REQUEST$/;

/** Costs a call for every promise, so it is on only while something is awaited. */
const callbacks = createHook({
  after(asyncId) {
    const wait = waits.get(asyncId);
    if (!wait) return;
    waits.delete(asyncId);
    wait.world.options.wake();
  },
});

interface NodeResource {
  /** Only a crypto job that runs in the thread pool has one. */
  ondone?: unknown;
  /** A file request has none if Node made it for itself, and then it never calls back. */
  oncomplete?: unknown;
  /** The chunk that zlib is working on. */
  buffer?: unknown;
  _destroyed?: boolean;
}

function watchRequests(): void {
  const watch = (asyncId: number, type: string, resource: NodeResource): void => {
    const world = currentWorld();
    if (!world) return;
    if (type === "ZLIB") waitFor(resource, world, "compression", () => Boolean(resource.buffer));
    else if (type === "Immediate") waitFor(resource, world, "an immediate", () => !resource._destroyed);
    else if (type === "TLSWRAP") waitFor(resource, world, "a TLS handshake", () => isHandshaking(resource));
    else if (FILE_OR_NAME.test(type) || CRYPTO_JOB.test(type)) {
      const callback = CRYPTO_JOB.test(type) ? "ondone" : type === "FSREQCALLBACK" && "oncomplete";
      waitFor(asyncId, world, `a request to the system (${type})`, () => !callback || resource[callback] !== undefined);
      callbacks.enable();
    }
  };
  // Node 20 calls this for every promise. A function with closures in it would allocate on each call.
  const init = (asyncId: number, type: string, _trigger: number, resource: NodeResource): void => {
    if (type !== "PROMISE") watch(asyncId, type, resource);
  };
  const options = { init, trackPromises: false };
  createHook(options).enable();
}

function isHandshaking(handle: object): boolean {
  const owner = Object.getOwnPropertySymbols(handle).find(({ description }) => description === "owner_symbol");
  const socket: (Socket & { _secureEstablished: boolean }) | undefined = owner && Reflect.get(handle, owner);
  return socket?._secureEstablished === false && !socket.closed;
}

/** V8 compiles WebAssembly on threads of its own, and tells no hook. */
function watchCompilation(): void {
  for (const name of ["compile", "instantiate"]) {
    replace(Reflect.get(globalThis, "WebAssembly"), name, (original) => (...args) => {
      const compiling = original(...args);
      return currentWorld()?.io(() => compiling) ?? compiling;
    });
  }
}

const children = new Set<ChildProcess>();

function watchChildren(): void {
  subscribe("child_process", (message) => {
    const child = (message as { process: ChildProcess }).process;
    children.add(child);
    child.once("close", () => children.delete(child));
    const world = currentWorld();
    if (!world) return;
    // A child that is written to and left open is a server: each answer is awaited, not its exit.
    const serves = (): boolean => child.stdin instanceof Socket && child.stdin.bytesWritten > 0 && child.stdin.writable;
    waitFor(child, world, "a child process", () => child.pid !== undefined && children.has(child) && !serves());
  });
}

/** After part of an answer, the real time to wait for more if the run has not reacted. */
const PARTIAL_ANSWER_WAIT_MS = 1000;

interface Exchange {
  world: World;
  /** Unset from a write until something comes back. */
  heard: { atMs: number; reacted(): boolean } | undefined;
  wrote: boolean;
}

/** Empty for a socket that was last written to from outside any world. */
const exchanges = new WeakMap<Readable, Exchange | undefined>();

function watchSockets(): void {
  const prototype = Socket.prototype as unknown as Record<string, (this: Socket, ...args: unknown[]) => unknown>;
  for (const method of ["connect", "_write", "_writev"]) {
    const original = prototype[method] as (typeof prototype)[string];
    prototype[method] = function (...args) {
      const world = currentWorld();
      const source = world && (method === "connect" ? this : responseStream(this));
      if (source) waitForResponse(source, world, method !== "connect");
      else if (exchanges.has(this)) exchanges.set(this, undefined);
      return original.apply(this, args);
    };
  }
}

/** Where the answer to a write will come from, if one is to be expected. */
function responseStream(socket: Socket & { server?: unknown; _isStdio?: boolean }): Readable | null {
  if (socket.server || socket._isStdio) return null;
  for (const child of children) if (child.stdin === socket) return child.stdout;
  return socket.readable ? socket : null;
}

function waitForResponse(source: Readable, world: World, wrote: boolean): void {
  if (!exchanges.has(source)) watchStream(source);
  const exchange: Exchange = { world, heard: undefined, wrote };
  exchanges.set(source, exchange);
  waitFor(source, world, "an answer on a socket (unref a socket that never answers)", () => {
    const handle = (source as { _handle?: { hasRef?(): boolean } })._handle;
    if (source.closed || handle?.hasRef?.() === false) return false;
    const { heard } = exchange;
    return !heard || (!heard.reacted() && real.nowMs() - heard.atMs < PARTIAL_ANSWER_WAIT_MS);
  });
}

/** A pooled socket outlives the run that opened it, so its events go to the run that wrote last. */
function watchStream(source: Readable): void {
  const emit = source.emit as (event: string | symbol, ...args: unknown[]) => boolean;
  source.emit = (event: string | symbol, ...args: unknown[]): boolean => {
    const exchange = exchanges.get(source);
    if (!exchange || exchange.world.halt) return emit.call(source, event, ...args);
    const { world } = exchange;
    const { activityCount, progressCount } = world;
    if (event === "data" || (event === "readable" && source.readableLength > 0)) {
      exchange.heard = { atMs: real.nowMs(), reacted: () => world.activityCount !== activityCount };
    } else if (event === "connect" && !exchange.wrote) {
      // After a connect, a new timer may be the client's timeout for a greeting, so wait for a trace event instead.
      exchange.heard = { atMs: real.nowMs(), reacted: () => world.progressCount !== progressCount };
    }
    world.options.wake();
    return world.enter(() => emit.call(source, event, ...args));
  };
}
