/** The simpler causes that a finding may have. */
import { isDeparture, type Perturbation } from "../../engine/scenario/perturbation.ts";

/** Each list lacks one perturbation, or one of the calls that a departure makes at once. */
export function* simplerPerturbations(perturbations: readonly Perturbation[]): Generator<Perturbation[]> {
  for (const [at, dropped] of perturbations.length > 1 ? perturbations.entries() : []) {
    const rest = perturbations.toSpliced(at, 1);
    yield rest;
    // Without a call or a turn that was added, the later requests come one sooner.
    const renumbered = rest.map((each, index) =>
      index >= at && "model" in each && (each.nth ?? 1) > 1 && (!("model" in dropped) || dropped.model === each.model)
        ? { ...each, nth: (each.nth ?? 1) - 1 }
        : each,
    );
    if (renumbered.some((each, index) => each !== rest[index])) yield renumbered;
  }
  for (const [at, each] of perturbations.entries()) {
    if (!isDeparture(each) || !Array.isArray(each.answers) || each.answers.length < 2) continue;
    for (const index of each.answers.keys())
      yield perturbations.with(at, { ...each, answers: each.answers.toSpliced(index, 1) });
  }
}

/**
 * Negative if `a` is the simpler cause: it has fewer perturbations, then fewer departures, then fewer calls in them, and
 * then comes earlier in `singles`.
 */
export function compareCauses(
  a: readonly Perturbation[],
  b: readonly Perturbation[],
  singles: readonly Perturbation[],
): number {
  const measuresOf = (cause: readonly Perturbation[]): number[] => {
    const departures = cause.filter(isDeparture);
    const calls = departures.flatMap(({ answers }) => (Array.isArray(answers) ? answers.slice(1) : []));
    const position = cause.length === 1 ? singles.indexOf(cause[0] as Perturbation) : -1;
    return [cause.length, departures.length, calls.length, position < 0 ? singles.length : position];
  };
  const others = measuresOf(b);
  const differences = measuresOf(a).map((measure, at) => measure - (others[at] as number));
  return differences.find((difference) => difference !== 0) ?? 0;
}
