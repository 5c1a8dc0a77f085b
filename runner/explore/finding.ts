import { describePerturbations } from "../../engine/scenario/describe-perturbation.ts";
import type { Perturbation, PerturbedScenarioFields } from "../../engine/scenario/perturbation.ts";
import type { RunRecord } from "../../engine/store/record.ts";
import type { Failure } from "../../engine/trace/failure.ts";
import type { IdentifiedFailure } from "./signature.ts";

export interface Finding {
  /** What happens, in plain words. */
  cause: string;
  /** The first of `failures`. */
  failure: Failure;
  /** Those that were shrunk to this run. The later ones may be effects of the first, or other bugs. */
  failures: IdentifiedFailure[];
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
  found: IdentifiedFailure,
): Omit<Finding, "firstRun" | "repeatable"> {
  const { perturb, basedOn } = perturbed;
  const cause = describePerturbations(perturb, basedOn.trial);
  const record = {
    ...run,
    scenario: `${basedOn.scenario}, when ${cause}`,
    trial: 1,
    summary: { ...run.summary, perturbed },
  };
  return { cause, failure: found.failure, failures: [found], perturbations: perturb, occurrences: 1, record };
}

/** Failures that were shrunk to the same perturbations are one finding, since those are its name. */
export function mergeFindingsOfOneRun(findings: Iterable<Finding>): Finding[] {
  const byCause = new Map<string, Finding>();
  for (const finding of findings) {
    const first = byCause.get(finding.cause);
    byCause.set(finding.cause, first ? { ...first, failures: [...first.failures, ...finding.failures] } : finding);
  }
  return [...byCause.values()];
}

export const isAgentFailure = ({ kind }: Failure): boolean => kind !== "bench" && kind !== "script";

/** The first failure that the agents are to blame for, if any. */
export function agentFailureIn(failures: readonly Failure[]): Failure | undefined {
  return failures.find(isAgentFailure);
}

/** The failure of a run that was stopped before a side effect. */
export function sideEffectFailureIn(failures: readonly Failure[]): Failure | undefined {
  return failures.find(({ code }) => code === "bench.side-effect");
}
