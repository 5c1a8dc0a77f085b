/** One run: it installs the simulators as middleware, runs the conversation, and grades it. */

import { dirname } from "node:path";
import { adapterOf } from "../../engine/agents/runtime.ts";
import { hasCapability } from "../../engine/host/adapter.ts";
import type { Middleware } from "../../engine/host/middleware.ts";
import type { Scope } from "../../engine/host/scope.ts";
import { converse } from "../../engine/scenario/converse.ts";
import { scenarioIdOf } from "../../engine/scenario/lineage.ts";
import { matchedStateHashes } from "../../engine/scenario/matched-states.ts";
import { unobservedNameFailure } from "../../engine/scenario/names.ts";
import { addToolObservations, observeConversation } from "../../engine/scenario/observations.ts";
import { type RunResult, resultOf, unfinishedRunResult } from "../../engine/scenario/result.ts";
import { type RunKey, RunScope } from "../../engine/scenario/run-scope.ts";
import type { Scenario } from "../../engine/scenario/scenario.ts";
import { type StoredRun, StoredRunScope } from "../../engine/scenario/stored-run-scope.ts";
import { type FinishedConversation, grade, type Scorer } from "../../engine/scoring/grade.ts";
import { scorersOf } from "../../engine/scoring/scorers.ts";
import { BenchError, createFailure, type Failure } from "../../engine/trace/failure.ts";
import { withJudgeSpend } from "../../engine/trace/spend.ts";
import type { TraceEventListener } from "../../engine/trace/trace.ts";
import { owningWorld, type WorldNetwork } from "../../engine/world/world.ts";
import { speechFaultMiddleware } from "../../simulators/faults/faulty.ts";
import { mswHandlerMiddleware } from "../../simulators/http/handlers.ts";
import { createNetwork } from "../../simulators/http/intercept.ts";
import type { SideEffectListener } from "../../simulators/http/network.ts";
import { judgeAnswerMiddleware } from "../../simulators/judge-answers.ts";
import { type LiveCallCoordinator, processCoordinator } from "../../simulators/live/coordinator.ts";
import { otherProviderCallMiddleware } from "../../simulators/tapes/other-calls.ts";
import { TapePlayer } from "../../simulators/tapes/player.ts";
import { readConfigAllowHosts } from "./config.ts";
import { overlappingRuns, runEndObserver } from "./run-observer.ts";
import { locateTape, parseTapeMode, type TapeSettings } from "./tapes.ts";

/** After any other failure the run may have stopped short of calls that are still wanted. */
const COMPLETED_RUN_FAILURE_KINDS: readonly Failure["kind"][] = ["expectation", "check", "always"];

/** The settings for tapes and real I/O. They are plain data, so that they can be sent to a worker. */
export interface RunSettings extends TapeSettings {
  /** How long, in real time, one piece of real I/O may take. */
  ioLimitMs?: number;
  /** Lets a run that is done more than once reach its allowed hosts, and start processes, each time. */
  repeatSideEffects?: boolean;
}

export interface RunJob {
  /** With its variant's overrides in place. */
  scenario: Scenario;
  /** The file that it came from, relative to the working directory. */
  file: string | null;
  key: RunKey;
  onEvent?: TraceEventListener;
  onSideEffect?: SideEffectListener;
  onScope?(scope: RunScope): void;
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
  /** Graded in place of a new conversation. */
  stored?: StoredRun;
  /** Set for a call that a test drives. It is graded once this has resolved. */
  beforeGrading?(conversation: FinishedConversation): Promise<void>;
}

/** The modules that a job's scenario was made by. */
export interface JobModules {
  /** If the run needs its own copy of any, this gives the function that loads them and returns the new scenario. */
  reloader(concurrent: boolean): (() => Promise<Scenario>) | undefined;
  afterRun(): void;
}

/** Settles when the runs that go one at a time have all finished. */
let queuedRunsFinished: Promise<void> = Promise.resolve();
const ignoreOutcome = (): void => {};

/** Whether a run spends its time waiting for a provider or for an agent in another process, so that others go beside it. */
export const runsConcurrently = (scenario: Scenario, { tapes = "replay" }: RunSettings): boolean =>
  tapes !== "replay" || !hasCapability(adapterOf(scenario), "replacesModel");

/** Runs `job` with its tape and its network, and without its `perturb`. */
export function executeJob(
  job: RunJob,
  settings: RunSettings,
  coordinator: LiveCallCoordinator = processCoordinator,
): Promise<RunResult> {
  // A run that a tool or a check starts would wait for its own parent, and a call that a test drives may never end.
  if (runsConcurrently(job.scenario, settings) || owningWorld() || job.beforeGrading)
    return executeJobUnqueued(job, settings, coordinator);
  const result = queuedRunsFinished.then(() => executeJobUnqueued(job, settings, coordinator));
  queuedRunsFinished = result.then(ignoreOutcome, ignoreOutcome);
  return result;
}

