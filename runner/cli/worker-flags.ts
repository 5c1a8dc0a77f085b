import { Option } from "commander";
import { REPEAT_SIDE_EFFECTS_FLAG } from "../../simulators/http/allow-hosts.ts";
import type { SuiteOptions } from "../suite/run-suite.ts";
import { wholeNumberParser } from "./options.ts";

export interface WorkerFlags {
  workers?: number;
  timeout: number;
  inProcess?: boolean;
  json?: boolean;
  repeatSideEffects?: boolean;
}

const SECONDS_PER_DAY = 86_400;

export const workersOption = (): Option =>
  new Option("--workers <n>", "how many processes to run in; by default as many as the batch gains from").argParser(
    wholeNumberParser(1, 256),
  );

export const timeoutOption = (): Option =>
  new Option("--timeout <seconds>", "the real time that one run may take")
    .argParser(wholeNumberParser(1, SECONDS_PER_DAY))
    .default(30);

export const inProcessOption = (): Option =>
  new Option("--in-process", "run in this process with no time limit, for a debugger");

export const repeatSideEffectsOption = (description: string): Option =>
  new Option(REPEAT_SIDE_EFFECTS_FLAG, description);

type SuiteWorkerOptions = Pick<SuiteOptions, "workers" | "timeoutMs" | "inProcess" | "quiet" | "settings">;

export function workerOptionsFromFlags({
  workers,
  timeout,
  inProcess,
  json,
  repeatSideEffects,
}: WorkerFlags): SuiteWorkerOptions {
  const settings = { ioLimitMs: (inProcess ? SECONDS_PER_DAY : timeout) * 1000, repeatSideEffects };
  return { workers, timeoutMs: timeout * 1000, inProcess, quiet: json, settings };
}
