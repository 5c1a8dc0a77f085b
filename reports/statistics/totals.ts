import type { Score } from "../../engine/scoring/grade.ts";
/** By score: its total, and how many runs have it. */
export type ScoreTotals = Map<string, { sum: number; runs: number }>;

export function addScores(totals: ScoreTotals, scores: readonly Score[]): void {
  for (const { name, value } of scores) {
    if (value === null) continue;
    const total = totals.get(name) ?? { sum: 0, runs: 0 };
    total.sum += value;
    total.runs++;
    totals.set(name, total);
  }
}

export function averageScore(totals: ScoreTotals, name: string): number | null {
  const total = totals.get(name);
  return total ? total.sum / total.runs : null;
}
