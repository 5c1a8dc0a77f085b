/** Every run goes through here, whether the CLI, a test runner or a script asked for it. */

import type { EnvironmentOptions, RunKey } from "../../engine/scenario/environment.ts";
import type { RunResult } from "../../engine/scenario/result.ts";
import { runOnce } from "../../engine/scenario/run-once.ts";
import type { Scenario } from "../../engine/scenario/scenario.ts";
import type { Listener } from "../../engine/trace/trace.ts";
import { networkFor } from "../../simulators/http/intercept.ts";
import { type Coordinator, localCoordinator } from "../../simulators/live/coordinator.ts";
import { type TapeSettings, Taping } from "./tapes.ts";

/** How runs meet the outside. It is plain data, so that it can be sent to a worker. */
export interface Settings extends TapeSettings {
  /** How long, in real time, one piece of real I/O may take. */
  ioLimitMs?: number;
}

export interface Job {
  /** With its variant's overrides in place. */
  scenario: Scenario;
  /** The file that it came from, relative to the working directory. */
  file: string | null;
  key: RunKey;
  onEvent?: Listener;
  /** Changes the stage, as a perturbed run must. */
  rig?(options: EnvironmentOptions): EnvironmentOptions;
}

export async function execute(
  job: Job,
  settings: Settings,
  coordinator: Coordinator = localCoordinator,
): Promise<RunResult> {
  const { scenario, key, onEvent } = job;
  if (scenario.perturb || scenario.basedOn) {
    const { executePerturbed, offline } = await import("./perturbed.ts");
    return executePerturbed(job, (part) => execute(part, offline(settings), coordinator));
  }
  const taping = new Taping(job, settings, coordinator);
  const { ioLimitMs } = settings;
  const options = { key, onEvent, ioLimitMs, openModel: taping.openModel, furnish: networkFor(scenario) };
  const result = await runOnce(scenario, job.rig?.(options) ?? options);
  await taping.finish(result.failures);
  return result;
}
