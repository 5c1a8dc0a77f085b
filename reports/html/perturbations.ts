/** What was done to a perturbed run, as the page is given it. */
import { describePerturbation } from "../../engine/scenario/describe-perturbation.ts";
import type { Perturbation } from "../../engine/scenario/perturbation.ts";
import type { RunSummary } from "../../engine/store/record.ts";

export interface PagePerturbation {
  text: string;
  /** How many events came before it. Null if it never happened, and unset if the stored run does not say. */
  eventsBefore?: number | null;
  /** It happened at the time of the event after it, as an act of the caller does. Any other caught the event before. */
  causesNextEvent: boolean;
}

export interface PagePerturbations {
  perturbations: PagePerturbation[];
  /** For a finding: the scenario that was explored. */
  basedOn?: string;
  /** The `seq` of each model request that got a fallback answer. */
  fallbackRequests: number[];
}

export function pagePerturbationsOf({ observed, perturbed }: RunSummary): PagePerturbations | undefined {
  const { perturb = perturbed?.perturb, fired, fallbackRequests = [] } = observed?.perturbation ?? {};
  const eventsBefore = (perturbation: Perturbation): number | null | undefined =>
    fired && (fired.find(([other]) => JSON.stringify(other) === JSON.stringify(perturbation))?.[1] ?? null);
  const perturbations = perturb?.map((each) => ({
    text: describePerturbation(each),
    eventsBefore: eventsBefore(each),
    causesNextEvent: "caller" in each || "pauseMs" in each,
  }));
  return perturbations && { perturbations, basedOn: perturbed?.basedOn.scenario, fallbackRequests };
}
