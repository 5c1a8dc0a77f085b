import { relative, resolve } from "node:path";
import { InputError } from "../../engine/input/errors.ts";
import { parseInput } from "../../engine/input/parse-input.ts";
import { basedOnSchema } from "../../engine/scenario/perturbation.ts";
import { type Scenario, variantNames, withVariant } from "../../engine/scenario/scenario.ts";
import { referenceOfScenario } from "./find.ts";

export type ScenarioReader = (reference: string) => Promise<Scenario[]>;

/** Fills a scenario in YAML or JSON with the keys of the one that it is `basedOn`, except those of the happy path. */
export async function inheritFromBase(
  own: Record<string, unknown>,
  folder: string,
  read: ScenarioReader | undefined,
): Promise<object> {
  const basis = parseInput(basedOnSchema.required({ file: true }), own.basedOn, "basedOn");
  if (!read) throw new InputError("A scenario cannot be based on a file that itself uses basedOn.");
  const file = relative(".", resolve(folder, basis.file));
  const candidates = await read(referenceOfScenario(file, basis.scenario));
  const base =
    candidates.find(({ name }) => name === basis.scenario) ?? candidates.find(({ id }) => id === basis.scenario);
  if (!base) throw new InputError(`${basis.file} has no scenario named "${basis.scenario}".`);
  const { variant = variantNames(base)[0] as string } = basis;
  const {
    expect: _e,
    check: _c,
    scores: _s,
    variants: _v,
    trials: _t,
    minPassRate: _m,
    ...kept
  } = withVariant(base, variant);
  return {
    ...kept,
    ...(basis.keysOnly && { perturb: undefined, from: undefined }),
    ...own,
    basedOn: { ...basis, file, variant },
  };
}
