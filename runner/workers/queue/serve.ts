/** The side of `offbook worker`: it joins each batch that is on offer, and runs its chunks on this machine's cores. */
import { hostname } from "node:os";
import { setTimeout as sleep } from "node:timers/promises";
import { InputError, messageOf } from "../../../engine/input/errors.ts";
import { notRepeated } from "../lost-record.ts";
import { Pool, type PoolOptions } from "../pool.ts";
import { type RpcResponse, rpcProxy } from "../rpc.ts";
import { type Slot, slotsFrom } from "../schedule.ts";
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

const LOOK_EVERY_MS = 200;

export interface ServeOptions {
  /** Where the scenarios are on this machine, if not where they are on the dispatcher's. */
  paths: string[];
  workers?: number;
  /** Stops after the first batch. */
  once?: boolean;
  say(line: string): void;
}

type RedisConnection = Awaited<ReturnType<typeof connect>>;

export async function serveQueue(url: string, options: ServeOptions): Promise<void> {
  const connected = await connect(url);
  const { redis } = connected;
  options.say("Waiting for a batch.");
  for (;;) {
    for (const id of await redis.smembers(ANNOUNCEMENT_SET_KEY)) {
      const announcement = await redis.get(announcementKey(id));
      if (announcement) await join(id, JSON.parse(announcement), connected, options);
      await removeBatch(id, connected);
      if (announcement && options.once) return;
    }
    await sleep(LOOK_EVERY_MS);
  }
}

/** Works on a batch until its announcement is gone. */
async function join(
  id: string,
  announcement: BatchAnnouncement,
  { redis: connection, bullmq }: RedisConnection,
  options: ServeOptions,
): Promise<void> {
  const ignore = (): void => {};
  const calls = new bullmq.Queue(callsQueue(id), { connection }).on("error", ignore);
  const replies = new bullmq.QueueEvents(callsQueue(id), { connection }).on("error", ignore);
  // Each call in flight listens on both.
  for (const emitter of [calls, replies]) emitter.setMaxListeners(0);
  await replies.waitUntilReady();
  const dispatch = rpcProxy<Dispatch>(async (request): Promise<RpcResponse> => {
    // A result is safe once Redis has it. Only a question needs to wait for its answer.
    const isOneWay = request.method === "finished" || request.method === "say";
    const job = await calls.add("call", request, { removeOnComplete: isOneWay || { age: 60 } });
    return isOneWay ? {} : job.waitUntilFinished(replies);
  });
  const name = `${hostname()}:${process.pid}`;
  const beforeSideEffect = async (slot: Slot, target: string): Promise<void> => {
    // A worker that only stalled may still be running a chunk that has been delivered again.
    const isFirst = await connection.hsetnx(sideEffectsKey(id), `${slot}`, target);
    if (!isFirst) throw new Error("another worker had begun the same run");
  };
  const pool = await openPool(announcement, options, { coordinator: dispatch, beforeSideEffect }).catch(
    async (error) => {
      await dispatch.say(`Worker ${name} was refused: ${messageOf(error)}`);
      throw error;
    },
  );
  await dispatch.say(`Worker ${name} has joined.`);
  options.say(`Joined batch ${id}.`);

  let failure: unknown;
  const runChunk = async ({ data }: { data: Slot[] }): Promise<void> => {
    // The chunk may come from a worker that died. The dispatcher keeps any result that it had sent.
    const targets = await connection.hmget(sideEffectsKey(id), ...data.map(String));
    const begun = data.flatMap((slot, index) => {
      const target = targets[index];
      return target ? { slot, record: pool.lostRecordOf(slot, notRepeated(target, "was lost")) } : [];
    });
    const sent = begun.length > 0 ? [dispatch.finished(begun)] : [];
    await pool.run(slotsFrom(data.filter((_, index) => !targets[index])), (runs) => sent.push(dispatch.finished(runs)));
    await Promise.all(sent);
  };
  const worker = new bullmq.Worker(runsQueue(id), runChunk, { connection, ...JOB_LOCK_OPTIONS }).on("error", ignore);
  worker.on("failed", (_job, error) => {
    failure = error;
  });
  while (!failure && (await connection.exists(announcementKey(id)))) await sleep(LOOK_EVERY_MS);
  pool[Symbol.dispose]();
  if (failure instanceof InputError) await dispatch.say(`Worker ${name} has stopped: ${failure.message}`);
  await Promise.all([worker.close(true), calls.close(), replies.close()]);
  if (failure instanceof InputError) throw failure;
  options.say(`Left batch ${id}.`);
}

async function openPool(
  { version, spec, fingerprint, timeoutMs }: BatchAnnouncement,
  { paths, workers }: ServeOptions,
  viaRedis: Pick<PoolOptions, "coordinator" | "beforeSideEffect">,
): Promise<Pool> {
  if (version !== PROTOCOL_VERSION) throw new InputError("The batch comes from another version of Offbook.");
  const options = { ...spec.options, paths: paths.length > 0 ? paths : spec.options.paths };
  const pool = await Pool.open({ ...spec, options }, { ...viaRedis, workers, timeoutMs });
  if (pool.loaded.fingerprint === fingerprint) return pool;
  pool[Symbol.dispose]();
  throw new InputError(
    "This worker's suite differs from the batch's: its scenarios, or the code that they import, are not the same.",
  );
}

/** Removes what is left of a batch whose announcement has gone, as it does when its dispatcher is killed. */
async function removeBatch(id: string, { redis: connection, bullmq }: RedisConnection): Promise<void> {
  if (await connection.exists(announcementKey(id))) return;
  await connection.multi().srem(ANNOUNCEMENT_SET_KEY, id).del(sideEffectsKey(id)).exec();
  for (const name of [runsQueue(id), callsQueue(id)]) {
    const queue = new bullmq.Queue(name, { connection });
    await queue.obliterate({ force: true });
    await queue.close();
  }
}
