import type { Score } from "../../engine/scoring/grade.ts";

/** One score over the runs that have a value for it. */
export interface ScoreTotal {
  sum: number;
  runs: number;
  min: number;
  max: number;
  /** Whether each value is 1 for a pass or 0 for a failure, so that the mean is a pass rate. */
  isRate: boolean;
  lowerIsBetter: boolean;
}

export type ScoreTotals = Map<string, ScoreTotal>;

export const isPassOrFailScore = ({ value, pass, lowerIsBetter }: Score): boolean =>
  pass !== undefined && value === Number(pass) && !lowerIsBetter;

export function addScores(totals: ScoreTotals, scores: readonly Score[]): void {
  for (const score of scores) {
    const { name, value } = score;
    if (value === null) continue;
    const total = totals.get(name) ?? { sum: 0, runs: 0, min: value, max: value, isRate: true, lowerIsBetter: false };
    total.sum += value;
    total.runs++;
    total.min = Math.min(total.min, value);
    total.max = Math.max(total.max, value);
    total.isRate &&= isPassOrFailScore(score);
    total.lowerIsBetter ||= score.lowerIsBetter === true;
    totals.set(name, total);
  }
}

export function averageScore(totals: ScoreTotals, name: string): number | null {
  const total = totals.get(name);
  return total ? total.sum / total.runs : null;
}
