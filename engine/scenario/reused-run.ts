import type { Basis } from "./perturbation.ts";

/** The run whose seed and tape a scenario reuses, if any. */
export const reusedRunOf = ({ basedOn }: { basedOn?: Basis }): Basis | undefined =>
  basedOn?.keysOnly ? undefined : basedOn;
