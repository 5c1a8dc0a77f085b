/** One perturbed run. Failures that come from the perturbation itself, or from a script that no longer fits, do not count. */

import { describePerturbations } from "../../engine/scenario/describe-perturbation.ts";
import type { Basis, Perturbation } from "../../engine/scenario/perturbation.ts";
import type { RunResult } from "../../engine/scenario/result.ts";
import { reusedRunOf } from "../../engine/scenario/reused-run.ts";
import { assertCheckPasses, type Check } from "../../engine/scoring/check.ts";
import type { Scorer } from "../../engine/scoring/grade.ts";
import { scorersOf } from "../../engine/scoring/scorers.ts";
import { createBenchError, createFailure, type Failure, verdictOf } from "../../engine/trace/failure.ts";
import type { Run } from "../../engine/trace/views.ts";
import { perturbMiddleware } from "../../simulators/faults/perturb.ts";
import { PerturbedRunRecorder } from "../../simulators/faults/probe.ts";
import { type UnperturbedRun, unperturbedRunOf } from "../../simulators/faults/script-aligner.ts";
import type { LiveCallCoordinator } from "../../simulators/live/coordinator.ts";
import { executeJob, type RunJob, type RunSettings } from "./execute.ts";
import { dropInducedFailures, type UnperturbedFailures } from "./perturbed-failures.ts";

export interface RunResultWithProbe {
  result: RunResult;
  probe: PerturbedRunRecorder;
}

const SCRIPT_DIVERGED_MESSAGE = "The model's script no longer fits the conversation, so always cannot be judged.";
const scriptNotAlignedMessage = (stop: Failure): string =>
  "The model's script could not be aligned with the perturbed conversation: that takes an unperturbed run first. " +
  `${stop.message} In code, the option is repeatSideEffects.`;
const TAPE_MISS_ADVICE =
  "A perturbed run only replays the tape that its scenario recorded without perturb. Record that scenario first.";

/** Leaves out all that could let a run call a provider or change a tape. */
export const replayOnlySettings = ({ ioLimitMs, tapeDir, repeatSideEffects }: RunSettings): RunSettings => ({
  ioLimitMs,
  tapeDir,
  repeatSideEffects,
});

/** Runs a job as its scenario says. One with `perturb` runs first without, to learn what its scripts answer. */
export function runJob(job: RunJob, settings: RunSettings, coordinator?: LiveCallCoordinator): Promise<RunResult> {
  return job.scenario.perturb || reusedRunOf(job.scenario)
    ? runPerturbed(job, replayOnlySettings(settings), coordinator)
    : executeJob(job, settings, coordinator);
}

async function runPerturbed(job: RunJob, settings: RunSettings, coordinator?: LiveCallCoordinator): Promise<RunResult> {
  const { perturb = [], ...scenario } = job.scenario;
  const basedOn = reusedRunOf(scenario);
  const { file: basisFile, keysOnly: _, ...pinned }: Partial<Basis> = basedOn ?? {};
  const [file, key] = [basisFile ?? job.file, { ...job.key, ...pinned }];
  const original = { ...job, scenario, file, key };
  const unjudged = { ...scenario, expect: undefined, check: undefined, always: undefined, scores: undefined };
  const options = { settings, coordinator };
  const onSideEffect = settings.repeatSideEffects ? job.onSideEffect : () => false;
  const plainJob = { ...original, scenario: unjudged, onEvent: undefined, onSideEffect };
  const first = perturb.length > 0 && !job.stored ? await runWithPerturbationProbe(plainJob, [], options) : undefined;
  const failures = first?.result.failures ?? job.stored?.observed.perturbation?.unperturbedFailures;
  const stop = failures?.find(({ code }) => code === "bench.side-effect");
  const { result, probe } = await runWithPerturbationProbe(
    {
      ...original,
      mustApply: perturb.length > 0,
      unperturbed: failures && !stop ? { failures, areIntended: Boolean(basedOn) } : undefined,
    },
    perturb,
    options,
    first && !stop ? unperturbedRunOf(first.result) : undefined,
  );
  if (result.observed && failures) result.observed.perturbation = probe.observations(perturb, failures);
  // A list of steps that is not aligned fits only while the caller's turns are those that it was written for.
  if (stop && scenario.model?.scripted && (result.verdict !== "pass" || probe.addedTurns.size > 0)) {
    const message = scriptNotAlignedMessage(stop);
    result.failures.push(createFailure("bench.side-effect", { message }));
    Object.assign(result, { verdict: verdictOf(result.failures), reason: result.reason ?? message });
  }
  return { ...result, ...job.key };
}

