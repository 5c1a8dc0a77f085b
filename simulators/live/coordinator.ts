/**
 * What the runs of one command share, wherever they execute: the tape files, the variants' answers, the limits and the cost.
 * Every argument and result is JSON, so a worker can reach the coordinator through any channel.
 */
import { randomBytes } from "node:crypto";
import { hostname } from "node:os";
import { realTimers } from "../../engine/world/real.ts";
import type { TapedResponse, TapeEntry } from "../tapes/format.ts";
import type { PruneScope, RecordingFileIdentity } from "../tapes/layout.ts";
import { type AnswerClaim, SharedAnswers } from "./shared-answers.ts";
import { type AttemptCharge, type CostEstimate, SpendCap } from "./spend-cap.ts";

/**
 * How many runs a worker keeps in flight when they may call providers: enough to use every permit while some wait to
 * retry, and to keep the end of a batch short.
 */
export const MAX_LIVE_RUNS_PER_WORKER = 256;

export interface LiveCallCoordinator {
  /** Paths are relative to the coordinator's working directory. A tape that does not exist is empty. */
  readTape(path: string): Promise<TapeEntry[]>;
  /** The lines are in the file when it resolves. */
  keep(path: string, lines: readonly TapeEntry[], recording: RecordingFileIdentity): Promise<void>;
  /** Removes every call but those whose ids are in `used`, from the whole tape or only within `scope`. */
  prune(path: string, used: readonly string[], scope?: PruneScope): Promise<void>;
  /** Waits for another variant's answer. Null means that the claimant must send the request, and then settle it. */
  claimAnswer(claim: AnswerClaim): Promise<TapedResponse | null>;
  settleAnswer(claim: AnswerClaim, answer: TapedResponse | null): Promise<void>;
  /** Counts an answer that a run took from another variant's tape. */
  countReuse(): Promise<void>;
  /** Waits, perhaps for minutes, until one request may be sent. It rejects once the spend cap is reached. */
  acquire(request: PermitRequest): Promise<number>;
  /** Gives a permit back, with what its request cost. */
  release(permit: number, charge: AttemptCharge): Promise<void>;
  /** Frees the permits and claims of a process that has died, and refuses its waiting requests. */
  evict(holder: string): Promise<void>;
}

/** Names a process on this machine as the holder of permits. */
export const permitHolderId = (pid: number | undefined): string => `${hostname()} ${pid}`;

export interface PermitRequest {
  /** Requests that name the same provider share its limits. */
  provider: string;
  concurrency: number;
  requestsPerMinute?: number;
  /** A cap on what all of this coordinator's calls have cost. */
  maxCostUsd?: number;
  /** Given with a cap, against which the request counts while it is in flight. */
  estimate?: CostEstimate;
  /** The process that requests. */
  holder: string;
  /** A holder that keeps a permit for this long has died, and loses all its permits and requests. */
  leaseMs: number;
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

export class LocalCoordinator implements LiveCallCoordinator {
  /** What has happened so far, for the command to report. */
  readonly totals = { calls: 0, costUsd: 0, unpriced: new Set<string>(), reused: 0, recorded: 0, pruned: 0 };
  readonly #queues = new Map<string, ProviderQueue>();
  readonly #permits = new Map<number, { queue: ProviderQueue; request: PermitRequest; lease: NodeJS.Timeout }>();
  readonly #spendCap = new SpendCap();
  readonly #sharedAnswers = new SharedAnswers();
  /** Where two branches recorded one request, this makes the same branch's file the later in every variant's tape. */
  readonly #recordingIdPrefix = randomBytes(2).toString("hex");
  #lastPermit = 0;

  async readTape(path: string): Promise<TapeEntry[]> {
    return (await importTapeFiles()).readTape(path);
  }

