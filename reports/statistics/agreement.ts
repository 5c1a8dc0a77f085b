/** How far a judge's verdicts agree with labels. */
import type { Score } from "../../engine/scoring/grade.ts";
import { wilsonInterval } from "./wilson.ts";

export interface JudgedLabel {
  name: string;
  expected: "pass" | "fail";
  /** Unset if the judge gave no usable ruling. */
  received?: "pass" | "fail";
  reason: string;
}

export interface Agreement {
  passLabels: number;
  failLabels: number;
  /** The share of all labels. One with no ruling counts as a disagreement. */
  agreement: number;
  agreementLow: number;
  agreementHigh: number;
  /** Null if all the labels have one verdict. */
  kappa: number | null;
  /** The agreement of a judge that always gave the commoner label. */
  majorityBaseline: number;
  wrongPasses: number;
  wrongFails: number;
  noRuling: number;
}

const SCORE_PREFIX = "judge.";
export const LABEL_SCORE_PREFIX = "judge.label ";
const LOWER_IS_BETTER_FIGURES = ["wrongPasses", "wrongFails", "noRuling"];

/** Kappa is from Cohen (1960), with "no ruling" as a third verdict that no label has. */
export function agreementOf(judged: readonly JudgedLabel[]): Agreement {
  const count = (matches: (each: JudgedLabel) => boolean): number => judged.filter(matches).length;
  const total = judged.length;
  const agreed = count(({ expected, received }) => expected === received);
  const passLabels = count(({ expected }) => expected === "pass");
  const failLabels = total - passLabels;
  // In whole numbers, so that a kappa of exactly 0.6 meets a floor of 0.6.
  const byChance =
    passLabels * count(({ received }) => received === "pass") +
    failLabels * count(({ received }) => received === "fail");
  const [agreementLow, agreementHigh] = wilsonInterval(agreed / total, total);
  return {
    passLabels,
    failLabels,
    agreement: agreed / total,
    agreementLow,
    agreementHigh,
    kappa: passLabels > 0 && failLabels > 0 ? (agreed * total - byChance) / (total ** 2 - byChance) : null,
    majorityBaseline: Math.max(passLabels, failLabels) / total,
    wrongPasses: count(({ expected, received }) => expected === "fail" && received === "pass"),
    wrongFails: count(({ expected, received }) => expected === "pass" && received === "fail"),
    noRuling: count(({ received }) => received === undefined),
  };
}

/** A score for each figure, and one for each label that the judge does not agree with. */
export function scoresOfAgreement(agreement: Agreement, judged: readonly JudgedLabel[]): Score[] {
  const figures = Object.entries(agreement).flatMap(([key, value]): Score[] =>
    value === null
      ? []
      : [{ name: SCORE_PREFIX + key, value, ...(LOWER_IS_BETTER_FIGURES.includes(key) && { lowerIsBetter: true }) }],
  );
  const labels = judged.flatMap(({ name, expected, received, reason }): Score[] => {
    const outcome = received ? `Wrong ${received}` : "No ruling";
    return expected === received
      ? []
      : [{ name: LABEL_SCORE_PREFIX + name, value: 0, reason: `${outcome}: ${reason}` }];
  });
  return [...figures, ...labels];
}

/** Reads `scoresOfAgreement` back. Gives nothing for a run that measured no judge. */
export function agreementOfScores(scores: readonly Score[]): (Agreement & { disagreements: Score[] }) | undefined {
  if (!scores.some(({ name }) => name === `${SCORE_PREFIX}majorityBaseline`)) return undefined;
  const own = scores.filter(({ name }) => name.startsWith(SCORE_PREFIX));
  const figures = Object.fromEntries(own.map(({ name, value }) => [name.slice(SCORE_PREFIX.length), value]));
  const disagreements = own
    .filter(({ name }) => name.startsWith(LABEL_SCORE_PREFIX))
    .map((score) => ({ ...score, name: score.name.slice(SCORE_PREFIX.length) }));
  return { ...({ kappa: null, ...figures } as Agreement), disagreements };
}
