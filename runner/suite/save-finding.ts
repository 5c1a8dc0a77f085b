import { hash } from "node:crypto";
import { existsSync, writeFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { stringify } from "yaml";
import { errorMessageOf, InputError } from "../../engine/input/errors.ts";
import { DEFAULT_VARIANT } from "../../engine/scenario/defaults.ts";
import type { PerturbedScenarioFields } from "../../engine/scenario/perturbation.ts";
import type { RunRecord } from "../../engine/store/record.ts";

/** Writes a finding as a scenario beside its original, and gives the path. One that was saved before is left as it is. */
export function saveFinding({ scenario, variant, file, summary }: RunRecord): string {
  const { perturb, basedOn } = summary.perturbed as PerturbedScenarioFields;
  const original = basename(file as string);
  const name = variant === DEFAULT_VARIANT ? scenario : `${scenario} (${variant})`;
  const stem = original.replace(/(\.scenario)?\.\w+$/, "");
  const path = join(dirname(file as string), `${stem}.${hash("sha256", name).slice(0, 8)}.scenario.yaml`);
  const text = stringify(
    { name, basedOn: { file: `./${original}`, ...basedOn }, perturb },
    { lineWidth: 0, aliasDuplicateObjects: false },
  );
  try {
    if (!existsSync(path)) writeFileSync(path, text);
  } catch (error) {
    throw new InputError(`Cannot save a finding to ${path}: ${errorMessageOf(error)}.`);
  }
  return path;
}
