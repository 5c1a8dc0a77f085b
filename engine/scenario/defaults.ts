export const DEFAULT_SEED = 1;
/** The name under which a scenario without variants runs. */
export const DEFAULT_VARIANT = "default";
export const MAX_TRIALS = 10_000_000;
export const DEFAULT_DATABASE = ".offbook/runs.db";
