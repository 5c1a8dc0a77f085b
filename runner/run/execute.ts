/** One run: it installs the simulators as middleware, runs the conversation, and grades it. */

import pLimit from "p-limit";
import { adapterOf } from "../../engine/agents/runtime.ts";
import { can } from "../../engine/host/adapter.ts";
import type { Middleware } from "../../engine/host/middleware.ts";
import type { Scope } from "../../engine/host/scope.ts";
import { converse } from "../../engine/scenario/converse.ts";
import { type RunResult, resultOf, unfinishedResult } from "../../engine/scenario/result.ts";
import { type RunKey, RunScope } from "../../engine/scenario/run-scope.ts";
import type { Scenario } from "../../engine/scenario/scenario.ts";
import { grade, type Scorer } from "../../engine/scoring/grade.ts";
import { scorersOf } from "../../engine/scoring/scorers.ts";
import { BenchError, type Failure, failure } from "../../engine/trace/failure.ts";
import { withJudge } from "../../engine/trace/spend.ts";
import type { Listener } from "../../engine/trace/trace.ts";
import { owningWorld, type World, type WorldNetwork } from "../../engine/world/world.ts";
import { handlerMiddleware } from "../../simulators/http/handlers.ts";
import { createNetwork } from "../../simulators/http/intercept.ts";
import type { SideEffectListener } from "../../simulators/http/network.ts";
import { type Coordinator, processCoordinator } from "../../simulators/live/coordinator.ts";
import { TapePlayer } from "../../simulators/tapes/player.ts";
import { readConfigHosts } from "./config.ts";
import { checkMode, locateTape, type TapeSettings } from "./tapes.ts";

/** After any other failure the run may have stopped short of calls that are still wanted. */
const RAN_TO_ITS_END: readonly Failure["kind"][] = ["expectation", "check", "always"];

/** The settings for tapes and real I/O. They are plain data, so that they can be sent to a worker. */
export interface Settings extends TapeSettings {
  /** How long, in real time, one piece of real I/O may take. */
  ioLimitMs?: number;
  /** Lets a run that is done more than once reach its allowed hosts, and start processes, each time. */
  repeatSideEffects?: boolean;
}

export interface Job {
  /** With its variant's overrides in place. */
  scenario: Scenario;
  /** The file that it came from, relative to the working directory. */
  file: string | null;
  key: RunKey;
  onEvent?: Listener;
  onSideEffect?: SideEffectListener;
  /** The `allowHosts` of the config, if it has been read already. */
  configHosts?: readonly string[];
  /** It goes before the stand-ins and the tape. */
  middleware?(scope: Scope): Middleware[];
  /** In place of the scenario's own. */
  scorers?(scenario: Scenario): readonly Scorer[];
  /** What a tape miss advises, where recording this job is not possible. */
  tapeRemedy?: string;
  /** Unset for a scenario that was not loaded from a file. */
  modules?: JobModules;
}

/** The modules that a job's scenario was made by. */
export interface JobModules {
  /** If the run needs its own copy of any, this gives the function that loads them and returns the new scenario. */
  reloader(concurrent: boolean): (() => Promise<Scenario>) | undefined;
  afterRun(world: World): void;
}

const oneAtATime = pLimit(1);

/** Whether a run spends its time waiting for a provider or for an agent in another process, so that others go beside it. */
export const runsConcurrently = (scenario: Scenario, { tapes = "replay" }: Settings): boolean =>
  tapes !== "replay" || !can(adapterOf(scenario), "replacesModel");

/** Runs `job` with its tape and its network, and without its `perturb`. */
export function execute(
  job: Job,
  settings: Settings,
  coordinator: Coordinator = processCoordinator,
): Promise<RunResult> {
  // A run that a tool or a check starts would wait for its own parent.
  return runsConcurrently(job.scenario, settings) || owningWorld()
    ? executeNow(job, settings, coordinator)
    : oneAtATime(executeNow, job, settings, coordinator);
}

async function executeNow(job: Job, settings: Settings, coordinator: Coordinator): Promise<RunResult> {
  const { scenario, key, onEvent, modules } = job;
  const scope = new RunScope(scenario, { key, onEvent, ioLimitMs: settings.ioLimitMs });
  try {
    const reload = modules?.reloader(runsConcurrently(scenario, settings));
    if (!reload) return await converseAndGrade(job, scope, settings, coordinator);
    scope.clock.network = networkOf(job, scope);
    const reloaded = await scope.load(reload).catch((error: BenchError) => error);
    if (reloaded instanceof BenchError)
      return unfinishedResult(key, failure(reloaded.code, { message: reloaded.message }));
    return await converseAndGrade(
      { ...job, scenario: withValuesFrom(reloaded, scenario) },
      scope,
      settings,
      coordinator,
    );
  } finally {
    modules?.afterRun(scope.clock);
  }
}

function networkOf({ scenario, configHosts = readConfigHosts(), onSideEffect }: Job, scope: Scope): WorldNetwork {
  return createNetwork([...configHosts, ...(scenario.allowHosts ?? [])], scope, onSideEffect);
}

/** Keys that were removed from `planned` or added to it, as `explore` does, stay that way. */
function withValuesFrom(reloaded: Scenario, planned: Scenario): Scenario {
  const entries = Object.entries(planned).map(([key, value]) => [key, value && (Reflect.get(reloaded, key) ?? value)]);
  return Object.fromEntries(entries);
}

async function converseAndGrade(
  job: Job,
  runScope: RunScope,
  settings: Settings,
  coordinator: Coordinator,
): Promise<RunResult> {
  const { scenario, key, file, scorers = scorersOf } = job;
  const { tapes: mode = "replay", tapeDir, prune } = settings;
  const locate = (): ReturnType<typeof locateTape> => ({
    ...locateTape(file, key, tapeDir),
    ...(job.tapeRemedy && { remedy: job.tapeRemedy }),
  });
  const player = new TapePlayer({ mode: checkMode(mode, "tapes"), locate, coordinator, limits: settings }, runScope);
  runScope.install(scenario, [
    ...(job.middleware?.(runScope) ?? []),
    handlerMiddleware(scenario.http ?? [], runScope),
    player,
  ]);
  runScope.clock.network = networkOf(job, runScope);
  const conversation = await converse(scenario, runScope);
  const graded = await grade(conversation, scorers(scenario), runScope);
  conversation.spend = withJudge(conversation.spend, runScope.judgeUsage);
  const result = resultOf(key, conversation, graded);
  const prunes = (prune || mode === "rerecord") && mode !== "live" && player.used.size;
  if (prunes && result.failures.every(({ kind }) => RAN_TO_ITS_END.includes(kind))) {
    await coordinator.prune(locate().path, [...player.used]);
  }
  return result;
}
