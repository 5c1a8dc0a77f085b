/** Adjusts p-values so that the chance of any false finding among them stays at the test's level. Holm (1979). */
export function holmAdjustedPValues(ps: readonly number[]): number[] {
  const adjusted = [...ps];
  let least = 0;
  const ascending = [...ps.entries()].sort(([, a], [, b]) => a - b);
  ascending.forEach(([index, p], rank) => {
    least = Math.max(least, Math.min(1, p * (ps.length - rank)));
    adjusted[index] = least;
  });
  return adjusted;
}
