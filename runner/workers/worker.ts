/** A worker process, as its supervisor sees it. It is killed if it hangs. */

import { errorMessageOf, InputError } from "../../engine/input/errors.ts";
import { type LiveCallCoordinator, permitHolderId } from "../../simulators/live/coordinator.ts";
import type { FileUse } from "../load/modules/file-use.ts";
import type { SuiteEntry } from "../run/plan.ts";
import { coordinatorRpcMethods } from "./coordination.ts";
import { type RemoteMethods, RpcChannel, type RpcMessage } from "./rpc.ts";
import type { Supervisor, WorkerService } from "./service.ts";
import { receiveSideEffectNotices } from "./side-effect-pipe.ts";
import { spawnWorker } from "./spawn.ts";

export interface WorkerOptions {
  /** Owns the tapes and the providers' limits, for all workers. */
  coordinator: LiveCallCoordinator;
  /** How long runs may go without one of them finishing. A third of it may pass with the event loop blocked. */
  timeoutMs: number;
  /** Runs everything in this process, with no limits, so that a debugger can step through it. */
  inProcess?: boolean;
  /** With `inProcess`: scenarios that are loaded already, to run in place of those at the batch's paths. */
  suite?: readonly SuiteEntry[];
  /** Sends what users' code prints to standard error, when standard output is for a program to read. */
  quiet?: boolean;
  /** Told of the files that users' code uses, for `--watch`. */
  onFileUse?(use: FileUse): void;
}

export interface Worker {
  readonly service: RemoteMethods<WorkerService>;
  /** Gets the worker's calls. Each piece of work puts its own listeners here. */
  readonly supervisor: Supervisor;
  /**
   * Waits for `work` under the limits. It rejects with `WorkerLost` if the process dies or has to be ended, and with an
   * `InputError` once code that belongs to no run has been refused a host.
   */
  watch<T>(work: Promise<T>, options?: { loading: boolean }): Promise<T>;
  /** Resolves when the process has exited. */
  end(): Promise<void>;
}

export class WorkerLost extends Error {
  override readonly name = "WorkerLost";
  /** Whether it hung, and did not crash. */
  readonly timedOut: boolean;

  constructor(message: string, timedOut: boolean) {
    super(message);
    this.timedOut = timedOut;
  }
}

const WATCHDOG_TICK_MS = 250;
/** A margin, so that a run's own I/O timeout, which gives a better diagnosis, fires first. */
const IO_TIMEOUT_MARGIN_MS = 1500;
const MIN_LOAD_TIMEOUT_MS = 60_000;

/** `live` runs may wait on a provider, for as long as its own limits allow. */
export async function startWorker(options: WorkerOptions, live: boolean): Promise<Worker> {
  const worker = options.inProcess ? await inProcessWorker(options) : forkWorker(options, live);
  if (options.onFileUse) {
    worker.supervisor.onFileUse = options.onFileUse;
    void worker.service.trackFileUse();
  }
  let refusal: InputError | undefined;
  let onRefusal: ((refusal: InputError) => void) | undefined;
  worker.supervisor.onRefusal = (message) => {
    refusal ??= new InputError(message);
    onRefusal?.(refusal);
  };
  const watch: Worker["watch"] = (work, watchOptions) =>
    new Promise((resolve, reject) => {
      onRefusal = reject;
      if (refusal) reject(refusal);
      worker.watch(work, watchOptions).then(resolve, reject);
    });
  return { ...worker, watch };
}

async function inProcessWorker(options: WorkerOptions): Promise<Worker> {
  const { WorkerService } = await import("./service.ts");
  const supervisor = createSupervisor(options.coordinator);
  const service = new WorkerService(supervisor as RemoteMethods<Supervisor>, options.suite);
  return {
    service: service as unknown as RemoteMethods<WorkerService>,
    supervisor,
    watch: (work) => work,
    async end() {},
  };
}

const createSupervisor = (coordinator: LiveCallCoordinator): Supervisor => ({
  ...coordinatorRpcMethods(coordinator),
  ...NO_OP_SUPERVISOR_LISTENERS,
});

const NO_OP_SUPERVISOR_LISTENERS = {
  finished() {},
  onEvent() {},
  onSearchUpdate() {},
  onSideEffect() {},
  onRefusal() {},
  onFileUse() {},
};

function forkWorker({ coordinator, timeoutMs, quiet }: WorkerOptions, live: boolean): Worker {
  const child = spawnWorker(quiet ?? false);
  const end = (): Promise<void> =>
    new Promise((resolve) => (child.kill("SIGKILL") ? child.once("exit", () => resolve()) : resolve()));
  // A send fails only when the process has gone, and its exit says why.
  const channel = new RpcChannel<WorkerService>((message) => child.send(message, () => {}));
  const supervisor = createSupervisor(coordinator);
  if (live) child.on("close", () => coordinator.evict(permitHolderId(child.pid)).catch(() => {}));

  // Time is counted in ticks, so that a pause of this process, or of the machine, is not held against the worker.
  let blockedMs = 0;
  let sinceResultMs = 0;
  child.on("message", (message: RpcMessage) => {
    blockedMs = 0;
    if ("method" in message && (message.method === "finished" || message.method === "onSearchUpdate"))
      sinceResultMs = 0;
    void channel.receive(message, supervisor);
  });

  let loss: WorkerLost | undefined;
  let onLoss: ((loss: WorkerLost) => void) | undefined;
  const lose = (message: string, timedOut: boolean): void => {
    loss ??= new WorkerLost(message, timedOut);
    void end();
    onLoss?.(loss);
  };
  child.on("error", (error) => lose(`could not start: ${error.message}`, false));
  child.on("close", (code, signal) => lose(describeExit(code, signal), false));
  receiveSideEffectNotices(child, async (slot, target) => {
    try {
      await supervisor.onSideEffect(slot, target);
    } catch (error) {
      lose(`was ended: ${errorMessageOf(error)}`, false);
    }
    return !loss;
  });

  const watch = <T>(work: Promise<T>, options?: { loading: boolean }): Promise<T> => {
    const limitMs = options?.loading ? Math.max(timeoutMs, MIN_LOAD_TIMEOUT_MS) : timeoutMs;
    const blockLimitMs = options?.loading ? limitMs : Math.ceil(limitMs / 3000) * 1000;
    [blockedMs, sinceResultMs] = [0, 0];
    const timer = setInterval(() => {
      if (blockedMs > blockLimitMs) lose(`kept the event loop busy for ${blockLimitMs / 1000} s without a break`, true);
      else if (!live && sinceResultMs > limitMs + IO_TIMEOUT_MARGIN_MS)
        lose(`did not finish in ${limitMs / 1000} s of real time`, true);
      else if (blockedMs <= WATCHDOG_TICK_MS) void channel.other.ping();
      blockedMs += WATCHDOG_TICK_MS;
      sinceResultMs += WATCHDOG_TICK_MS;
    }, WATCHDOG_TICK_MS);
    return new Promise<T>((resolve, reject) => {
      onLoss = reject;
      if (loss) reject(loss);
      work.then(resolve, reject);
    }).finally(() => clearInterval(timer));
  };
  return { service: channel.other, supervisor, watch, end };
}

function describeExit(code: number | null, signal: NodeJS.Signals | null): string {
  if (signal === null) return `exited the process with code ${code}`;
  const likelyMemory = signal === "SIGABRT" || signal === "SIGKILL" || signal === "SIGTRAP";
  return `crashed the process with ${signal}${likelyMemory ? ", most likely by running out of memory" : ""}`;
}