export async function runWithPerturbationProbe(
  job: RunJob & { mustApply?: boolean; unperturbed?: UnperturbedFailures },
  perturbations: readonly Perturbation[],
  { settings, coordinator }: { settings: RunSettings; coordinator?: LiveCallCoordinator },
  unperturbed?: UnperturbedRun,
): Promise<RunResultWithProbe> {
  const probe = new PerturbedRunRecorder();
  const observed = job.stored?.observed.perturbation;
  if (observed) probe.restore(observed);
  // A fix may make a second perturbation impossible. If none applies, the scenario tests nothing.
  const applied = (): Failure[] => {
    const message = `Nothing was perturbed, since the conversation gave no chance for this: ${describePerturbations(perturbations)}.`;
    return probe.fired.size === 0 ? [createFailure("bench.not-perturbed", { message })] : [];
  };
  const scorers: RunJob["scorers"] = ({ always, ...scenario }) => [
    ...scorersOf({ ...scenario, always: always && excuseScriptCausedFailures(always, probe) }).map((scorer) =>
      withoutInducedFailures(scorer, probe, job.unperturbed),
    ),
    ...(job.mustApply ? [{ name: "perturbed", score: applied }] : []),
  ];
  const middleware: RunJob["middleware"] = (scope) =>
    job.stored ? [] : perturbMiddleware(perturbations, unperturbed, probe, scope);
  return {
    result: await executeJob({ ...job, middleware, scorers, tapeRemedy: TAPE_MISS_ADVICE }, settings, coordinator),
    probe,
  };
}

const withoutInducedFailures = (
  scorer: Scorer,
  probe: PerturbedRunRecorder,
  unperturbed?: UnperturbedFailures,
): Scorer => ({
  ...scorer,
  score(conversation, ...rest) {
    const outcome = scorer.score(conversation, ...rest);
    return Array.isArray(outcome) ? dropInducedFailures(outcome, conversation.run.events, probe, unperturbed) : outcome;
  },
});

/** Holds the agents to `always`, except for what a script did or said when it no longer fitted. */
function excuseScriptCausedFailures(always: Check<unknown>, probe: PerturbedRunRecorder): Check<unknown> {
  return async (run, scope) => {
    const attempt = (view: Run<unknown>): Promise<void> => assertCheckPasses("always", always, view, scope);
    const holds = (outcome: Promise<void>): Promise<boolean> =>
      outcome.then(
        () => true,
        () => false,
      );
    const outcome = attempt(run);
    if (await holds(outcome)) return outcome;
    if (probe.divergedAt !== undefined) throw createBenchError("bench.script-diverged", SCRIPT_DIVERGED_MESSAGE);
    const unreliable = [...probe.unreliableSpeech];
    const isUnreliable = (text: string): boolean => unreliable.some((words) => words.startsWith(text));
    const isOwn = ({ role, text }: Run<unknown>["messages"][number]): boolean => role === "user" || !isUnreliable(text);
    if (run.messages.every(isOwn)) return outcome;
    const saying = (text: string): Run<unknown> => ({
      ...run,
      messages: run.messages.flatMap((message) => (isOwn(message) ? message : text ? { ...message, text } : [])),
      events: run.events.map((event) =>
        event.type === "speech" && isUnreliable(event.text) ? { ...event, text } : event,
      ),
    });
    // The model alone caused the failure if `always` holds without its words, or with those that it left unsaid.
    for (const text of new Set(["", probe.unperturbedSpeech])) if (await holds(attempt(saying(text)))) return;
    return outcome;
  };
}
