/** Notices the real I/O that a world's code starts, so that virtual time can wait for it. */
import { createHook } from "node:async_hooks";
import type { Socket } from "node:net";
import { killChildrenOf, watchChildProcesses } from "./child-processes.ts";
import { pendingIoWaits, registerIoWait } from "./io-waits.ts";
import { realTimers } from "./real.ts";
import { replaceFunction } from "./replace.ts";
import { watchSockets } from "./socket-answers.ts";
import { currentWorld, type World } from "./world.ts";

/** Vitest serves an `import()` by a message to its main process, which no hook sees. It does list those in flight. */
const vitestGlobals = globalThis as { __vitest_worker__?: { resolvingModules?: Set<string> } };

export function isRealIoPending(world: World): boolean {
  if (vitestGlobals.__vitest_worker__?.resolvingModules?.size) return true;
  if (pendingIoWaits.size === 0) return false;
  for (const [key, wait] of pendingIoWaits) {
    if (wait.world !== world) continue;
    if (wait.pending()) {
      if (realTimers.nowMs() - wait.sinceMs > world.options.ioLimitMs)
        world.stop({ kind: "unanswered", what: wait.what });
      return true;
    }
    pendingIoWaits.delete(key);
  }
  if (pendingIoWaits.size === 0) ioCompletionHook.disable();
  return false;
}

export function forgetRealIo(world: World): void {
  for (const [key, wait] of pendingIoWaits) if (wait.world === world) pendingIoWaits.delete(key);
  if (world.halt) killChildrenOf(world);
}

export function watchRealIo(): void {
  watchAsyncIoRequests();
  watchChildProcesses();
  watchSockets();
  watchNativePromiseApis();
  watchBlobStreams();
}

/** Requests that call back exactly once: files, name look-ups and thread-pool cryptography. */
const FILE_OR_DNS_REQUEST_PATTERN = /^(FSREQ|FILEHANDLECLOSEREQ|GET\w+REQWRAP|QUERYWRAP)/;
const CRYPTO_REQUEST_PATTERN = /^(?!HTTP)\w+REQUEST$/;

/** Costs a call for every promise, so it is on only while something is awaited. */
const ioCompletionHook = createHook({
  after(asyncId) {
    const wait = pendingIoWaits.get(asyncId);
    if (!wait) return;
    pendingIoWaits.delete(asyncId);
    wait.world.options.wake();
  },
});

interface NodeAsyncResource {
  /** A request calls one of these two. It has neither if it is synchronous, or if Node made it for itself. */
  ondone?: unknown;
  oncomplete?: unknown;
  /** The chunk that zlib is working on. */
  buffer?: unknown;
  _destroyed?: boolean;
}

function watchAsyncIoRequests(): void {
  const watch = (asyncId: number, type: string, resource: NodeAsyncResource): void => {
    const world = currentWorld();
    if (!world) return;
    if (type === "ZLIB") registerIoWait(resource, world, "compression", () => Boolean(resource.buffer));
    else if (type === "Immediate") registerIoWait(resource, world, "an immediate", () => !resource._destroyed);
    else if (type === "TLSWRAP") registerIoWait(resource, world, "a TLS handshake", () => isInTlsHandshake(resource));
    else if (FILE_OR_DNS_REQUEST_PATTERN.test(type) || CRYPTO_REQUEST_PATTERN.test(type)) {
      const mayLackCallback = type === "FSREQCALLBACK" || CRYPTO_REQUEST_PATTERN.test(type);
      const callsBack = (): boolean => !mayLackCallback || (resource.ondone ?? resource.oncomplete) !== undefined;
      registerIoWait(asyncId, world, `a request to the system (${type})`, callsBack);
      ioCompletionHook.enable();
    }
  };
  // Node 20 calls this for every promise. A function with closures in it would allocate on each call.
  const init = (asyncId: number, type: string, _trigger: number, resource: NodeAsyncResource): void => {
    if (type !== "PROMISE") watch(asyncId, type, resource);
  };
  const options = { init, trackPromises: false };
  createHook(options).enable();
}

function isInTlsHandshake(handle: object): boolean {
  const owner = Object.getOwnPropertySymbols(handle).find(({ description }) => description === "owner_symbol");
  const socket: (Socket & { _secureEstablished: boolean }) | undefined = owner && Reflect.get(handle, owner);
  return socket?._secureEstablished === false && !socket.closed;
}

/** These settle their promise from native code and tell no hook. For WebCrypto that is so from Node 26. */
function watchNativePromiseApis(): void {
  const subtle = Object.getPrototypeOf(crypto.subtle);
  const methods: [owner: object, names: string[]][] = [
    [Reflect.get(globalThis, "WebAssembly"), ["compile", "instantiate"]],
    [subtle, Object.keys(subtle)],
    [Blob.prototype, ["arrayBuffer", "bytes", "text"].filter((name) => name in Blob.prototype)],
  ];
  for (const [owner, names] of methods) {
    for (const name of names) {
      replaceFunction(
        owner,
        name,
        (original) =>
          function (this: unknown, ...args) {
            return trackAsRealIo(original.apply(this, args));
          },
      );
    }
  }
}

function trackAsRealIo<T>(work: T): T | Promise<T> {
  return currentWorld()?.io(() => work) ?? work;
}

/** A Blob may be backed by a file, whose reads tell no hook. */
function watchBlobStreams(): void {
  replaceFunction(
    Blob.prototype,
    "stream",
    (original) =>
      function (this: Blob) {
        const stream = original.call(this) as ReadableStream<Uint8Array<ArrayBuffer>>;
        if (!currentWorld()) return stream;
        const reader = stream.getReader();
        return new ReadableStream({
          type: "bytes",
          async pull(controller) {
            const { done, value } = await trackAsRealIo(reader.read());
            if (!done) return controller.enqueue(value);
            controller.close();
            controller.byobRequest?.respond(0);
          },
          cancel: (reason) => reader.cancel(reason),
        });
      },
  );
}
