/** The side of `offbook worker`: it joins each batch that is on offer, and runs its chunks on this machine's cores. */
import { hostname } from "node:os";
import { setTimeout as sleep } from "node:timers/promises";
import { errorMessageOf, InputError } from "../../../engine/input/errors.ts";
import { notRetriedMessage } from "../lost-record.ts";
import { type PoolOptions, WorkerPool } from "../pool.ts";
import { type RpcResponse, rpcProxy } from "../rpc.ts";
import { type RunSlot, slotQueueFromList } from "../schedule.ts";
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

const POLL_INTERVAL_MS = 200;

export interface ServeOptions {
  /** Where the scenarios are on this machine, if not where they are on the dispatcher's. */
  paths: string[];
  workers?: number;
  /** Stops after the first batch. */
  once?: boolean;
  say(line: string): void;
}

type RedisConnection = Awaited<ReturnType<typeof connectToRedis>>;

export async function serveQueue(url: string, options: ServeOptions): Promise<void> {
  const connected = await connectToRedis(url);
  const { redis } = connected;
  options.say("Waiting for a batch.");
  for (;;) {
    for (const id of await redis.smembers(ANNOUNCED_BATCHES_REDIS_KEY)) {
      const announcement = await redis.get(announcementRedisKey(id));
      if (announcement) await workOnBatch(id, JSON.parse(announcement), connected, options);
      await removeBatchFromRedis(id, connected);
      if (announcement && options.once) return;
    }
    await sleep(POLL_INTERVAL_MS);
  }
}

/** Works on a batch until its announcement is gone. */
async function workOnBatch(
  id: string,
  announcement: BatchAnnouncement,
  { redis: connection, bullmq }: RedisConnection,
  options: ServeOptions,
): Promise<void> {
  const ignore = (): void => {};
  const calls = new bullmq.Queue(rpcQueueName(id), { connection }).on("error", ignore);
  const replies = new bullmq.QueueEvents(rpcQueueName(id), { connection }).on("error", ignore);
  // Each call in flight listens on both.
  for (const emitter of [calls, replies]) emitter.setMaxListeners(0);
  await replies.waitUntilReady();
  const dispatch = rpcProxy<DispatcherRpcMethods>(async (request): Promise<RpcResponse> => {
    // A result is safe once Redis has it. Only a question needs to wait for its answer.
    const isOneWay = request.method === "finished" || request.method === "say";
    const job = await calls.add("call", request, { removeOnComplete: isOneWay || { age: 60 } });
    return isOneWay ? {} : job.waitUntilFinished(replies);
  });
  const name = `${hostname()}:${process.pid}`;
  const beforeSideEffect = async (slot: RunSlot, target: string): Promise<void> => {
    // A worker that only stalled may still be running a chunk that has been delivered again.
    const isFirst = await connection.hsetnx(sideEffectsRedisKey(id), `${slot}`, target);
    if (!isFirst) throw new Error("another worker had begun the same run");
  };
  const pool = await openPoolForBatch(announcement, options, { coordinator: dispatch, beforeSideEffect }).catch(
    async (error) => {
      await dispatch.say(`Worker ${name} was refused: ${errorMessageOf(error)}`);
      throw error;
    },
  );
  await dispatch.say(`Worker ${name} has joined.`);
  options.say(`Joined batch ${id}.`);

  let failure: unknown;
  const runChunk = async ({ data }: { data: RunSlot[] }): Promise<void> => {
    // The chunk may come from a worker that died. The dispatcher keeps any result that it had sent.
    const targets = await connection.hmget(sideEffectsRedisKey(id), ...data.map(String));
    const begun = data.flatMap((slot, index) => {
      const target = targets[index];
      return target ? { slot, record: pool.lostRecordOf(slot, notRetriedMessage(target, "was lost")) } : [];
    });
    const sent = begun.length > 0 ? [dispatch.finished(begun)] : [];
    await pool.run(slotQueueFromList(data.filter((_, index) => !targets[index])), (runs) =>
      sent.push(dispatch.finished(runs)),
    );
    await Promise.all(sent);
  };
  const worker = new bullmq.Worker(runsQueueName(id), runChunk, { connection, ...JOB_LOCK_OPTIONS }).on(
    "error",
    ignore,
  );
  worker.on("failed", (_job, error) => {
    failure = error;
  });
  while (!failure && (await connection.exists(announcementRedisKey(id)))) await sleep(POLL_INTERVAL_MS);
  pool[Symbol.dispose]();
  if (failure instanceof InputError) await dispatch.say(`Worker ${name} has stopped: ${failure.message}`);
  await Promise.all([worker.close(true), calls.close(), replies.close()]);
  if (failure instanceof InputError) throw failure;
  options.say(`Left batch ${id}.`);
}

async function openPoolForBatch(
  { version, spec, fingerprint, timeoutMs }: BatchAnnouncement,
  { paths, workers }: ServeOptions,
  viaRedis: Pick<PoolOptions, "coordinator" | "beforeSideEffect">,
): Promise<WorkerPool> {
  if (version !== PROTOCOL_VERSION) throw new InputError("The batch comes from another version of Offbook.");
  const options = { ...spec.options, paths: paths.length > 0 ? paths : spec.options.paths };
  const pool = await WorkerPool.open({ ...spec, options }, { ...viaRedis, workers, timeoutMs });
  if (pool.loaded.fingerprint === fingerprint) return pool;
  pool[Symbol.dispose]();
  throw new InputError(
    "This worker's suite differs from the batch's: its scenarios, or the code that they import, are not the same.",
  );
}

/** Removes what is left of a batch whose announcement has gone, as it does when its dispatcher is killed. */
async function removeBatchFromRedis(id: string, { redis: connection, bullmq }: RedisConnection): Promise<void> {
  if (await connection.exists(announcementRedisKey(id))) return;
  await connection.multi().srem(ANNOUNCED_BATCHES_REDIS_KEY, id).del(sideEffectsRedisKey(id)).exec();
  for (const name of [runsQueueName(id), rpcQueueName(id)]) {
    const queue = new bullmq.Queue(name, { connection });
    await queue.obliterate({ force: true });
    await queue.close();
  }
}
