/** Has a world wait from each write on a socket, or to a child process, until the answer has come. */
import { Socket } from "node:net";
import type { Readable } from "node:stream";
import { answerCounterFor, type SocketAnswerCounter } from "./answer-counters.ts";
import { childOfPipe, isUnreferenced } from "./child-processes.ts";
import { registerIoWait } from "./io-waits.ts";
import { IoIdleStopwatch } from "./quiet-time.ts";
import { wrapMethod } from "./replace.ts";
import { currentWorld, type World } from "./world.ts";

/** After part of an answer, the real time to wait for more if the run has not reacted. */
const PARTIAL_ANSWER_WAIT_MS = 1000;

interface SocketExchange {
  world: World;
  /** Unset from a write until something comes back. */
  heard: { quiet: IoIdleStopwatch; reacted(): boolean } | undefined;
  wrote: boolean;
}

/** Empty for a socket that was last written to from outside any world. */
const exchangesByStream = new WeakMap<Readable, SocketExchange | undefined>();

export function watchSockets(): void {
  for (const method of ["connect", "_write", "_writev"]) {
    wrapMethod<Socket>(Socket.prototype, method, (socket, args, proceed) => {
      const world = currentWorld();
      const source = world && (method === "connect" ? socket : responseStreamOfSocket(socket));
      const answers = childOfPipe(socket)?.stdout ?? socket;
      const counter =
        method !== "connect" && (source || answerCounters.has(answers))
          ? feedWriteToAnswerCounter(answers, args)
          : undefined;
      if (!source) {
        if (exchangesByStream.has(socket)) exchangesByStream.set(socket, undefined);
      } else if (counter?.progress() !== "complete") waitForResponse(source, world, method !== "connect");
      return proceed();
    });
  }
}

/** Where the answer to a write will come from, if one is to be expected. */
function responseStreamOfSocket(socket: Socket & { server?: unknown; _isStdio?: boolean }): Readable | null {
  if (socket.server || socket._isStdio) return null;
  const child = childOfPipe(socket);
  if (child?.stdin === socket) return child.stdout;
  return socket.readable ? socket : null;
}

function waitForResponse(source: Readable, world: World, wrote: boolean): void {
  if (!exchangesByStream.has(source)) routeStreamEventsToWorld(source);
  const exchange: SocketExchange = { world, heard: undefined, wrote };
  exchangesByStream.set(source, exchange);
  registerIoWait(source, world, "an answer on a socket (unref a socket that never answers)", () => {
    // A client such as esbuild unrefs a child's pipes for good, and refs the child while it awaits an answer.
    const child = childOfPipe(source);
    if (source.closed || (isUnreferenced(source) && (!child || isUnreferenced(child)))) return false;
    const { heard } = exchange;
    const progress = answerCounters.get(source)?.progress();
    if (!heard || progress === "incomplete") return true;
    // Left-over work, such as a heartbeat, often does not react, and must not cost a quiet second each time.
    if (world.hasReturned) return false;
    return progress !== "complete" && !heard.reacted() && !heard.quiet.exceeds(PARTIAL_ANSWER_WAIT_MS);
  });
}

const answerCounters = new WeakMap<Readable, SocketAnswerCounter>();

interface WrittenChunk {
  chunk: string | Buffer;
  encoding: BufferEncoding;
}

/** Takes the stream that will carry the answers, and the arguments of `_write` or `_writev`. */
function feedWriteToAnswerCounter(source: Readable, [data, encoding]: unknown[]): SocketAnswerCounter | undefined {
  const chunks = (Array.isArray(data) ? data : [{ chunk: data, encoding }]) as WrittenChunk[];
  const bytes = Buffer.concat(
    chunks.map(({ chunk, encoding }) => (typeof chunk === "string" ? Buffer.from(chunk, encoding) : chunk)),
  );
  const known = answerCounters.get(source);
  const counter = known ?? answerCounterFor(bytes);
  counter?.sent(bytes);
  if (known || !counter) return counter;
  answerCounters.set(source, counter);
  const { push } = source;
  source.push = (chunk, ...rest) => {
    if (Buffer.isBuffer(chunk)) counter.received(chunk);
    return push.call(source, chunk, ...rest);
  };
  return counter;
}

/** A pooled socket outlives the run that opened it, so its events go to the run that wrote last. */
function routeStreamEventsToWorld(source: Readable): void {
  const emit = source.emit as (event: string | symbol, ...args: unknown[]) => boolean;
  source.emit = (event: string | symbol, ...args: unknown[]): boolean => {
    const exchange = exchangesByStream.get(source);
    if (!exchange || exchange.world.halt) return emit.call(source, event, ...args);
    const { world } = exchange;
    const { activityCount, progressCount } = world;
    if (event === "data" || (event === "readable" && source.readableLength > 0)) {
      exchange.heard = { quiet: new IoIdleStopwatch(), reacted: () => world.activityCount !== activityCount };
    } else if (event === "connect" && !exchange.wrote) {
      // After a connect, a new timer may be the client's timeout for a greeting, so wait for a trace event instead.
      exchange.heard = { quiet: new IoIdleStopwatch(), reacted: () => world.progressCount !== progressCount };
    }
    world.options.wake();
    return world.enter(() => emit.call(source, event, ...args));
  };
}
