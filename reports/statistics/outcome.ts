import type { Verdict } from "../../engine/trace/failure.ts";
import type { Counts } from "./tally.ts";

/**
 * The verdict on all the trials of a scenario. Without a floor each of them must pass. An error is a trial that did not
 * pass, and if the errors are all that keeps a scenario from its floor, the bench cannot tell.
 */
export function outcomeOf({ pass, fail, error }: Counts, minPassRate: number = 1): Verdict {
  if (pass + fail === 0) return "error";
  const reaches = (passes: number): boolean => passes / (pass + fail + error) >= minPassRate;
  if (reaches(pass)) return "pass";
  return reaches(pass + error) ? "error" : "fail";
}

export const isFailing = ({ outcome }: { outcome: string }): boolean => outcome === "fail" || outcome === "error";