  async keep(path: string, lines: readonly TapeEntry[], recording: RecordingFileIdentity): Promise<void> {
    (await importTapeFiles()).appendToTape(path, lines, { ...recording, id: this.#recordingIdPrefix + recording.id });
    this.totals.recorded++;
  }

  async prune(path: string, used: readonly string[], scope?: PruneScope): Promise<void> {
    const pruned = (await importTapeFiles()).pruneTape(path, used, scope);
    this.totals.pruned += pruned;
  }

  async claimAnswer(claim: AnswerClaim): Promise<TapedResponse | null> {
    const answer = await this.#sharedAnswers.claim(claim);
    // Counted here, since one more round trip would always put the claimant behind the sender.
    if (answer) this.totals.reused++;
    return answer;
  }

  async settleAnswer(claim: AnswerClaim, answer: TapedResponse | null): Promise<void> {
    this.#sharedAnswers.settle(claim, answer);
  }

  async countReuse(): Promise<void> {
    this.totals.reused++;
  }

  acquire(request: PermitRequest): Promise<number> {
    const queue = this.#queues.get(request.provider) ?? { open: 0, nextMs: 0, timer: undefined, waiting: [] };
    this.#queues.set(request.provider, queue);
    return new Promise((grant, refuse) => {
      queue.waiting.push({ request, grant, refuse });
      this.#admit(queue);
    });
  }

  async release(permit: number, charge: AttemptCharge): Promise<void> {
    if (charge && charge !== "unreported") {
      this.totals.calls++;
      if (charge.costUsd === null) this.totals.unpriced.add(charge.model);
      else this.totals.costUsd += charge.costUsd;
    }
    const held = this.#permits.get(permit);
    this.#spendCap.charge(charge, held?.request.estimate);
    if (!held) return;
    this.#permits.delete(permit);
    realTimers.clearTimeout(held.lease);
    held.queue.open--;
    // The budget that this frees is shared by all providers.
    for (const queue of this.#queues.values()) this.#admit(queue);
  }

  #admit(queue: ProviderQueue): void {
    realTimers.clearTimeout(queue.timer);
    for (let next = queue.waiting[0]; next; next = queue.waiting[0]) {
      const { concurrency, requestsPerMinute, maxCostUsd, holder, leaseMs } = next.request;
      const refusal = maxCostUsd !== undefined && this.#spendCap.refusal(maxCostUsd);
      if (refusal) {
        queue.waiting.shift();
        next.refuse(new Error(refusal));
        continue;
      }
      if (queue.open >= concurrency || !this.#hasBudgetFor(next.request)) return;
      const nowMs = realTimers.nowMs();
      if (nowMs < queue.nextMs) {
        queue.timer = realTimers.setTimeout(() => this.#admit(queue), queue.nextMs - nowMs);
        return;
      }
      if (requestsPerMinute) queue.nextMs = nowMs + 60_000 / requestsPerMinute;
      const permit = ++this.#lastPermit;
      const lease = realTimers.setTimeout(() => this.evict(holder), leaseMs).unref();
      this.#permits.set(permit, { queue, request: next.request, lease });
      queue.open++;
      queue.waiting.shift();
      next.grant(permit);
    }
  }

  async evict(holder: string): Promise<void> {
    this.#sharedAnswers.evict(holder);
    for (const queue of this.#queues.values()) {
      const gone = queue.waiting.filter(({ request }) => request.holder === holder);
      queue.waiting = queue.waiting.filter(({ request }) => request.holder !== holder);
      for (const { refuse } of gone)
        refuse(new Error("This worker stopped answering, and lost its turn at the provider."));
    }
    for (const [permit, held] of this.#permits)
      if (held.request.holder === holder) void this.release(permit, "unreported");
  }

  /** Near the cap, requests go one at a time, so only the last can pass it. */
  #hasBudgetFor({ maxCostUsd, estimate }: PermitRequest): boolean {
    if (maxCostUsd === undefined || this.#permits.size === 0) return true;
    const inFlight = [...this.#permits.values()].map(({ request }) => request.estimate);
    return this.#spendCap.fits(maxCostUsd, [...inFlight, estimate]);
  }
}

/** Shared by `run()`, `session()` and Vitest tests, whose limits and spend cap hold for the whole process. */
export const processCoordinator = new LocalCoordinator();
