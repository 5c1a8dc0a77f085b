/** A run in which a script acted on something that it was not written for cannot be judged. With one of these added, it can. */
import type { Departure, Perturbation } from "../../engine/scenario/perturbation.ts";
import type { RunResultWithProbe } from "../run/perturbed.ts";
import { perturbationCandidates } from "./candidates.ts";
import { outlineOf } from "./outline.ts";

/** It shows whether the failure comes without the script's step. */
export function hangUpBeforeDivergence(run: RunResultWithProbe): Perturbation | undefined {
  const { divergedAt, fired } = run.probe;
  const hasHungUp = [...fired.keys()].some((each) => "caller" in each && each.caller === "hangsUp");
  if (divergedAt === undefined || hasHungUp) return undefined;
  const hangUp = perturbationCandidates(outlineOf(run)).findLast(
    ({ kind, seq }) => kind === "hangsUp" && seq <= divergedAt,
  );
  return hangUp && hangUp.seq >= Math.max(...fired.values()) ? hangUp.perturbation : undefined;
}

/** The script's step, as a choice that a model could make. */
export function divergenceAsDeparture({ probe }: RunResultWithProbe): Departure | undefined {
  const { divergedAt = -1, modelCalls, hasDeparted } = probe;
  const position = modelCalls.findLast(({ seq, response }) => seq <= divergedAt && response);
  if (!position || hasDeparted) return undefined;
  const { name: model, nth, response: { calls = [], text } = {} } = position;
  if (calls.length === 0) return text ? { model, nth, answers: text } : undefined;
  const answers = calls.map(({ name, input }) => ({ call: name, input }));
  return { model, nth, answers, skips: calls.map(({ name }) => name) };
}
