/** A case that `--failed` runs again, with the seed and the number of trials that showed its failure. */
export interface FailedCase {
  scenario: string;
  variant: string;
  seed: number;
  trials: number;
}

/**
 * The part of a suite that a batch runs. A case must satisfy each key that is set, by any one of its items.
 * None is set for a regrade whose batch lacks some of the suite.
 */
export interface Selection {
  /** What `-t` was given. */
  patterns?: string[];
  tags?: string[];
  failed?: FailedCase[];
  /** The scenario files that `--watch` runs again. */
  files?: string[];
}
