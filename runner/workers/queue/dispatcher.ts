/** The side of `offbook run --queue`: it offers the runs, and takes in what comes back. */
import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { InputError } from "../../../engine/input/errors.ts";
import { outside } from "../../../engine/world/world.ts";
import { oneLine } from "../../../reports/text.ts";
import type { Coordinator } from "../../../simulators/live/coordinator.ts";
import { methodsOf } from "../coordination.ts";
import type { Executor } from "../pool.ts";
import { handleRpcRequest, type RpcRequest } from "../rpc.ts";
import type { Slot } from "../schedule.ts";
import type { BatchSpec, LoadedBatch } from "../service.ts";
import {
  ANNOUNCEMENT_SET_KEY,
  announcementKey,
  type BatchAnnouncement,
  callsQueue,
  connect,
  type Dispatch,
  JOB_LOCK_OPTIONS,
  PROTOCOL_VERSION,
  runsQueue,
  sideEffectsKey,
} from "./protocol.ts";

const ANNOUNCEMENT_TTL_MS = 15_000;
const RENEW_EVERY_MS = 3000;
/** With no message from any worker for this long, the batch gives up. */
const IDLE_TIMEOUT_MS = 600_000;
const TARGET_CHUNK_COUNT = 32;
const CHUNK_SIZES = { least: 4, leastLive: 32, most: 1000 };
const CALLS_AT_ONCE = 10_000;
const CLEAN_UP_WITHIN_MS = 3000;

export interface DispatchOptions {
  spec: BatchSpec;
  loaded: LoadedBatch;
  timeoutMs: number;
  coordinator: Coordinator;
}

export interface Dispatcher extends Executor {
  close(): Promise<void>;
}

/** With --in-process, users' files are loaded here too, and Redis is no host of theirs. */
export async function dispatcher(...args: Parameters<typeof openDispatcher>): Promise<Dispatcher> {
  const { run, close } = await outside(() => openDispatcher(...args));
  return { run: (slots, report) => outside(() => run(slots, report)), close: () => outside(close) };
}

async function openDispatcher(
  url: string,
  { spec, loaded, timeoutMs, coordinator }: DispatchOptions,
  say: (line: string) => void,
): Promise<Dispatcher> {
  const { redis: connection, bullmq } = await connect(url);
  const id = randomUUID();
  const queues = [runsQueue(id), callsQueue(id)].map((name) =>
    new bullmq.Queue(name, { connection }).on("error", () => {}),
  );
  const announcement = JSON.stringify({
    version: PROTOCOL_VERSION,
    spec: { ...spec, files: loaded.plan.map(({ file }) => file) },
    fingerprint: loaded.fingerprint,
    timeoutMs,
  } satisfies BatchAnnouncement);
  const post = (): Promise<unknown> =>
    connection
      .multi()
      .set(announcementKey(id), announcement, "PX", ANNOUNCEMENT_TTL_MS)
      .sadd(ANNOUNCEMENT_SET_KEY, id)
      .exec();
  let renewal: NodeJS.Timeout | undefined;
  let server: { close(force: boolean): Promise<void> } | undefined;

  const run: Executor["run"] = async (slots, report) => {
    // A worker takes one chunk at a time, and runs that wait on a provider need many in flight.
    const size = Math.max(
      spec.settings.tapes ? CHUNK_SIZES.leastLive : CHUNK_SIZES.least,
      Math.min(CHUNK_SIZES.most, Math.ceil(slots.remaining / TARGET_CHUNK_COUNT)),
    );
    let unfinished = slots.remaining;
    if (unfinished === 0) return;
    const opts = { removeOnComplete: true, attempts: 1000, backoff: 1000 };
    while (slots.remaining > 0) await queues[0]?.add("runs", slots.take(size) satisfies Slot[], opts);
    await post();
    say("Waiting for `offbook worker` to take the runs.");
    await new Promise<void>((resolve, reject) => {
      let quietMs = 0;
      const dispatch: Dispatch = {
        ...methodsOf(coordinator),
        finished(runs) {
          unfinished -= report(runs);
          if (unfinished === 0) resolve();
        },
        say: (line) => say(oneLine(line)),
      };
      const serve = ({ data }: { data: RpcRequest }): Promise<unknown> => {
        quietMs = 0;
        return handleRpcRequest(dispatch, data);
      };
      server = new bullmq.Worker(callsQueue(id), serve, {
        connection,
        concurrency: CALLS_AT_ONCE,
        ...JOB_LOCK_OPTIONS,
      }).on("error", () => {});
      renewal = setInterval(() => {
        post().catch(reject);
        quietMs += RENEW_EVERY_MS;
        if (quietMs > IDLE_TIMEOUT_MS)
          reject(new InputError("No worker has been heard from for ten minutes. --resume takes the batch up again."));
      }, RENEW_EVERY_MS);
    });
  };

  const close = async (): Promise<void> => {
    clearInterval(renewal);
    const cleanUp = async (): Promise<void> => {
      await connection.multi().del(announcementKey(id), sideEffectsKey(id)).srem(ANNOUNCEMENT_SET_KEY, id).exec();
      await server?.close(true);
      for (const queue of queues) await queue.obliterate({ force: true });
    };
    // The results are safe by now, so a Redis that has gone away must not hold the command up.
    await Promise.race([cleanUp().catch(() => {}), sleep(CLEAN_UP_WITHIN_MS)]);
    connection.disconnect();
  };
  return { run, close };
}
