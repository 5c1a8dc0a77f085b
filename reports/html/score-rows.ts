import type { Overview } from "../overview.ts";
import { compareScoresForTable } from "../score-text.ts";
import { type WorstScore, worstScoresByName } from "../statistics/worst-scores.ts";
import { truncateText } from "../text.ts";
import type { PageScore } from "./data.ts";

const MAX_REASON_CHARS = 300;

export function scoreRowsOf({ summary, variants, cases }: Overview): PageScore[] {
  const worstByName = worstScoresByName(cases);
  const byVariant = variants.map(({ summary }) => new Map(summary.scores.map((score) => [score.name, score])));
  return summary.scores.toSorted(compareScoresForTable).map((score) => {
    const worst = worstByName.get(score.name) as WorstScore;
    return {
      ...score,
      variants: byVariant.map((scores) => {
        const own = scores.get(score.name);
        return own ? { mean: own.mean, runs: own.runs } : null;
      }),
      worst: { ...worst, reason: worst.reason && truncateText(worst.reason, MAX_REASON_CHARS) },
    };
  });
}