async function executeJobUnqueued(
  job: RunJob,
  settings: RunSettings,
  coordinator: LiveCallCoordinator,
): Promise<RunResult> {
  const { scenario, key, onEvent, modules } = job;
  const options = { key, onEvent, ioLimitMs: settings.ioLimitMs };
  const scope = job.stored ? new StoredRunScope(scenario, options, job.stored) : new RunScope(scenario, options);
  job.onScope?.(scope);
  try {
    const isConcurrent = runsConcurrently(scenario, settings);
    if (isConcurrent) overlappingRuns.add(scope.clock.options);
    const reload = modules?.reloader(isConcurrent);
    if (!reload) return await converseAndGrade(job, scope, settings, coordinator);
    scope.clock.network = createJobNetwork(job, scope);
    const reloaded = await scope.load(reload).catch((error: BenchError) => error);
    if (reloaded instanceof BenchError)
      return unfinishedRunResult(key, createFailure(reloaded.code, { message: reloaded.message }));
    return await converseAndGrade(
      { ...job, scenario: withFieldsFromReloaded(reloaded, scenario) },
      scope,
      settings,
      coordinator,
    );
  } finally {
    runEndObserver.listener?.(scope.clock);
    modules?.afterRun();
  }
}

function createJobNetwork(
  { scenario, configHosts = readConfigAllowHosts(), onSideEffect }: RunJob,
  scope: Scope,
): WorldNetwork {
  return createNetwork([...configHosts, ...(scenario.allowHosts ?? [])], scope, onSideEffect);
}

/** Keys that were removed from `planned` or added to it, as `explore` does, stay that way. */
function withFieldsFromReloaded(reloaded: Scenario, planned: Scenario): Scenario {
  const entries = Object.entries(planned).map(([key, value]) => [key, value && (Reflect.get(reloaded, key) ?? value)]);
  return Object.fromEntries(entries);
}

async function converseAndGrade(
  job: RunJob,
  runScope: RunScope,
  settings: RunSettings,
  coordinator: LiveCallCoordinator,
): Promise<RunResult> {
  const { scenario, key, file, scorers = scorersOf } = job;
  const { tapes: mode = "replay", tapeDir, prune } = settings;
  const tapeKey = { ...key, scenario: scenarioIdOf(scenario) };
  const locate = (): ReturnType<typeof locateTape> => ({
    ...locateTape(file, tapeKey, tapeDir),
    ...(job.tapeRemedy && { remedy: job.tapeRemedy }),
  });
  const player = new TapePlayer(
    {
      mode: parseTapeMode(mode, "tapes"),
      locate,
      coordinator,
      limits: settings,
      key,
      scenario,
      readTapesOf: (variant) => coordinator.readTape(locateTape(file, { ...tapeKey, variant }, tapeDir).path),
    },
    runScope,
  );
  if (file) runScope.scenarioFolder = dirname(scenario.basedOn?.file ?? file);
  runScope.install(scenario, [
    ...(scenario.from ? [scenario.from.open(runScope)] : []),
    ...(job.middleware?.(runScope) ?? []),
    ...(typeof scenario.voice === "object" ? speechFaultMiddleware(scenario.voice.faults ?? [], runScope) : []),
    mswHandlerMiddleware(scenario.http ?? [], runScope),
    ...(scenario.check || scenario.always || scenario.scores ? [judgeAnswerMiddleware(runScope.observed)] : []),
    player,
    ...(adapterOf(scenario).providerModel ? [otherProviderCallMiddleware(player, runScope, scenario.model)] : []),
  ]);
  runScope.clock.network = createJobNetwork(job, runScope);
  const isStored = runScope instanceof StoredRunScope;
  const conversation = isStored ? runScope.restoreConversation() : await converseAndObserve(scenario, runScope, player);
  if (job.beforeGrading) await job.beforeGrading(conversation);
  const missedFaults = [...runScope.missedFaults];
  const guarded = isStored ? scorers(scenario).map((scorer) => runScope.guarded(scorer)) : scorers(scenario);
  const graded = await grade(conversation, guarded, runScope);
  addToolObservations(runScope.observed, runScope.toolBugs, missedFaults);
  const matchedStates = matchedStateHashes(scenario.expect, conversation, graded.failures);
  if (matchedStates) runScope.observed.matchedStates = matchedStates;
  conversation.spend = withJudgeSpend(conversation.spend, runScope.judgeUsage);
  const result = resultOf(key, conversation, graded, runScope.observed, job.stored);
  const prunes = (prune || mode === "rerecord") && mode !== "live" && player.used.size;
  // A test that drives a call stops short when an assertion of its own fails.
  if (prunes && !job.beforeGrading && result.failures.every(({ kind }) => COMPLETED_RUN_FAILURE_KINDS.includes(kind))) {
    const { path, origin } = locate();
    const includesJudge = result.failures.every(({ kind }) => kind === "expectation");
    await coordinator.prune(path, [...player.used], { seed: origin.seed, includesJudge });
  }
  return result;
}

async function converseAndObserve(
  scenario: Scenario,
  scope: RunScope,
  player: TapePlayer,
): Promise<FinishedConversation> {
  const conversation = await converse(scenario, scope);
  const observed = Object.assign(scope.observed, observeConversation(conversation, scope));
  const stopped =
    conversation.stopped?.kind === "bench" ? conversation.stopped : (player.unrecoveredFailure ?? conversation.stopped);
  if (stopped) observed.stopped = stopped;
  // It depends on the scenario's expectations, so it is no observation.
  conversation.stopped = stopped ?? unobservedNameFailure(scenario, scope);
  return conversation;
}
