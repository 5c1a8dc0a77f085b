import { mkdirSync, renameSync, writeFileSync } from "node:fs";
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
/** Other keys are sections that `run` does not gate on. It keeps them when it rewrites the file. */
const baselineFileSchema = z.looseObject({ scenarios: z.array(baselineCaseSchema) });

export type Baseline = z.output<typeof baselineFileSchema>;

export function readBaseline(path: string): Baseline {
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
  const { offbookBaseline: _, ...baseline } = parseInput(baselineFileSchema, data, `The baseline ${path}`);
  const { scenarios } = baseline;
  const last = new Map(scenarios.map((entry) => [caseKey(entry), entry]));
  const twice = scenarios.find((entry) => last.get(caseKey(entry)) !== entry);
  if (twice) throw new InputError(`The baseline ${path} has "${twice.scenario}" twice. Remove one of them.`);
  return baseline;
}

/** Replaces the file whole or not at all. */
export function writeBaseline(path: string, baseline: Baseline): void {
  const scenarios = baseline.scenarios.toSorted((a, b) => (caseKey(a) < caseKey(b) ? -1 : 1));
  const draft = `${path}.${process.pid}.tmp`;
  try {
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(
      draft,
      `${JSON.stringify({ offbookBaseline: BASELINE_FORMAT_VERSION, ...baseline, scenarios }, null, 2)}\n`,
    );
    renameSync(draft, path);
  } catch (error) {
    throw new InputError(`Cannot write the baseline ${path}: ${errorMessageOf(error)}`);
  }
}
