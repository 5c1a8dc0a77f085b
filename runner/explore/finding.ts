import type { Perturbation, PerturbedScenarioFields } from "../../engine/scenario/perturbation.ts";
import type { RunRecord } from "../../engine/store/record.ts";
import type { Failure } from "../../engine/trace/failure.ts";
import { describePerturbations } from "../../simulators/faults/describe.ts";

export interface Finding {
  /** What happens, in plain words. */
  cause: string;
  failure: Failure;
  /** The fewest that show it. */
  perturbations: readonly Perturbation[];
  /** The number of the run that first showed it. */
  firstRun: number;
  /** How many runs of the search showed it. */
  occurrences: number;
  /** Whether running it once more gave the same digest. */
  repeatable: boolean;
  /** It is stored under a name of its own, with all that it takes to run it again. */
  record: RunRecord;
}

export function findingFromFailedRun(
  run: RunRecord,
  perturbed: PerturbedScenarioFields,
  failure: Failure,
): Omit<Finding, "firstRun" | "repeatable"> {
  const { perturb, basedOn } = perturbed;
  const cause = describePerturbations(perturb, basedOn.trial);
  const record = {
    ...run,
    scenario: `${basedOn.scenario}, when ${cause}`,
    trial: 1,
    summary: { ...run.summary, perturbed },
  };
  return { cause, failure, perturbations: perturb, occurrences: 1, record };
}

/** The failure that the agents are to blame for, if any. Those after the first are most often its effects. */
export function agentFailureIn(failures: readonly Failure[]): Failure | undefined {
  return failures.find(({ kind }) => kind !== "bench" && kind !== "script");
}

/** The failure of a run that was stopped before a side effect. */
export function sideEffectFailureIn(failures: readonly Failure[]): Failure | undefined {
  return failures.find(({ code }) => code === "bench.side-effect");
}

/** Two failures are one finding if they come from one line of code, or else if only numbers and order set them apart. */
export function failureSignature({ code, message, stack }: Failure): string {
  const words = new Set(message.replace(/\d+/g, "0").match(/[\p{L}\d_]+/gu));
  return `${code} ${stack ?? [...words].sort()}`;
}
