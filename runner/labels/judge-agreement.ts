/** A scenario that measures a judge against labels. Its conversation is empty, and its check does the work. */
import { z } from "zod";
import { turnByTurn } from "../../engine/adapters/turn-by-turn.ts";
import type { Model } from "../../engine/host/scope.ts";
import { InputError } from "../../engine/input/errors.ts";
import { parseInput } from "../../engine/input/parse-input.ts";
import { modelSchema, type Scenario, scenario, scenarioSchema } from "../../engine/scenario/scenario.ts";
import type { GradingScope } from "../../engine/scoring/grade.ts";
import { BenchError } from "../../engine/trace/failure.ts";
import {
  type Agreement,
  agreementOf,
  type JudgedLabel,
  scoresOfAgreement,
} from "../../reports/statistics/agreement.ts";
import { formatPercent } from "../../reports/text.ts";
import { script } from "../../simulators/callers/script.ts";
import { askForRuling } from "../../simulators/judge.ts";
import { VERDICT_FORM } from "../../simulators/judge-forms.ts";
import { isLive } from "../../simulators/live/live-model.ts";
import { type LabelledTranscript, labelSchema, readLabels } from "./label.ts";

const agreementLimitsSchema = z.object({
  /** By default 1, unless `minKappa` is given. */
  minAgreement: z.number().min(0).max(1).optional(),
  minKappa: z.number().min(-1).max(1).optional(),
  maxWrongPasses: z.int().nonnegative().optional(),
});

export const judgeAgreementSchema = z.strictObject({
  ...scenarioSchema.pick({ name: true, trials: true }).shape,
  /** The judge's. */
  model: modelSchema,
  labels: z.array(labelSchema).min(1),
  ...agreementLimitsSchema.shape,
});

export type JudgeAgreementOptions = z.input<typeof judgeAgreementSchema>;

/** A scenario that asks the judge about each label, scores their agreement, and fails if that breaks a limit. */
export function judgeAgreement(options: JudgeAgreementOptions): Scenario {
  return judgeAgreementInFolder(options, ".");
}

/** The labels' files are found from `folder`. */
export function judgeAgreementInFolder(options: JudgeAgreementOptions, folder: string): Scenario {
  const parsed = parseInput(judgeAgreementSchema, options, "A judge's labels");
  const { model, labels, minAgreement, minKappa, maxWrongPasses, ...keys } = parsed;
  if (minKappa !== undefined && new Set(labels.map(({ verdict }) => verdict)).size === 1)
    throw new InputError("minKappa needs labels of both verdicts, pass and fail.", ["minKappa"]);
  const labelled = readLabels(labels, folder);
  return scenario({
    ...keys,
    // It answers, so that a turn which `offbook explore` adds breaks no invariant.
    agent: turnByTurn("judge", ({ say }) => ({ answer: () => say("This scenario only judges its labels.") })),
    caller: script([]),
    model,
    async check(_, scope) {
      const judged = await judgeLabels(scope, model, labelled);
      const agreement = agreementOf(judged);
      for (const score of scoresOfAgreement(agreement, judged))
        scope.scores.set(score.name, isLive(model) ? { ...score, noisy: true } : score);
      const broken = describeBrokenLimits(agreement, parsed);
      if (broken.length > 0) throw new Error(broken.join("\n"));
    },
  });
}

async function judgeLabels(scope: GradingScope, model: Model, labelled: LabelledTranscript[]): Promise<JudgedLabel[]> {
  const judgeLabel = async ({ name, transcript, criterion, expected }: LabelledTranscript): Promise<JudgedLabel> => {
    try {
      const { grade, reason } = await askForRuling(scope, model, transcript, criterion, VERDICT_FORM);
      return { name, expected, received: grade, reason };
    } catch (error) {
      if (!(error instanceof BenchError)) throw error;
      if (error.code === "bench.check") return { name, expected, reason: error.message };
      // A missing tape or a provider's failure says nothing of the judge, and figures without that label would mislead.
      return scope.abort(error.code, `Label ${name}\n${error.message}`);
    }
  };
  return Promise.all(labelled.map(judgeLabel));
}

function describeBrokenLimits(
  { agreement, kappa, wrongPasses }: Agreement,
  limits: z.output<typeof agreementLimitsSchema>,
): string[] {
  const { minKappa, minAgreement = minKappa === undefined ? 1 : 0, maxWrongPasses = Number.POSITIVE_INFINITY } = limits;
  return [
    agreement < minAgreement &&
      `The judge agrees with ${formatPercent(agreement)} of the labels, and minAgreement is ${minAgreement}.`,
    minKappa !== undefined &&
      kappa !== null &&
      kappa < minKappa &&
      `The judge's kappa is ${kappa.toFixed(3)}, and minKappa is ${minKappa}.`,
    wrongPasses > maxWrongPasses &&
      `The judge wrongly passes ${wrongPasses} of the labels, and maxWrongPasses is ${maxWrongPasses}.`,
  ].filter((line) => line !== false);
}
