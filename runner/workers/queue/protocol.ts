/**
 * A batch on Redis is an announcement and two BullMQ queues. The announcement says what to load, and lapses unless the dispatcher
 * renews it. One queue holds the runs, in chunks; the other carries the workers' calls back to the dispatcher.
 */
import type { Redis } from "ioredis";
import { errorMessageOf, InputError } from "../../../engine/input/errors.ts";
import type { LiveCallCoordinator } from "../../../simulators/live/coordinator.ts";
import type { SlotResult } from "../schedule.ts";
import type { BatchSpec } from "../service.ts";

export const PROTOCOL_VERSION = 3;

export interface BatchAnnouncement {
  version: number;
  spec: BatchSpec;
  fingerprint: string | null;
  timeoutMs: number;
}

/** What a worker can ask of the dispatcher. */
export interface DispatcherRpcMethods extends LiveCallCoordinator {
  finished(runs: SlotResult[]): void;
  /** A line for whoever watches the batch. */
  say(line: string): void;
}

export const ANNOUNCED_BATCHES_REDIS_KEY = "offbook:batches";
export const announcementRedisKey = (id: string): string => `offbook:batch:${id}`;
/** A hash from each slot that has had a side effect to its target. */
export const sideEffectsRedisKey = (id: string): string => `offbook:side-effects:${id}`;
export const runsQueueName = (id: string): string => `offbook-runs-${id}`;
export const rpcQueueName = (id: string): string => `offbook-calls-${id}`;

/** How soon the chunk of a worker that has died goes to another. */
export const JOB_LOCK_OPTIONS = { lockDuration: 4000, stalledInterval: 1000, maxStalledCount: 1000 };

export async function connectToRedis(url: string): Promise<{ redis: Redis; bullmq: typeof import("bullmq") }> {
  if (!/^rediss?:\/\//.test(url) || !URL.canParse(url))
    throw new InputError("The queue must be a URL such as redis://localhost:6379.");
  const [{ Redis }, bullmq] = await Promise.all([import("ioredis"), import("bullmq")]).catch((error) => {
    throw new InputError(`A queue needs two more packages: npm install bullmq ioredis (${errorMessageOf(error)})`);
  });
  const redis = new Redis(url, { lazyConnect: true, maxRetriesPerRequest: null });
  let cause: unknown;
  // Once connected, the client reconnects by itself.
  redis.on("error", (error) => {
    cause = error;
  });
  try {
    await redis.connect();
    await redis.ping();
  } catch (error) {
    redis.disconnect();
    // Only the host: the URL may hold a password.
    throw new InputError(`Cannot use Redis at ${new URL(url).host}: ${errorMessageOf(cause ?? error)}.`);
  }
  return { redis, bullmq };
}
