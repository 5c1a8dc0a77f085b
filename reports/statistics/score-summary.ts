/** The scenarios' own scores and the judges' criteria, over some cases. */
import { isBuiltInScoreName, mean } from "../../engine/scoring/measures.ts";
import { LABEL_SCORE_PREFIX } from "./agreement.ts";
import type { ScoreTotal, ScoreTotals } from "./totals.ts";

export interface ScoreSummary extends Pick<ScoreTotal, "runs" | "isRate" | "lowerIsBetter"> {
  name: string;
  /** The mean of the cases' means, over those that have the score. */
  mean: number;
}

/** A judge's disagreement with a label has a score only while it lasts, so its mean says nothing. */
export const isSummarisedScoreName = (name: string): boolean =>
  !isBuiltInScoreName(name) && !name.startsWith(LABEL_SCORE_PREFIX);

export const compareByName = (a: { name: string }, b: { name: string }): number => (a.name < b.name ? -1 : 1);

/** In order of name, which does not depend on the order in which runs finish. */
export function summariseScores(cases: readonly { totals: ScoreTotals }[]): ScoreSummary[] {
  const byName = new Map<string, ScoreTotal[]>();
  for (const { totals } of cases) {
    for (const [name, total] of totals) {
      if (!isSummarisedScoreName(name)) continue;
      if (!byName.has(name)) byName.set(name, []);
      byName.get(name)?.push(total);
    }
  }
  const summaries = Array.from(byName, ([name, totals]) => ({
    name,
    mean: mean(totals.map(({ sum, runs }) => sum / runs)) as number,
    runs: totals.reduce((all, { runs }) => all + runs, 0),
    isRate: totals.every(({ isRate }) => isRate),
    lowerIsBetter: totals.some(({ lowerIsBetter }) => lowerIsBetter),
  }));
  return summaries.sort(compareByName);
}
