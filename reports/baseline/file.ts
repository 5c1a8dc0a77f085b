import { existsSync, mkdirSync, renameSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { z } from "zod";
import { errorMessageOf, InputError } from "../../engine/input/errors.ts";
import { parseInput } from "../../engine/input/parse-input.ts";
import { parseJson } from "../../engine/input/parse-json.ts";
import { readTextFile } from "../../engine/input/read-text.ts";
import { caseKey } from "../statistics/tally.ts";
import { baselineCaseSchema } from "./baseline.ts";

const BASELINE_FORMAT_VERSION = 2;
const MAX_BASELINE_BYTES = 200_000_000;

const headerSchema = z.object({ offbookBaseline: z.int().positive() });
const baselineFileSchema = z.object({ scenarios: z.array(baselineCaseSchema) });

export type Baseline = z.output<typeof baselineFileSchema>;

/** The file as it is written. `run` and `explore` each own one key of it. */
export function readBaselineSections(path: string): Record<string, unknown> {
  let data: unknown;
  try {
    data = parseJson(readTextFile(path, MAX_BASELINE_BYTES));
  } catch (error) {
    throw new InputError(`Cannot read the baseline ${path}: ${errorMessageOf(error)}`);
  }
  const version = headerSchema.safeParse(data).data?.offbookBaseline;
  if (version === undefined) throw new InputError(`${path} is not an Offbook baseline.`);
  if (version > BASELINE_FORMAT_VERSION) {
    throw new InputError(
      `${path} has format ${version}, and this Offbook reads up to ${BASELINE_FORMAT_VERSION}. Upgrade Offbook.`,
    );
  }
  return data as Record<string, unknown>;
}

export const missingBaselineError = (path: string): InputError =>
  new InputError(`There is no baseline at ${path}. The same command with --update-baseline writes one.`);

export function readBaseline(path: string): Baseline {
  const baseline = parseInput(baselineFileSchema, readBaselineSections(path), `The baseline ${path}`);
  const { scenarios } = baseline;
  const last = new Map(scenarios.map((entry) => [caseKey(entry), entry]));
  const twice = scenarios.find((entry) => last.get(caseKey(entry)) !== entry);
  if (twice) throw new InputError(`The baseline ${path} has "${twice.scenario}" twice. Remove one of them.`);
  return baseline;
}

export function writeBaseline(path: string, baseline: Baseline): void {
  const scenarios = baseline.scenarios.toSorted((a, b) => (caseKey(a) < caseKey(b) ? -1 : 1));
  writeBaselineSections(path, { offbookBaseline: BASELINE_FORMAT_VERSION, scenarios });
}

/** Replaces the file whole or not at all. Its other keys are read only now, since another command may have written them. */
export function writeBaselineSections(path: string, sections: object): void {
  const current = existsSync(path)
    ? readBaselineSections(path)
    : { offbookBaseline: BASELINE_FORMAT_VERSION, scenarios: [] };
  const draft = `${path}.${process.pid}.tmp`;
  try {
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(draft, `${JSON.stringify({ ...current, ...sections }, null, 2)}\n`);
    renameSync(draft, path);
  } catch (error) {
    throw new InputError(`Cannot write the baseline ${path}: ${errorMessageOf(error)}`);
  }
}
