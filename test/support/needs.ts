/** Skips a test, saying why, if something from outside the project is missing. Under `.ci/run`, which installs it all, that is a failure instead. */
export function needs(context, what, found) {
  if (found) return found;
  if (process.env.NO_SKIPPED_TESTS) throw new Error(`This test needs ${what}, and NO_SKIPPED_TESTS is set.`);
  return context.skip(`needs ${what}`);
}

export const needsData = (context, variable) => needs(context, `public data: set ${variable}`, process.env[variable]);
