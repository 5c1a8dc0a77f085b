/** What scorers read of a run beside its trace and its state. It is stored, so that the run can be graded again. */
import type { ModelResponse, UnusedScriptSteps } from "../host/model.ts";
import type { Scope } from "../host/scope.ts";
import { errorMessageOf } from "../input/errors.ts";
import { userStackFrames } from "../input/user-frames.ts";
import type { FinishedConversation } from "../scoring/grade.ts";
import type { Failure } from "../trace/failure.ts";
import type { Perturbation } from "./perturbation.ts";

/** Each field is left out when it is empty. */
export interface Observations {
  stopped?: Failure;
  /** The virtual time at the end, if that is later than the last event. */
  endMs?: number;
  errorDetails?: string;
  /** Before any judge took its steps. */
  leftovers?: UnusedScriptSteps[];
  leftAfterSettling?: true;
  unsaidLines?: string[];
  unsaidByHumans?: string[][];
  standInCalls?: [name: string, count: number][];
  unobservedNames?: [kind: "agent" | "tool", name: string, reason: string][];
  drainFailure?: Failure;
  toolBugs?: [callId: number, thrown?: { name: string; message: string; stack: string | undefined }][];
  missedFaults?: string[];
  /** By a hash of the model and the request, the answers of live judges. */
  judgeAnswers?: Record<string, ModelResponse[]>;
  /** Hashes of the `state` patterns that matched. */
  matchedStates?: string[];
  perturbation?: PerturbationObservations;
}

export interface PerturbationObservations {
  perturb: readonly Perturbation[];
  /** Those that happened, each with the number of events before it. */
  fired: [perturbation: Perturbation, seq: number][];
  addedTurns: number[];
  divergedAt: number | undefined;
  unreliableSpeech: string[];
  /** All that the models said in the unperturbed run. */
  unperturbedSpeech?: string;
  /** The `seq` of each model request that got a fallback answer. */
  fallbackRequests?: number[];
  /** Those of the same run without its perturbations and its grading. */
  unperturbedFailures: readonly Failure[];
}

/** What is known before the checks run. */
export function observeConversation({ run }: FinishedConversation, scope: Scope): Observations {
  const { scriptProgress, standInCalls, unobservedNames, errorDetails, clock } = scope;
  const observed: Observations = {};
  const [leftovers, unsaid] = [scope.leftovers(), scriptProgress.unsaid(run.turns.length)];
  if (clock.nowMs !== (run.events.at(-1)?.atMs ?? 0)) observed.endMs = clock.nowMs;
  if (errorDetails && run.events.some(({ type }) => type === "error")) observed.errorDetails = errorDetails;
  if (leftovers.length > 0) observed.leftovers = leftovers;
  if (scriptProgress.leftAfterSettling) observed.leftAfterSettling = true;
  if (unsaid.length > 0) observed.unsaidLines = unsaid.map(({ text }) => text);
  if (scriptProgress.unsaidByHumans.length > 0)
    observed.unsaidByHumans = structuredClone(scriptProgress.unsaidByHumans);
  if (standInCalls.size > 0) observed.standInCalls = [...standInCalls];
  if (unobservedNames.agent.size + unobservedNames.tool.size > 0) {
    observed.unobservedNames = (["agent", "tool"] as const).flatMap((kind) =>
      Array.from(unobservedNames[kind], ([name, reason]): [typeof kind, string, string] => [kind, name, reason]),
    );
  }
  return observed;
}

/** Adds what is known only after the drain, in which a cancelled tool may yet crash. `missedFaults` leaves out a judge's. */
export function addToolObservations(
  observed: Observations,
  toolBugs: Scope["toolBugs"],
  missedFaults: Scope["missedFaults"],
): void {
  if (toolBugs.size > 0) {
    observed.toolBugs = Array.from(toolBugs, ([id, thrown]) =>
      thrown === undefined
        ? [id]
        : [id, { name: `${Object(thrown).name}`, message: errorMessageOf(thrown), stack: userStackFrames(thrown) }],
    );
  }
  const missed = missedFaults.flatMap((describe) => describe());
  if (missed.length > 0) observed.missedFaults = missed;
}
