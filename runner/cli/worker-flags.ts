import { Option } from "commander";
import { localCoordinator } from "../../simulators/live/coordinator.ts";
import type { Settings } from "../run/execute.ts";
import type { PoolOptions } from "../workers/pool.ts";
import { wholeNumber } from "./options.ts";

export interface WorkerFlags {
  workers?: number;
  timeout: number;
  inProcess?: boolean;
  json?: boolean;
}

const DAY_S = 86_400;

export const workersOption = (): Option =>
  new Option("--workers <n>", "how many processes to run in; by default as many as the batch gains from").argParser(
    wholeNumber(1, 256),
  );

export const timeoutOption = (): Option =>
  new Option("--timeout <seconds>", "the real time that one run may take").argParser(wholeNumber(1, DAY_S)).default(30);

export const inProcessOption = (): Option =>
  new Option("--in-process", "run in this process with no time limit, for a debugger");

export function poolOptionsOf({ workers, timeout, inProcess, json }: WorkerFlags): PoolOptions {
  return { coordinator: localCoordinator, workers, timeoutMs: timeout * 1000, inProcess, quiet: json };
}

export function limitsOf({ timeout, inProcess }: WorkerFlags): Pick<Settings, "ioLimitMs"> {
  return { ioLimitMs: (inProcess ? DAY_S : timeout) * 1000 };
}
