/** The side of `offbook run --queue`: it offers the runs, and takes in what comes back. */
import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { InputError } from "../../../engine/input/errors.ts";
import { runOutsideWorld } from "../../../engine/world/world.ts";
import { toSingleLine } from "../../../reports/text.ts";
import type { LiveCallCoordinator } from "../../../simulators/live/coordinator.ts";
import { coordinatorRpcMethods } from "../coordination.ts";
import type { RunExecutor } from "../pool.ts";
import { handleRpcRequest, type RpcRequest } from "../rpc.ts";
import type { RunSlot } from "../schedule.ts";
import type { BatchSpec, LoadedBatch } from "../service.ts";
import {
  ANNOUNCED_BATCHES_REDIS_KEY,
  announcementRedisKey,
  type BatchAnnouncement,
  connectToRedis,
  type DispatcherRpcMethods,
  JOB_LOCK_OPTIONS,
  PROTOCOL_VERSION,
  rpcQueueName,
  runsQueueName,
  sideEffectsRedisKey,
} from "./protocol.ts";

const ANNOUNCEMENT_TTL_MS = 15_000;
const ANNOUNCEMENT_RENEWAL_MS = 3000;
/** With no message from any worker for this long, the batch gives up. */
const IDLE_TIMEOUT_MS = 600_000;
const TARGET_CHUNK_COUNT = 32;
const RUNS_PER_CHUNK_LIMITS = { least: 4, leastLive: 32, most: 1000 };
const MAX_CONCURRENT_RPC_CALLS = 10_000;
const CLEANUP_TIMEOUT_MS = 3000;

export interface DispatchOptions {
  spec: BatchSpec;
  loaded: LoadedBatch;
  timeoutMs: number;
  coordinator: LiveCallCoordinator;
}

export interface Dispatcher extends RunExecutor {
  close(): Promise<void>;
}

/** With --in-process, users' files are loaded here too, and Redis is no host of theirs. */
export async function openDispatcherOutsideWorld(...args: Parameters<typeof openDispatcher>): Promise<Dispatcher> {
  const { run, close } = await runOutsideWorld(() => openDispatcher(...args));
  return { run: (slots, report) => runOutsideWorld(() => run(slots, report)), close: () => runOutsideWorld(close) };
}

async function openDispatcher(
  url: string,
  { spec, loaded, timeoutMs, coordinator }: DispatchOptions,
  say: (line: string) => void,
): Promise<Dispatcher> {
  const { redis: connection, bullmq } = await connectToRedis(url);
  const id = randomUUID();
  const queues = [runsQueueName(id), rpcQueueName(id)].map((name) =>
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
      .set(announcementRedisKey(id), announcement, "PX", ANNOUNCEMENT_TTL_MS)
      .sadd(ANNOUNCED_BATCHES_REDIS_KEY, id)
      .exec();
  let renewal: NodeJS.Timeout | undefined;
  let server: { close(force: boolean): Promise<void> } | undefined;

  const run: RunExecutor["run"] = async (slots, report) => {
    // A worker takes one chunk at a time, and runs that wait on a provider need many in flight.
    const size = Math.max(
      spec.settings.tapes ? RUNS_PER_CHUNK_LIMITS.leastLive : RUNS_PER_CHUNK_LIMITS.least,
      Math.min(RUNS_PER_CHUNK_LIMITS.most, Math.ceil(slots.remaining / TARGET_CHUNK_COUNT)),
    );
    let unfinished = slots.remaining;
    if (unfinished === 0) return;
    const opts = { removeOnComplete: true, attempts: 1000, backoff: 1000 };
    while (slots.remaining > 0) await queues[0]?.add("runs", slots.take(size) satisfies RunSlot[], opts);
    await post();
    say("Waiting for `offbook worker` to take the runs.");
    await new Promise<void>((resolve, reject) => {
      let quietMs = 0;
      const dispatch: DispatcherRpcMethods = {
        ...coordinatorRpcMethods(coordinator),
        finished(runs) {
          unfinished -= report(runs);
          if (unfinished === 0) resolve();
        },
        say: (line) => say(toSingleLine(line)),
      };
      const serve = ({ data }: { data: RpcRequest }): Promise<unknown> => {
        quietMs = 0;
        return handleRpcRequest(dispatch, data);
      };
      server = new bullmq.Worker(rpcQueueName(id), serve, {
        connection,
        concurrency: MAX_CONCURRENT_RPC_CALLS,
        ...JOB_LOCK_OPTIONS,
      }).on("error", () => {});
      renewal = setInterval(() => {
        post().catch(reject);
        quietMs += ANNOUNCEMENT_RENEWAL_MS;
        if (quietMs > IDLE_TIMEOUT_MS)
          reject(new InputError("No worker has been heard from for ten minutes. --resume takes the batch up again."));
      }, ANNOUNCEMENT_RENEWAL_MS);
    });
  };

  const close = async (): Promise<void> => {
    clearInterval(renewal);
    const cleanUp = async (): Promise<void> => {
      await connection
        .multi()
        .del(announcementRedisKey(id), sideEffectsRedisKey(id))
        .srem(ANNOUNCED_BATCHES_REDIS_KEY, id)
        .exec();
      await server?.close(true);
      for (const queue of queues) await queue.obliterate({ force: true });
    };
    // The results are safe by now, so a Redis that has gone away must not hold the command up.
    await Promise.race([cleanUp().catch(() => {}), sleep(CLEANUP_TIMEOUT_MS)]);
    connection.disconnect();
  };
  return { run, close };
}
