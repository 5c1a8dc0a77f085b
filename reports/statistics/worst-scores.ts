/** Keeps each case's worst run for each score, since a mean has no reason to show. */
import type { Score } from "../../engine/scoring/grade.ts";
import type { StoredRunSummary } from "../../engine/store/record.ts";
import { customScoresOf } from "../score-text.ts";
import { type ScoreSummary, summariseScores } from "./score-summary.ts";
import { caseKey } from "./tally.ts";
import type { ScoreTotals } from "./totals.ts";

export type WorstScore = Score & { value: number; runId: number };

export interface CaseScore extends ScoreSummary {
  worst: WorstScore;
}

const isWorseScore = (score: WorstScore, than: WorstScore | undefined): boolean =>
  !than || (score.lowerIsBetter ? score.value > than.value : score.value < than.value);

export function worstScoresByName(cases: readonly { scores: readonly CaseScore[] }[]): Map<string, WorstScore> {
  const worstByName = new Map<string, WorstScore>();
  for (const { name, worst } of cases.flatMap(({ scores }) => scores))
    if (isWorseScore(worst, worstByName.get(name))) worstByName.set(name, worst);
  return worstByName;
}

export class WorstScoreTally {
  readonly #byCaseAndName = new Map<string, WorstScore>();

  add(run: StoredRunSummary): void {
    if (run.verdict === "error") return;
    for (const score of customScoresOf(run.summary.scores)) {
      if (score.value === null) continue;
      const key = `${caseKey(run)}\0${score.name}`;
      const found = { ...score, value: score.value, runId: run.id };
      if (isWorseScore(found, this.#byCaseAndName.get(key))) this.#byCaseAndName.set(key, found);
    }
  }

  caseScores(key: string, totals: ScoreTotals): CaseScore[] {
    return summariseScores([{ totals }]).map((score) => ({
      ...score,
      worst: this.#byCaseAndName.get(`${key}\0${score.name}`) as WorstScore,
    }));
  }
}
