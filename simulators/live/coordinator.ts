/**
 * What the runs of one command share, wherever they execute: the tape files, each provider's limits and the cost.
 * Every argument and result is JSON, so a worker can reach the coordinator through any channel.
 */
import { hostname } from "node:os";
import { real } from "../../engine/world/real.ts";
import type { TapeEntry } from "../tapes/format.ts";

/**
 * How many runs a worker keeps in flight when they may call providers: enough to use every permit while some wait to
 * retry, and to keep the end of a batch short.
 */
export const LIVE_RUNS_IN_FLIGHT = 256;

export interface Coordinator {
  /** Paths are relative to the coordinator's working directory. A tape that does not exist is empty. */
  readTape(path: string): Promise<TapeEntry[]>;
  /** The lines are in the file when it resolves. */
  keep(path: string, lines: readonly TapeEntry[]): Promise<void>;
  /** Removes every call but those whose ids are in `used`. */
  prune(path: string, used: readonly string[]): Promise<void>;
  /** Waits, perhaps for minutes, until one request may be sent. It rejects once the spend cap is reached. */
  acquire(request: PermitRequest): Promise<number>;
  /** Gives a permit back, with the cost if the provider answered. */
  release(permit: number, cost: CallCost | null): Promise<void>;
  /** Frees the permits of a process that has died, and refuses its waiting requests. */
  evict(holder: string): Promise<void>;
}

/** Names a process on this machine as the holder of permits. */
export const holderOf = (pid: number | undefined): string => `${hostname()} ${pid}`;

export interface PermitRequest {
  /** Requests that name the same provider share its limits. */
  provider: string;
  concurrency: number;
  requestsPerMinute?: number;
  /** A cap on what all of this coordinator's calls have cost. */
  maxCostUsd?: number;
  /** The process that requests. */
  holder: string;
  /** A holder that keeps a permit for this long has died, and loses all its permits and requests. */
  leaseMs: number;
}

export interface CallCost {
  model: string;
  /** Null when the price is unknown. */
  costUsd: number | null;
}

interface ProviderQueue {
  open: number;
  /** The real time before which no request may start. */
  nextMs: number;
  timer: NodeJS.Timeout | undefined;
  waiting: { request: PermitRequest; grant(permit: number): void; refuse(error: Error): void }[];
}

/** A command that has no tapes does not load their schemas. */
const importTapeFiles = (): Promise<typeof import("../tapes/file.ts")> => import("../tapes/file.ts");

export class LocalCoordinator implements Coordinator {
  /** What has happened so far, for the command to report. */
  readonly totals = { calls: 0, costUsd: 0, unpriced: new Set<string>(), recorded: 0, pruned: 0 };
  readonly #queues = new Map<string, ProviderQueue>();
  readonly #permits = new Map<number, { queue: ProviderQueue; holder: string; lease: NodeJS.Timeout }>();
  #lastPermit = 0;

  async readTape(path: string): Promise<TapeEntry[]> {
    return (await importTapeFiles()).readTape(path);
  }

  async keep(path: string, lines: readonly TapeEntry[]): Promise<void> {
    (await importTapeFiles()).appendToTape(path, lines);
    this.totals.recorded++;
  }

  async prune(path: string, used: readonly string[]): Promise<void> {
    const pruned = (await importTapeFiles()).pruneTape(path, used);
    this.totals.pruned += pruned;
  }

  acquire(request: PermitRequest): Promise<number> {
    const queue = this.#queues.get(request.provider) ?? { open: 0, nextMs: 0, timer: undefined, waiting: [] };
    this.#queues.set(request.provider, queue);
    return new Promise((grant, refuse) => {
      queue.waiting.push({ request, grant, refuse });
      this.#admit(queue);
    });
  }

  async release(permit: number, cost: CallCost | null): Promise<void> {
    if (cost) {
      this.totals.calls++;
      if (cost.costUsd === null) this.totals.unpriced.add(cost.model);
      else this.totals.costUsd += cost.costUsd;
    }
    const held = this.#permits.get(permit);
    if (!held) return;
    this.#permits.delete(permit);
    real.clearTimeout(held.lease);
    held.queue.open--;
    this.#admit(held.queue);
  }

  #admit(queue: ProviderQueue): void {
    real.clearTimeout(queue.timer);
    for (let next = queue.waiting[0]; next; next = queue.waiting[0]) {
      const { concurrency, requestsPerMinute, maxCostUsd, holder, leaseMs } = next.request;
      const refusal = this.#refusal(maxCostUsd);
      if (refusal) {
        queue.waiting.shift();
        next.refuse(new Error(refusal));
        continue;
      }
      if (queue.open >= concurrency) return;
      const nowMs = real.nowMs();
      if (nowMs < queue.nextMs) {
        queue.timer = real.setTimeout(() => this.#admit(queue), queue.nextMs - nowMs);
        return;
      }
      if (requestsPerMinute) queue.nextMs = nowMs + 60_000 / requestsPerMinute;
      const permit = ++this.#lastPermit;
      this.#permits.set(permit, { queue, holder, lease: real.setTimeout(() => this.evict(holder), leaseMs).unref() });
      queue.open++;
      queue.waiting.shift();
      next.grant(permit);
    }
  }

  async evict(holder: string): Promise<void> {
    for (const queue of this.#queues.values()) {
      const gone = queue.waiting.filter(({ request }) => request.holder === holder);
      queue.waiting = queue.waiting.filter(({ request }) => request.holder !== holder);
      for (const { refuse } of gone)
        refuse(new Error("This worker stopped answering, and lost its turn at the provider."));
    }
    for (const [permit, held] of this.#permits) if (held.holder === holder) void this.release(permit, null);
  }

  #refusal(maxCostUsd: number | undefined): string | undefined {
    if (maxCostUsd === undefined) return undefined;
    const { costUsd, unpriced } = this.totals;
    if (costUsd >= maxCostUsd) return `The spend cap of $${maxCostUsd} is reached: $${costUsd.toFixed(4)} is spent.`;
    if (unpriced.size === 0) return undefined;
    return `The spend cap cannot be kept, because the price of ${[...unpriced].join(", ")} is unknown. Give its liveModel() a \`like\`, or \`free: true\`.`;
  }
}

/** Shared by `run()`, `session()` and Vitest tests, whose limits and spend cap hold for the whole process. */
export const processCoordinator = new LocalCoordinator();
