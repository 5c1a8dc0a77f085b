/** The simpler causes that a finding may have. */
import { isDeparture, type Perturbation } from "../../engine/scenario/perturbation.ts";

/** Each list lacks some of the perturbations, the longest stretches first, or one of the calls that a departure makes at once. */
export function* simplerPerturbations(perturbations: readonly Perturbation[]): Generator<Perturbation[]> {
  const { length } = perturbations;
  for (let size = length >> 1; size > 0; size >>= 1) {
    for (let at = 0; at < length; at += size) {
      const [dropped, rest] = [perturbations.slice(at, at + size), perturbations.toSpliced(at, size)];
      const renumbered = rest.map((each, index) => (index < at ? each : renumberAfterDropping(dropped, each)));
      if (renumbered.some((each, index) => each !== rest[index])) yield renumbered;
      yield rest;
    }
  }
  for (const [at, each] of perturbations.entries()) {
    if (!isDeparture(each) || !Array.isArray(each.answers) || each.answers.length < 2) continue;
    for (const index of each.answers.keys())
      yield perturbations.with(at, { ...each, answers: each.answers.toSpliced(index, 1) });
  }
}

/** A call or a turn that is added brings one more request, so without it the later ones have lower numbers. */
function renumberAfterDropping(dropped: readonly Perturbation[], later: Perturbation): Perturbation {
  if (!("model" in later)) return later;
  const added = dropped.filter((each) => "caller" in each || ("model" in each && each.model === later.model));
  const nth = (later.nth ?? 1) - added.length;
  return added.length > 0 && nth >= 1 ? { ...later, nth } : later;
}

/**
 * Negative if `a` is the simpler cause: it has fewer perturbations, then fewer departures, then fewer calls in them, and
 * then comes earlier in `singles`.
 */
export function compareBySimplicity(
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
